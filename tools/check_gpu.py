#!/usr/bin/env python3
"""Checks on a real GPU what the test suite cannot check without one.

Most checks run side by side, as the card is meant to be right when it is shared. A run passes only on its first plan,
with no warning. Checks that need an NVIDIA card are skipped on others. The exit status is 1 when any fails.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# PRP residues from PRPLL 2379071.
WAVEFRONT, WAVEFRONT_RES64 = 136279841, {20000: "6a5c8b8989125413", 100000: "52775eea4730be87"}
SMALL, SMALL_ITERATIONS, SMALL_RES64 = 6972593, 20000, "c5efe26bd2036422"
FIRST_ITERATIONS = 2000  # before the stop
HOST_ITERATIONS = 200000
LONGEST_RUN_SECONDS = 300
# The portable kernels, with many more work-groups than run at once.
CROWDED = "-prp 337615277 -residue 100"
CROWDED_LIMITS = "-use NO_ASM,LOCAL_KB=64,MAX_THREADS=256"
RESIDUE = r"res64 at iteration \d+: (\w+)"

# A run that fills the kernel cache starts up to 16 helpers, so one does that at a time. The others use -nocache.
filling_cache = threading.Lock()


class Failure(Exception):
    pass


class Skipped(Exception):
    pass


def expect(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def side_by_side(work: Callable[[str], str], items: Sequence[str], at_once: int = 6) -> list[str]:
    """Tries every item, whatever becomes of the others."""
    with ThreadPoolExecutor(at_once) as pool:
        futures = [pool.submit(work, item) for item in items]
    errors = [str(error) for future in futures if (error := future.exception())]
    expect(not errors, f"{len(errors)} of {len(items)} runs went wrong:\n" + "\n".join(errors[:3]))
    return [future.result() for future in futures]


def found(pattern: str, output: str) -> str:
    """The group of the last match."""
    matches: list[str] = re.findall(pattern, output)
    expect(matches, f"no {pattern!r} in:\n{output[-1500:]}")
    return matches[-1]


def untroubled(output: str) -> str:
    trouble = re.findall(r".*(?:Warning:|WARNING:| EE |instead).*", output)
    expect(not trouble, "\n".join([*trouble[:3], "in:", output[-1000:]]))
    return output


class Card(NamedTuple):
    command: tuple[str, ...]
    scratch: Path
    iterations: int

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def output(
        self, flags: str, folder: Path | None = None, under: str = "", watch: Callable[[str, int], None] | None = None
    ) -> str:
        """`watch` gets each line as it comes, and the id of the process."""
        command = [*shlex.split(under), *self.command, *flags.split()]
        output = ""
        with subprocess.Popen(
            command, cwd=folder or self.folder(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            deadline = threading.Timer(LONGEST_RUN_SECONDS, process.kill)
            deadline.daemon = True
            deadline.start()
            for line in process.stdout or ():
                output += line
                if watch:
                    watch(line, process.pid)
        deadline.cancel()
        expect(process.returncode == 0, f"{under} gpuowl {flags} ended with {process.returncode}:\n{output[-1500:]}")
        return output

    def run(self, flags: str, folder: Path | None = None, under: str = "") -> str:
        return untroubled(self.output(flags, folder, under))

    def residue(self, flags: str) -> str:
        return found(RESIDUE, self.run(flags))

    def need_nvidia(self) -> None:
        if "NVIDIA" not in self.output("-h").split("Devices found")[-1]:
            raise Skipped("it needs an NVIDIA card")

    def agree(self, task: str, variants: list[str], expected: str) -> str:
        residues = side_by_side(lambda flags: self.residue(f"{task} {flags}"), variants)
        wrong = [flags for flags, residue in zip(variants, residues, strict=True) if residue != expected]
        expect(not wrong, f"{task} does not give {expected} with {wrong}")
        return f"{len(variants)} runs give {expected}"


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def host(card: Card) -> str:
    """The host sleeps while the card works, the early saves included."""
    marks: list[tuple[float, float]] = []

    def watch(line: str, pid: int) -> None:
        if re.search(rf"{WAVEFRONT} +\d+ .*us/it", line):  # a progress line with no check
            marks.append((time.monotonic(), cpu_seconds(pid)))

    output = untroubled(card.output(f"-prp {WAVEFRONT} -proof 0 -log 10000 -iters {HOST_ITERATIONS}", watch=watch))
    expect(all(res64 in output for res64 in WAVEFRONT_RES64.values()), f"wrong residues in:\n{output[-2500:]}")
    seconds, busy = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    expect(busy > 0, "it shows no CPU time; --gpuowl must be the program itself, not a script")
    usual = statistics.median((after[1] - before[1]) / (after[0] - before[0]) for before, after in pairwise(marks))
    share = f"{busy / seconds:.1%} of a core over {seconds:.1f} s, and {usual:.0%} between most lines"
    expect(busy < 0.05 * seconds, share)
    return share


def timing(card: Card) -> str:
    """-time gives a joined launch's time for one squaring."""
    card.need_nvidia()
    output = card.run(f"-bench {SMALL} -fft fp64 -use RESIDENT=1 -time")
    whole, joined = float(found(rf"{SMALL} +\d+ +[\d.]+ +([\d.]+)", output)), float(found(r"squarings +(\S+)", output))
    expect(whole / 2 < joined < whole * 1.1, f"{joined} us in the kernel, of {whole} us")
    return f"{joined} us in the kernel, of {whole} us"


