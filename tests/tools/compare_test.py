"""Runs tools/compare.py on the gpuowl binary named by $GPUOWL and a stand-in for PRPLL, and charts the figures."""

import csv
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

TOOLS = Path(__file__).resolve().parents[2] / "tools"
RES64 = "f93836e36bdcda4b"  # 3 squared 10000 times modulo 2^21701 - 1, by Python


class Compare(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def tool(self, name, *arguments):
        command = [TOOLS / name, *arguments]
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, encoding="utf-8")

    def script(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(f"#!/bin/sh\n{text}")
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def compare(self, last_line, use=""):
        # Half of the stand-in's run lasts 16 readings.
        readings = " ".join(["70.5"] * 40 + ["500.00"] * 15 + ["900.00", "[N/A]"])
        self.script("nvidia-smi", f"set -f; printf '%s\\n' {readings}; echo $$ >{self.folder}/meter; exec sleep 1000")
        output = f"""
            until kill -0 "$(cat {self.folder}/meter)"; do sleep 0.01; done 2>/dev/null
            echo '20260105 10:03:00 21701 OK      2000 0123456789abcdef    1.0 ETA 00:00; Z=30 (avg 30.0)'
            echo '20260105 10:03:00 21701         5000 0123456789abcdef  160.2'
            echo '20260105 10:03:01 21701 {last_line}  170.5 ETA 00:00; Z=30 (avg 30.0)'
            """
        prpll = self.script("prpll", output)
        (self.folder / "rows.csv").write_text(f"name,exponent,fft,iterations,use\ntiny,21701,gmp,10000,{use}\n")
        return self.tool("compare.py", prpll, "--gpuowl", os.environ["GPUOWL"], "--rows", "rows.csv")

    def test_takes_the_better_half(self):
        run = self.compare(f"OK     10000 {RES64}")
        self.assertEqual(run.returncode, 0, run.stderr)
        (row,) = csv.DictReader(run.stdout.splitlines())
        self.assertEqual((row["prpll_us"], row["res64"]), ("160.2", RES64))
        self.assertEqual(row["prpll_joules"], "0.0801")

    def test_passes_our_options_on(self):
        self.assertIn("LIKE takes one of", self.compare(f"OK     10000 {RES64}", "LIKE=owl").stderr)

    def test_gives_no_figure_for_another_residue_or_a_failed_check(self):
        for line, cause in (("OK     10000 0123456789abcdef", "differ"), (f"EE     10000 {RES64}", "cleanly")):
            run = self.compare(line)
            self.assertEqual((run.returncode, len(run.stdout.splitlines())), (1, 1))
            self.assertIn(cause, run.stderr)

    def test_charts_only_the_rows_of_our_choice(self):
        rows = "7e6,,10,15,\n9e7,,50,100,\n9e7,1:auto,1,3,\n9e7,,1,4,LIKE=ada\n"
        (self.folder / "f.csv").write_text(f"exponent,fft,gpuowl_us,prpll_us,use\n{rows}")
        words = list(ElementTree.fromstring(self.tool("chart.py", "f.csv", "--title", "<A & B>").stdout).itertext())
        self.assertEqual([word for word in words if "×" in word], ["1.50×", "2.00×"])
        self.assertIn("<A & B>", words)


if __name__ == "__main__":
    unittest.main()
