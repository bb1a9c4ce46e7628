#!/usr/bin/env python3
"""Rewrites the generated parts of the manual: each lies between `<!-- NAME -->` and `<!-- end -->`.

Speeds come from docs/speed*.csv, and bits per word from the program itself.
"""

import argparse
import csv
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md", ROOT / "docs" / "p-1.md"]
PART = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
MEGABYTES_PER_MICROSECOND = 2.8  # of a plain in-place pass on an H100
Row = dict[str, str]


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def millijoules(joules: str) -> str:
    """To three digits, and empty where they were not measured."""
    return joules and f"{float(f'{1000 * float(joules):.3g}'):g}"


def speed_table(rows: list[Row], first: str) -> str:
    heads = [first, "Exponent", "Our plan", "gpuowl", "PRPLL", "Ratio", "Our millijoules", "PRPLL's"]

    def cells(row: Row) -> list[str]:
        times = [f"{float(row[name]):.1f}" for name in ("gpuowl_us", "prpll_us")]
        energy = [millijoules(row[name]) for name in ("gpuowl_joules", "prpll_joules")]
        return [row["name"], row["exponent"], f"`{row['plan']}`", *times, row["ratio"], *energy]

    return table(heads, map(cells, rows))


def bounds_table(rows: list[Row], speeds: list[Row]) -> str:
    micros = {row["name"]: float(row["gpuowl_us"]) for row in speeds}

    def cells(row: Row) -> list[str]:
        memory = float(row["megabytes"]) / MEGABYTES_PER_MICROSECOND
        distance = micros[row["name"]] / max(memory, float(row["arithmetic_us"]))
        return [row["name"], row["megabytes"], f"{memory:.0f}", row["arithmetic_us"], f"{distance:.2f}"]

    return table(["Row", "MB moved", "Memory limit", "Arithmetic limit", "Time over the larger"], map(cells, rows))


def stage2_table(rows: list[Row]) -> str:
    pairing = ["Pairing, µs for each multiplication", "Its seconds"]
    heads = ["Exponent", "`-maxAlloc`", *pairing, "Plan", "D", "h", "L", "Range in a second", "B2"]
    return table(heads, (list(row.values()) for row in rows))


def trial_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        theirs, ours = int(row["mfaktc"]), int(row["gpuowl"])
        return [row["exponent"], row["bits"], f"{theirs:,}", f"{ours:,}", f"{ours / theirs:.2f}"]

    return table(["Exponent", "Bits", "mfaktc", "gpuowl", "Ratio"], map(cells, rows))


def jobs_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        what = f"`{row['task'].replace('{p}', 'P')}`" + (row["flags"] and f" with `{row['flags']}`")
        near, tasks = int(row["near"]), int(row["tasks"])
        figures = [row["seconds"], f"{float(row['seconds']) / tasks:.3g}", f"{float(row['host_cores']):.0%}"]
        return [row["name"], row["program"], what, f"{near:,}", f"{tasks:,}", *figures]

    return table(["Job", "Program", "Task", "P near", "Tasks", "Seconds", "For each", "Host core"], map(cells, rows))


def headline(rows: list[Row]) -> str:
    names = {"136M": "H100", "155M": "H100", "a100-140M": "H100 imitating an A100"}
    names |= {f"ada-{size}M": "H100 imitating an RTX 40" for size in (86, 110, 140, 155, 163)}
    names["turing-140M"] = "H100 imitating an RTX 20"
    chosen = [row for name in names for row in rows if row["name"] == name]
    return table(
        ["Card", "Exponent", "gpuowl", "PRPLL", "Ratio"],
        (
            [names[r["name"]], r["exponent"], *(f"{float(r[us]):.0f}" for us in ("gpuowl_us", "prpll_us")), r["ratio"]]
            for r in chosen
        ),
    )


def hours_table(cards: dict[str, list[Row]]) -> str:
    return table(
        ["Card", "Exponent", "Hours"],
        (
            [card, r["exponent"], f"{int(r['exponent']) * float(r['gpuowl_us']) / 3600e6:.1f}"]
            for card, rows in cards.items()
            for r in rows
            if r["name"] in ("83M", "136M", "155M")
        ),
    )


def measured(name: str) -> list[Row]:
    return list(csv.DictReader((ROOT / "docs" / name).read_text().splitlines()))


def parts(lab: Path) -> dict[str, str]:
    speeds = measured("speed.csv")
    limits = csv.DictReader(subprocess.check_output([lab, "limits"], text=True).splitlines())
    return {
        "headline": headline(speeds),
        "hours": hours_table({"H100": speeds, "H200": measured("speed-h200.csv")}),
        "speed": speed_table([row for row in speeds if not row["use"]], "Row"),
        "imitations": speed_table([row for row in speeds if row["use"]], "Imitation"),
        "h200": speed_table(measured("speed-h200.csv"), "Row"),
        "bounds": bounds_table(measured("speed-bounds.csv"), speeds),
        "stage2": stage2_table(measured("speed-stage2.csv")),
        "trial": trial_table(measured("speed-trial.csv")),
        "jobs": jobs_table(measured("speed-jobs.csv")),
        "limits": table(
            ["Type", "Bits per word at 4M words", "At 8M", "Bytes per word"], (list(row.values()) for row in limits)
        ),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab", type=Path, default=ROOT / "build" / "gpuowl-lab")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is out of date")
    options = parser.parse_args()
    made = parts(options.lab)

    def rewritten(part: re.Match[str]) -> str:
        return f"<!-- {part[1]} -->\n{made[part[1]]}\n<!-- end -->"

    status = 0
    for page in PAGES:
        old = page.read_text(encoding="utf-8")
        new, count = PART.subn(rewritten, old)
        if count == 0 or (options.check and new != old):
            print(f"{page} is out of date, or has no generated part; run tools/tables.py", file=sys.stderr)
            status = 1
        elif new != old:
            page.write_text(new, encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
