#!/usr/bin/env python3
"""Builds a plan's kernels into machine code for cards that are not at hand, and reports what they need.

Fails when a kernel does not build, or one of a plain squaring spills, needs more local memory than the card has, meets
a known fault of ptxas, or leaves a Radeon only one wave for each SIMD. For AMD it counts vector instructions.
clang makes the PTX that ptxas assembles. With --driver, NVIDIA's own OpenCL compiler does: that needs its driver's
library, but no card.
"""

import argparse
import csv
import ctypes
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TARGETS = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_120", "gfx906", "gfx1100", "gfx1201", "intel"]
CLANG = ["clang-19", "-cl-std=CL1.2", "-O3", "-S", "-Werror", "-Wno-linker-warnings", "-nogpulib"]
LIKE = {"sm_75": "turing", "sm_80": "a100", "sm_89": "ada"}
IMITATION_TOLERANCE = 0.03
TOLERATED_SPILL_BYTES = 8  # on NVIDIA: one address, which comes and goes with the version of the compiler
NVIDIA_TOOLS = ["clang-19", "ptxas", "nvdisasm"]
TOOLS = {"s": NVIDIA_TOOLS, "p": NVIDIA_TOOLS, "g": ["clang-19"], "i": ["ocloc"]}  # by a target's first letter
DRIVER_COMPILER = "libnvidia-nvvm.so.4"
ROUNDS_LOOP = r'_Pragma\("unroll 1"\)|#pragma unroll 1(?=\s+for \(uint round)'
CLEARING_CYCLES = 6
SKIPPED = 77
LIBCLC = Path("/usr/lib/clc")


@dataclass
class Needs:
    registers: int
    spilled_bytes: int
    instructions: int = 0
    wide_products: int = 0
    waves: float = 0  # on one of AMD's SIMDs, in the mean
    reads_early: bool = False


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def largest(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)))


def with_builtins(library: str) -> list[str]:
    return ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(LIBCLC / library)]


def ptx_by_clang(source: Path) -> str:
    oldest = ["--target=nvptx64-nvidia-nvcl", "-march=sm_70", "-Xclang", "-target-feature", "-Xclang", "+ptx78"]
    return run(*CLANG, *oldest, *with_builtins("nvptx64--nvidiacl.bc"), "-DDYNAMIC_LOCAL", "-o", "-", source)


def ptx_by_driver(source: Path, target: str) -> str:
    text, log, ptx = ctypes.c_char_p(source.read_bytes()), ctypes.c_char_p(), ctypes.c_char_p()
    length = ctypes.c_size_t(source.stat().st_size)
    chip = target if int(target[3:]) > 90 else "sm_90"  # later chips get another compiler, which old drivers lack
    options = f"-nv-m64 -cl-nv-arch {chip} -cl-nv-cstd=CL1.2 -cl-std=CL1.2 -DDYNAMIC_LOCAL".encode()
    compile_program = ctypes.CDLL(DRIVER_COMPILER).NvCliCompileProgram
    if compile_program(ctypes.byref(text), 1, ctypes.byref(length), options, ctypes.byref(log), ctypes.byref(ptx)):
        sys.exit(f"{source} did not build:\n{(log.value or b'').decode()}")
    return (ptx.value or b"").decode()


def reads_cleared_registers_early(listing: str) -> bool:
    """A fault of ptxas 13.0: after CS2R and a predicated write of the same pair, it waits only for that write.

    With its predicate off, an H100 then reads the old value. Bits 41 to 44 of an instruction's second half are the
    cycles until the next one.
    """
    found = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?);\s*/\* 0x\w+ \*/\s*/\* 0x(\w+) \*/", listing)
    code = [(text, int(half, 16) >> 41 & 15) for text, half in found]
    for i, (text, cycles) in enumerate(code):
        if cleared := re.match(r"CS2R R(\d+), SRZ", text):
            source = rf",.*\bR({cleared[1]}|{int(cleared[1]) + 1})\b"
            at = cycles
            for later, stall in code[i + 1 : i + CLEARING_CYCLES]:
                if at < CLEARING_CYCLES and re.search(source, later):
                    return True
                at += stall
    return False


