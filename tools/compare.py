#!/usr/bin/env python3
"""Times gpuowl beside a PRPLL binary, compares their residues, and writes the figures as CSV.

Each program runs a PRP test as a user would start it, in a scratch folder, with checks and saves on. Its figure is the
better of the two halves of the run. The exit status is 1 when a run fails or the residues differ.
"""

from __future__ import annotations

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TOOLS = Path(__file__).resolve().parent
COLUMNS = ["name", "exponent", "fft", "prpll_fft", "iterations", "gpuowl_us", "prpll_us", "ratio", "res64"]

# 20260105 10:03:00 136279841 OK    200000   0.15% 0123456789abcdef  114 us/it; ETA 04:19; round-off 0.281; 8757 it/s
# 20260105 10:03:00 136279841 OK    200000 0123456789abcdef  160.2 ETA 06:03;
PROGRESS = re.compile(
    r" (?P<iteration>\d+) +(?:[\d.]+% +)?(?P<res64>[0-9a-f]{16}) +(?P<micros>[\d.]+)(?:.* (?P<rate>\d+) it/s)?"
)


class Row(NamedTuple):
    """A line of the rows file. An empty setting is left to the program, or for `iterations` to this script."""

    name: str
    exponent: str
    fft: str = ""
    prpll_fft: str = ""
    prpll_use: str = ""
    iterations: str = ""


class Timing(NamedTuple):
    micros: float
    res64: str


class RunError(Exception):
    pass


def iterations_for(exponent: int) -> int:
    """About four seconds of PRPLL on an H100. It needs a multiple of 10000 whose half divides a million."""
    wanted = 4e6 / max(15, exponent / 750_000)
    return next(count for count in (10_000, 20_000, 40_000, 100_000, 200_000, 400_000) if count >= wanted)


def micros_of(line: re.Match[str]) -> float:
    return round(1e6 / int(line["rate"]), 2) if line["rate"] else float(line["micros"])


def run(program: Path, flags: dict[str, str], iterations: int, timeout: float) -> Timing:
    command = [str(program.resolve()), "-iters", str(iterations), "-log", str(iterations // 2)]
    command += [word for flag, value in flags.items() if value for word in (flag, value)]
    with tempfile.TemporaryDirectory(prefix="gpuowl-compare-") as folder:
        try:
            output = subprocess.run(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=timeout
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunError(error) from error
    lines = {int(line["iteration"]): line for line in PROGRESS.finditer(output)}
    if iterations not in lines or " EE " in output:
        raise RunError(f"{' '.join(command)} did not reach its last iteration cleanly:\n{output[-2000:]}")
    micros = min(micros_of(line) for iteration, line in lines.items() if iteration >= iterations // 2)
    return Timing(micros, lines[iterations]["res64"])


def compare(row: Row, options: argparse.Namespace) -> list[object]:
    """The values of COLUMNS."""
    iterations = int(row.iterations or iterations_for(int(row.exponent)))
    ours = run(options.gpuowl, {"-prp": row.exponent, "-fft": row.fft}, iterations, options.timeout)
    prpll_flags = {"-prp": row.exponent, "-fft": row.prpll_fft, "-use": row.prpll_use}
    theirs = run(options.prpll, prpll_flags, iterations, options.timeout)
    if ours.res64 != theirs.res64:
        raise RunError(f"residues differ at iteration {iterations}: gpuowl {ours.res64}, PRPLL {theirs.res64}")
    ratio = f"{theirs.micros / ours.micros:.2f}"
    return [row.name, row.exponent, row.fft, row.prpll_fft, iterations, ours.micros, theirs.micros, ratio, ours.res64]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prpll", type=Path, help="the PRPLL binary")
    parser.add_argument("names", nargs="*", help="the rows to run (default: all)")
    parser.add_argument("--gpuowl", type=Path, default=TOOLS.parent / "build" / "gpuowl", help="our binary")
    parser.add_argument("--rows", type=Path, default=TOOLS / "compare_rows.csv", help="default: %(default)s")
    parser.add_argument("--output", type=argparse.FileType("w"), default=sys.stdout, help="the CSV file to write")
    parser.add_argument("--timeout", type=float, default=200, help="seconds for one run (default: %(default)s)")
    options = parser.parse_intermixed_args()

    rows = {row["name"]: Row(**row) for row in csv.DictReader(options.rows.read_text().splitlines())}
    if unknown := set(options.names) - rows.keys():
        parser.error(f"no row named {', '.join(sorted(unknown))}; there are {', '.join(rows)}")

    table = csv.writer(options.output, lineterminator="\n")
    table.writerow(COLUMNS)
    status = 0
    for name in options.names or rows:
        try:
            table.writerow(compare(rows[name], options))
            options.output.flush()
        except RunError as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
