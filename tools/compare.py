#!/usr/bin/env python3
"""Times gpuowl beside a PRPLL binary, compares their residues, and writes the figures as CSV.

Each program runs a PRP test as a user would start it, in a scratch folder, with checks and saves on. Its figure is the
better of the two halves of the run. On NVIDIA, its joules per iteration are that time by the card's power: the median
of nvidia-smi's highest readings, as many as half the run lasts. The exit status is 1 when a run fails or the residues
differ.
"""

from __future__ import annotations

import argparse
import csv
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

TOOLS = Path(__file__).resolve().parent
COLUMNS = ["name", "exponent", "fft", "prpll_fft", "iterations", "gpuowl_us", "prpll_us", "ratio", "res64"]
COLUMNS += ["use", "gpuowl_joules", "prpll_joules", "plan"]
READING_MILLIS = 50

# 20260105 10:03:00 136279841 OK    200000   0.15% 0123456789abcdef  114 us/it; ETA 04:19; round-off 0.281; 8757 it/s
# 20260105 10:03:00 136279841 OK    200000 0123456789abcdef  160.2 ETA 06:03;
PROGRESS = re.compile(
    r" (?P<iteration>\d+) +(?:[\d.]+% +)?(?P<res64>[0-9a-f]{16}) +(?P<micros>[\d.]+)(?:.* (?P<rate>\d+) it/s)?"
)
# 20260105 10:03:00 136279841 FFT: 7.5M FP64 fp64:8x16x16:15x16x8 (17.33 bpw)
PLAN = re.compile(r"FFT: .* (\S+:\S+) \(")


class Row(NamedTuple):
    """A line of the rows file. An empty setting is left to the program, or for `iterations` to this script."""

    name: str
    exponent: str
    fft: str = ""
    prpll_fft: str = ""
    prpll_use: str = ""
    iterations: str = ""
    use: str = ""


class Timing(NamedTuple):
    micros: float
    res64: str
    joules: str  # empty without readings
    plan: str  # empty for PRPLL


class RunError(Exception):
    pass


def iterations_for(exponent: int) -> int:
    """About four seconds of PRPLL on an H100. It needs a multiple of 10000 whose half divides a million."""
    wanted = 4e6 / max(15, exponent / 750_000)
    return next(count for count in (10_000, 20_000, 40_000, 100_000, 200_000, 400_000) if count >= wanted)


def micros_of(line: re.Match[str]) -> float:
    return round(1e6 / int(line["rate"]), 2) if line["rate"] else float(line["micros"])


@contextmanager
def power_readings(card: str) -> Iterator[list[float]]:
    """A list that afterwards holds the card's watts throughout the block. It stays empty without nvidia-smi."""
    watts: list[float] = []
    query = ["--query-gpu=power.draw", "--format=csv,noheader,nounits", f"--loop-ms={READING_MILLIS}"]
    with tempfile.TemporaryFile("w+") as readings:
        meter = shutil.which("nvidia-smi") and subprocess.Popen(["nvidia-smi", f"--id={card}", *query], stdout=readings)
        try:
            yield watts
        finally:
            if meter:
                meter.terminate()
                meter.wait()
        readings.seek(0)
        watts += map(float, re.findall(r"^[\d.]+$", readings.read(), re.MULTILINE))


def joules_of(watts: list[float], micros: float, iterations: int) -> str:
    """The card is at full power only while it iterates, and its readings lag behind."""
    count = max(1, round(micros * iterations / 2 / 1000 / READING_MILLIS))
    return f"{statistics.median(sorted(watts)[-count:]) * micros / 1e6:.4g}" if watts else ""


def run(program: Path, flags: dict[str, str], iterations: int, options: argparse.Namespace) -> Timing:
    command = [str(program.resolve()), "-iters", str(iterations), "-log", str(iterations // 2)]
    command += [word for flag, value in flags.items() if value for word in (flag, value)]
    with tempfile.TemporaryDirectory(prefix="gpuowl-compare-") as folder, power_readings(options.card) as watts:
        try:
            output = subprocess.run(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=options.timeout
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunError(error) from error
    lines = {int(line["iteration"]): line for line in PROGRESS.finditer(output)}
    if iterations not in lines or " EE " in output:
        raise RunError(f"{' '.join(command)} did not reach its last iteration cleanly:\n{output[-2000:]}")
    micros = min(micros_of(line) for iteration, line in lines.items() if iteration >= iterations // 2)
    plans = PLAN.findall(output)
    return Timing(micros, lines[iterations]["res64"], joules_of(watts, micros, iterations), plans[-1] if plans else "")


def compare(row: Row, options: argparse.Namespace) -> list[object]:
    """The values of COLUMNS."""
    iterations = int(row.iterations or iterations_for(int(row.exponent)))
    ours = run(options.gpuowl, {"-prp": row.exponent, "-fft": row.fft, "-use": row.use}, iterations, options)
    prpll_flags = {"-prp": row.exponent, "-fft": row.prpll_fft, "-use": row.prpll_use}
    theirs = run(options.prpll, prpll_flags, iterations, options)
    if ours.res64 != theirs.res64:
        raise RunError(f"residues differ at iteration {iterations}: gpuowl {ours.res64}, PRPLL {theirs.res64}")
    ratio = f"{theirs.micros / ours.micros:.2f}"
    figures = [iterations, ours.micros, theirs.micros, ratio, ours.res64]
    return [row.name, row.exponent, row.fft, row.prpll_fft, *figures, row.use, ours.joules, theirs.joules, ours.plan]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prpll", type=Path, help="the PRPLL binary")
    parser.add_argument("names", nargs="*", help="the rows to run (default: all)")
    parser.add_argument("--gpuowl", type=Path, default=TOOLS.parent / "build" / "gpuowl", help="our binary")
    parser.add_argument("--rows", type=Path, default=TOOLS / "compare_rows.csv", help="default: %(default)s")
    parser.add_argument("--output", type=argparse.FileType("w"), default=sys.stdout, help="the CSV file to write")
    parser.add_argument("--timeout", type=float, default=200, help="seconds for one run (default: %(default)s)")
    parser.add_argument("--card", default="0", help="the card that both use, as nvidia-smi names it (default: 0)")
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
