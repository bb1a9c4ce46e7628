"""Runs tools/compare.py on the gpuowl binary named by $GPUOWL and a stand-in for PRPLL, and charts the figures."""

import csv
import os
import subprocess
import sys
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
        command = [sys.executable, TOOLS / name, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")

    def compare(self, last_line):
        prpll = self.folder / "prpll"
        prpll.write_text(f"""#!/bin/sh
            echo '20260105 10:03:00 21701 OK      2000 0123456789abcdef    1.0 ETA 00:00; Z=30 (avg 30.0)'
            echo '20260105 10:03:00 21701         5000 0123456789abcdef  160.2'
            echo '20260105 10:03:01 21701 {last_line}  170.5 ETA 00:00; Z=30 (avg 30.0)'
            """)
        prpll.chmod(0o755)
        (self.folder / "rows.csv").write_text("name,exponent,fft,iterations\ntiny,21701,gmp,10000\n")
        return self.tool("compare.py", prpll, "--gpuowl", os.environ["GPUOWL"], "--rows", "rows.csv")

    def test_takes_the_better_half(self):
        run = self.compare(f"OK     10000 {RES64}")
        self.assertEqual(run.returncode, 0, run.stderr)
        (row,) = csv.DictReader(run.stdout.splitlines())
        self.assertEqual((row["prpll_us"], row["res64"]), ("160.2", RES64))

    def test_gives_no_figure_for_another_residue_or_a_failed_check(self):
        for line, cause in (("OK     10000 0123456789abcdef", "differ"), (f"EE     10000 {RES64}", "cleanly")):
            run = self.compare(line)
            self.assertEqual((run.returncode, len(run.stdout.splitlines())), (1, 1))
            self.assertIn(cause, run.stderr)

    def test_charts_only_the_rows_of_our_choice(self):
        (self.folder / "f.csv").write_text("exponent,fft,gpuowl_us,prpll_us\n7e6,,10,15\n9e7,,50,100\n9e7,1:auto,1,3\n")
        words = list(ElementTree.fromstring(self.tool("chart.py", "f.csv", "--title", "<A & B>").stdout).itertext())
        self.assertEqual([word for word in words if "×" in word], ["1.50×", "2.00×"])
        self.assertIn("<A & B>", words)


if __name__ == "__main__":
    unittest.main()