def build_for_nvidia(source: Path, target: str, registers: int, driver: bool) -> Needs:
    ptx, cubin = source.with_suffix(".ptx"), source.with_suffix(".cubin")
    text = ptx_by_driver(source, target) if driver else ptx_by_clang(source)
    # The same changes as in src/device/cuda/ptx.cpp. NVIDIA's compiler is not told the size of a work-group.
    text = text.replace(".shared .align 16 .b8 dynamic_local[16]; exit;", "")
    text = text.replace(".address_size 64", ".address_size 64\n.extern .shared .align 16 .b8 dynamic_local[];")
    text = re.sub(r"\.(req|max)ntid .*", "", re.sub(r"\.target .*", f".target {target}", text))
    ptx.write_text(re.sub(r"\.version .*", ".version 8.7", text))
    log = run("ptxas", "-v", f"-arch={target}", f"-maxrregcount={registers}", "-o", cubin, ptx)
    listing = run("nvdisasm", "-c", "-hex", cubin)
    source.with_suffix(".sass").write_text(listing)
    # Those that begin with U run once for a whole wave. Hopper has more of them, as it loads its constants that way.
    names = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+ )?(?!NOP|U)([A-Z]\S*)", listing)
    wide = sum(name.startswith(("IMAD.WIDE", "IMAD.HI")) for name in names)
    used, spilled = largest(r"Used (\d+) registers", log), largest(r"(\d+) bytes stack frame", log)
    return Needs(used, spilled, len(names), wide, reads_early=reads_cleared_registers_early(listing))


def build_for_amd(source: Path, target: str) -> Needs:
    assembly = source.with_suffix(".s")
    chip = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    run(*CLANG, *chip, *with_builtins("amdgcn--amdhsa.bc"), "-o", assembly, source)
    text = assembly.read_text()
    names = re.findall(r"(?:^\t|:: )(v_\w+)", text, re.MULTILINE)
    registers, spilled = (largest(rf"\.{name}: +(\d+)", text) for name in ("vgpr_count", "private_segment_fixed_size"))
    wide = sum(bool(re.match(r"v_mad_(co_)?[iu]64", name)) for name in names)
    # The compiler rounds its figure up. Four SIMDs share the local memory.
    local_bytes, wave_size = (64 << 10, 64) if target.startswith("gfx9") else (128 << 10, 32)
    groups = local_bytes // max(1, largest(r"\.group_segment_fixed_size: +(\d+)", text))
    waves = groups * largest(r"\.max_flat_workgroup_size: +(\d+)", text) / wave_size / 4
    return Needs(registers, spilled, len(names), wide, min(waves, largest(r"Occupancy: (\d+)", text)))


def build_for_intel(source: Path) -> Needs:
    options = "-cl-std=CL1.2 -cl-intel-256-GRF-per-thread"
    log = run("ocloc", "compile", "-file", source, "-device", "dg2", "-options", options, "-out_dir", source.parent)
    spilled = sum(map(int, re.findall(r"spilled around (\d+)", log)))
    return Needs(256, spilled * 32)


def write_programs(target: str, plan: str, options: argparse.Namespace, work: Path) -> list[dict[str, str]]:
    """The chosen rows of the lab's listing, each with the path of its `source`."""
    folder = work / target
    folder.mkdir(parents=True, exist_ok=True)
    command = [options.lab.resolve(), "programs", target, options.exponent, plan]
    lab = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if lab.returncode != 0:
        sys.exit(lab.returncode)  # it has said why
    rows = [row | {"source": str(folder / f"{row['program']}.cl")} for row in csv.DictReader(lab.stdout.splitlines())]
    if options.unrolled:
        for source in (Path(row["source"]) for row in rows):
            pragma = "unroll" if options.driver else "clang loop unroll(full)"
            source.write_text(re.sub(ROUNDS_LOOP, f'_Pragma("{pragma}")', source.read_text()))
    return [row for row in rows if options.all or row["squares"] == "1"]