def icd(card: Card) -> str:
    """NVIDIA's driver serves with no ICD file."""
    card.need_nvidia()
    output = card.run(
        f"-nocache -prp {SMALL} -fft fp64 -residue {SMALL_ITERATIONS}", under=f"env OCL_ICD_VENDORS={card.folder()}"
    )
    expect(SMALL_RES64 in output, output)
    return found(r"device: (NVIDIA.*)", output)


def resume(card: Card) -> str:
    """A work file's test is right across a stop, by both launchers and like each family."""
    expected = WAVEFRONT_RES64[card.iterations]

    def test(use: str) -> str:
        folder = card.folder()
        (folder / "worktodo.txt").write_text(f"PRP=1,2,{WAVEFRONT},-1,80,0\n")
        with filling_cache:
            start = time.monotonic()
            card.run(f"-proof 0 {use} -iters {FIRST_ITERATIONS}", folder)
            first_seconds = time.monotonic() - start
        output = card.run(f"-proof 0 {use} -iters {card.iterations - FIRST_ITERATIONS}", folder)
        res64 = found(rf"OK +{card.iterations} .* ([0-9a-f]{{16}}) ", output)
        where = f"{found(r'FFT: (.*)', output)} on {found(r'device: (.*)', output)}"
        expect(res64 == expected, f"{res64} with {where}")
        return f"\n  {where}; the run before the stop took {first_seconds:.1f} s"

    uses = ["", "-use NO_CUDA", *(f"-use LIKE={family}" for family in ("turing", "ada", "a100", "gcn"))]
    return f"{len(uses)} runs give {expected}:{''.join(side_by_side(test, uses))}"


def crowd(card: Card) -> str:
    """The portable kernels do not stall among other processes, and agree with the card's own."""
    with ThreadPoolExecutor(1) as aside:
        own = aside.submit(card.residue, f"{CROWDED} -nocache")
        with filling_cache:
            output = card.run(f"{CROWDED} {CROWDED_LIMITS}")
        res64 = found(RESIDUE, output)
        agreed = card.agree(CROWDED, [CROWDED_LIMITS] * 20, res64)
    expect(own.result() == res64, f"{agreed}, but the card's own kernels give {own.result()}")
    return f"{agreed} with {found(r'FFT: (.*)', output)}"


def launches(card: Card) -> str:
    """Joined and dependent launches agree with separate ones, with and without LL's addend."""
    card.need_nvidia()
    ways = ["RESIDENT=1", "CHAINED=1", "RESIDENT=0", "TICKETS=1,RESIDENT=0,DEPENDENT=0"]
    uses = [f"-use {way},COLUMN_THREADS=128,ROW_THREADS=128" for way in ways]
    variants = [f"-fft {kind} {use}" for kind in ("fp64", "fp32+m31") for use in uses]
    prp, ll = (f"-nocache -{kind} {SMALL} -residue {SMALL_ITERATIONS}" for kind in ("prp", "ll"))
    return f"{card.agree(prp, variants, SMALL_RES64)}; {card.agree(ll, variants, card.residue(ll + ' -carry long'))}"


