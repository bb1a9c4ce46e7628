#!/usr/bin/env python3
"""Runs campaigns of seeded faults with gpuowl-faults, and counts their outcomes by place and by plan.

docs/reliability.md has the figures, and the usage of gpuowl-faults explains the outcomes. One more is `ended`: the
fault ended the process, as a bad address does, and the campaign went on in a new one. The exit status is 1 after any
WRONG, when a run did not begin, when a campaign caught nothing, and when none of a run's many faults was harmless: its
kernels are then likely to be wrong without any.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

OUTCOMES = ("caught", "alarm", "ended", "harmless", "missed", "WRONG")
MANY_FAULTS = 60  # one in ten or more is harmless

# Each exponent is near the top of its plan's range.
SMALL_PLANS = {
    "fp64:4x4:4x4": 9689,
    "m31+m61:4x4:4x4": 21701,
    "fp32+m61:4x4:4x4": 18503,
    "m61:4x4:4x4": 13499,
    "fp32+m31+m61:4x4:4x4": 26501,
    "fp32+m31:4x4:4x4": 11213,
    "fp64+m31:4x4:4x4": 18503,
    "m31:4x7:4x4": 9689,
    "fp32:4x8:4x4": 6007,
}
# Every kind of launch.
CARD_PLANS = (
    "-ll 1257787 -fft fp64:4x4x8:4x8x8:RESIDENT=1",
    "-ll 1257787 -fft fp64:4x4x8:4x8x8:CHAINED=1",
    "-ll 1257787 -fft fp64:4x4x8:4x8x8:RESIDENT=0:DEPENDENT=1",
    "-ll 756839 -fft fp64:4x8:4:4x8x8:FUSED=0",
    "-ll 1257787 -fft fp32+m31:4x4x8:4x8x8:RESIDENT=0:COLUMN_SPLIT=1 -use LIKE=ada",
    "-ll 2500009 -fft m31+m61:4x4x8:4x8x8",
    "-ll 2500009 -fft m31+m61:4x4x8:4x8x8:FUSED=0",
    "-ll 1398269 -fft fp32+m61:4x4x8:4x8x8:FUSED=0",
    "-ll 1257787 -fft m61:4x4x8:4x8x8 -use NO_CUDA",
)
# The factor 1793044711 has k = 3^2 * 5 * 2131. It is 1 modulo 3, so P+1's first start finds it as P-1 does.
STAGE_2 = "9349 -B1 20 -B2 3000"


class Run(NamedTuple):
    command: str  # with {} for the seeds
    flags: str


def small_plans(command: str) -> list[Run]:
    return [Run(command, f"-ll {p} -fft {plan}:FUSED={fused}") for plan, p in SMALL_PLANS.items() for fused in (1, 0)]


CAMPAIGNS = {
    "steps": small_plans("steps {}"),
    "bare": small_plans("bare {}"),
    "card": [Run("steps {}", flags) for flags in CARD_PLANS],
    "ll": [Run("task {} 1-9686", f"-ll 9689 -fft fp64:4x4:4x4:FUSED={fused}") for fused in (1, 0)],
    "card-ll": [Run("task {} 1-9686", f"-ll 9689 -fft fp64:4x4:4x4:RESIDENT={resident}") for resident in (1, 0)],
    "stage2": [
        Run("task {} 60-600", f"{kind} {STAGE_2} -stage2 {method} -fft fp64:4x4:4x4:FUSED={fused}")
        for kind in ("-pm1", "-pp1")
        for method in ("pairing", "polynomial")
        for fused in (1, 0)
    ],
    # At these steps the class of the factor is launched: that of 3591944069706809, and that of 3997088686633666927.
    "trial": [Run("task {} 5", "-tf 66033307,51,52")],
    "card-trial": [Run("task {} 193", "-tf 332196757,61,62")],
}


class Fault(NamedTuple):
    run: Run
    seed: int
    outcome: str
    place: str


def faults_of(run: Run, program: str, more_flags: str, seeds: range, deadline: float) -> Iterator[Fault]:
    while seeds and (seconds := deadline - time.monotonic()) > 0:
        words = f"{run.command.format(f'{seeds[0]}-{seeds[-1]}')} {run.flags} {more_flags}".split()
        with tempfile.TemporaryDirectory() as folder:
            limit = ["timeout", "--kill-after=2", f"{seconds:.1f}"]
            output = subprocess.run(
                [*limit, program, *words],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            ).stdout
        done = re.findall(r"seed (\d+): (\w+): (.*)", output)
        yield from (Fault(run, int(seed), outcome, place) for seed, outcome, place in done)
        begun = len(re.findall(r"seed \d+ begins", output))
        if begun == 0:
            if time.monotonic() < deadline:
                yield Fault(run, seeds[0], "failed", output[-500:])
            return
        if begun > len(done) and time.monotonic() < deadline:
            yield Fault(run, seeds[begun - 1], "ended", "unknown")
        seeds = seeds[begun:]


def kind_of(place: str) -> str:
    return re.sub(r"buffer \d+ of .*", "a buffer", re.sub(r"a launch of .*", "a launch", place))


def print_table(faults: list[Fault], key: Callable[[Fault], str]) -> None:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for fault in faults:
        rows[key(fault)][fault.outcome] += 1
    print(*(f"{title:>8}" for title in ("faults", *OUTCOMES)))
    for name, counts in [*sorted(rows.items()), ("all", Counter(fault.outcome for fault in faults))]:
        print(*(f"{count:8}" for count in (counts.total(), *(counts[outcome] for outcome in OUTCOMES))), "", name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("campaigns", nargs="+", choices=CAMPAIGNS)
    parser.add_argument("--program", type=Path, default=Path("build/gpuowl-faults"))
    parser.add_argument("--seeds", type=int, default=600, help="for each plan; no two plans get the same")
    parser.add_argument("--jobs", type=int, default=1, help="processes at once")
    parser.add_argument("--seconds", type=float, default=86400, help="after which it counts what it has")
    parser.add_argument("--only", default="", help="a pattern that the flags of a run must hold")
    parser.add_argument("--flags", default="-nocache", help="more of gpuowl's, as in --flags='-device 1'")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds

    def run_one(index: int, run: Run) -> list[Fault]:
        seeds = range(1 + index * options.seeds, 1 + (index + 1) * options.seeds)
        wanted = re.search(options.only, run.flags)
        return list(faults_of(run, str(options.program.resolve()), options.flags, seeds, deadline)) if wanted else []

    with ThreadPoolExecutor(options.jobs) as pool:
        futures = {
            name: [pool.submit(run_one, *each) for each in enumerate(CAMPAIGNS[name])] for name in options.campaigns
        }
    passed = True
    for name, runs in futures.items():
        tried = [fault for run in runs for fault in run.result()]
        faults = [fault for fault in tried if fault.place != "struck nothing" or fault.outcome != "harmless"]
        counted = [fault for fault in faults if fault.outcome in OUTCOMES]
        print(f"\n{name}: {len(tried) - len(faults)} more seeds struck nothing")
        print_table(counted, lambda fault: kind_of(fault.place))
        print_table(counted, lambda fault: fault.run.flags)
        for fault in faults:
            if fault.outcome in ("ended", "missed", "WRONG", "failed"):
                print(f"{fault.outcome}: {fault.run.command.format(fault.seed)} {fault.run.flags}: {fault.place}")
        spared = {fault.run for fault in faults if fault.outcome == "harmless"}
        totals = Counter(fault.run for fault in counted)
        suspect = [run for run, total in totals.items() if total >= MANY_FAULTS and run not in spared]
        for run in suspect:
            print(f"no fault was harmless: {run.flags}")
        outcomes = {fault.outcome for fault in faults}
        passed = passed and not suspect and "caught" in outcomes and not outcomes & {"WRONG", "failed"}
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