def build(row: dict[str, str], target: str, driver: bool) -> Needs:
    source = Path(row["source"])
    if target == "pascal":  # ptxas no longer knows it, so this builds its imitation
        return build_for_nvidia(source, "sm_90", int(row["registers"]), driver)
    if target.startswith("sm_"):
        return build_for_nvidia(source, target, int(row["registers"]), driver)
    return build_for_amd(source, target) if target.startswith("gfx") else build_for_intel(source)


def check(target: str, options: argparse.Namespace, work: Path) -> bool:
    sound = True
    rows = write_programs(target, options.plan, options, work)
    real, per_bit = 0, 0.0
    for row in rows:
        needs = build(row, target, options.driver)
        real += needs.instructions
        per_bit += needs.instructions * float(row["threadsPerBit"])
        facts = [f"{row['threads']} threads", f"{needs.registers} registers", f"{row['localBytes']} local bytes"]
        if needs.instructions:
            facts.append(f"{needs.instructions} instructions, {needs.wide_products} of them wide products")
        faults: list[str] = []
        if needs.spilled_bytes:
            tolerated = options.unrolled or (target.startswith("sm_") and needs.spilled_bytes <= TOLERATED_SPILL_BYTES)
            (facts if tolerated else faults).append(f"SPILLS {needs.spilled_bytes} bytes")
        if needs.waves:
            (facts if needs.waves > 1 else faults).append(f"waves on a SIMD: {needs.waves:g}")
        if needs.reads_early:
            faults.append("READS A CLEARED REGISTER TOO EARLY")
        if int(row["localBytes"]) > int(row["localLimit"]):
            faults.append("TOO MUCH LOCAL MEMORY")
        print(f"{target} {row['plan']} {row['program']}: {', '.join(facts + faults)}", flush=True)
        sound = sound and not (faults and row["squares"] == "1")
    if options.unrolled:
        print(f"{target}: {per_bit:.2f} instructions for each bit of a squaring", flush=True)
    if options.imitation and target in LIKE:
        imitated = write_programs(LIKE[target], rows[0]["plan"], options, work)
        excess = sum(build(row, "sm_90", options.driver).instructions for row in imitated) / real - 1
        print(f"LIKE={LIKE[target]} on sm_90: {excess:+.1%} instructions", flush=True)
        sound = sound and abs(excess) <= IMITATION_TOLERANCE
    return sound


def loads(library: str) -> bool:
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help="as their compilers name them, intel or pascal")
    parser.add_argument("--lab", type=Path, default=Path(__file__).parent / "../build/gpuowl-lab")
    parser.add_argument("--exponent", default="140100013")
    parser.add_argument("--plan", default="1@auto", help="a plan; by default each target's own")
    parser.add_argument("--all", action="store_true", help="every program, not only those of plain squarings")
    parser.add_argument("--imitation", action="store_true", help="compare the count of instructions with LIKE's")
    parser.add_argument("--driver", action="store_true", help="make the PTX with the compiler of NVIDIA's driver")
    parser.add_argument("--unrolled", action="store_true", help="unroll the rounds, so that a count is all that runs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the sources and the assembly there")
    options = parser.parse_args()
    tools = {tool for target in options.targets for tool in TOOLS[target[0]]}
    missing = [tool for tool in sorted(tools) if not shutil.which(tool)]
    if options.driver and not loads(DRIVER_COMPILER):
        missing.append(DRIVER_COMPILER)
    if missing:
        print(f"this needs {', '.join(missing)}; .ci/run installs them", file=sys.stderr)
        return SKIPPED
    with tempfile.TemporaryDirectory() as temporary:
        results = [check(target, options, options.keep or Path(temporary)) for target in options.targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