def queue(card: Card) -> str:
    """Small tasks of each kind find what is known, alone and among workers. One worker asks for more, once."""
    lines = [*(f"PRP={p}" for p in (86243, 110503)), "Test=216091", "Pminus1=1,2,250013,-1,10000,2000000"]

    def test(flags: str) -> str:
        folder = card.folder()
        (folder / "worktodo.txt").write_text("".join(f"{line}\n" for line in lines))
        output = card.run(f"-nocache {flags}", folder)
        results = "".join(file.read_text() for file in folder.glob("results*.txt"))
        expect(results.count('"status":"P"') == 3 and '"30586418411057"' in results, f"{flags} gives:\n{results}")
        return str(output.count("note: tasks this small"))

    hints = side_by_side(test, ["-stage2 pairing", "-stage2 polynomial -workers 16", "-workers 16 -use NO_CUDA"])
    expect(hints == ["1", "0", "0"], f"they asked for more workers {hints} times")
    return f"{len(hints)} runs find three primes and a factor"


def tiers(card: Card) -> str:
    """The instructions of the oldest cards, and none, give the same in every ring."""
    uses = ("LIKE=pascal", "LIKE=volta", "NO_ASM")
    variants = [f"-fft {kind} -use {use}" for kind in ("fp64", "fp32+m31+m61") for use in uses]
    return card.agree(f"-nocache -prp {SMALL} -residue {SMALL_ITERATIONS}", variants, SMALL_RES64)


def stall(card: Card) -> str:
    """A work-group that withholds its carries sends the run to kernels that do not wait."""
    output = card.output(f"-nocache -prp {SMALL} -fft fp64 -use STALL=1 -residue {SMALL_ITERATIONS}")
    expect("stalled" in output and SMALL_RES64 in output, output)
    return found(r"FFT: (.*)", output)


def sanitizer(card: Card) -> str:
    """NVIDIA's compute-sanitizer finds no bad access, race or misused barrier."""
    if not shutil.which("compute-sanitizer"):
        raise Skipped("it needs compute-sanitizer")
    tools = ("memcheck", "racecheck", "synccheck")

    def test(plan: str) -> str:
        flags = f"-prp 216091 -residue 20 {plan}"
        with filling_cache:
            expected = card.residue(flags)
        for tool in tools:
            output = card.output(flags, under=f"compute-sanitizer --error-exitcode 9 --tool {tool}")
            expect(expected in output and "Warning" not in output and "launched by CUDA" in output, output[-1500:])
        return found(r"FFT: (.*)", output)

    in_planes = "-fft fp32+m31:4x8x8x3:4x4:COLUMN_SPLIT=1:RESIDENT=0"
    plans = side_by_side(test, ["-fft fp64", "-fft m31+m61 -use COLUMN_BARE=1", in_planes])
    return f"{', '.join(tools)} on {', '.join(plans)}"


def selftest(card: Card) -> str:
    return found(r"(\d+ of \d+ plans passed)", card.run("-selftest"))


Check = Callable[[Card], str]
ALONE: list[Check] = [host, timing, selftest]
TOGETHER: list[Check] = [crowd, resume, launches, queue, tiers, stall, sanitizer, icd]


def passes(check: Check, card: Card) -> bool:
    start = time.monotonic()
    try:
        verdict, details = "OK", check(card)
    except Skipped as reason:
        verdict, details = "skipped", str(reason)
    except (Failure, OSError) as failure:
        verdict, details = "FAILED", str(failure)
    print(f"{check.__name__:<10}{verdict:<8}{time.monotonic() - start:4.0f} s  {details}", flush=True)
    return verdict != "FAILED"


def main() -> int:
    names = [check.__name__ for check in ALONE + TOGETHER]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(names)} (default: all)")
    parser.add_argument("--gpuowl", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "gpuowl")
    parser.add_argument("--device", default="0", help="as -device takes it")
    parser.add_argument("--iterations", type=int, choices=WAVEFRONT_RES64, default=100000, help="of resume")
    options = parser.parse_intermixed_args()
    if unknown := set(options.checks) - set(names):
        parser.error(f"no check named {', '.join(sorted(unknown))}")

    def chosen(checks: list[Check]) -> list[Check]:
        return [check for check in checks if check.__name__ in (options.checks or names)]

    with tempfile.TemporaryDirectory(prefix="gpuowl-check-") as scratch, ThreadPoolExecutor(len(TOGETHER)) as pool:
        card = Card((str(options.gpuowl.resolve()), "-device", options.device), Path(scratch), options.iterations)
        verdicts = [passes(check, card) for check in chosen(ALONE)]
        verdicts += pool.map(lambda check: passes(check, card), chosen(TOGETHER))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
