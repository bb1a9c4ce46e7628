"""Runs `refit` of the gpuowl-lab named by $LAB on a copy of the cost model's header."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "src" / "plan" / "costs.h").read_text()


def refit(timings):
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "timings.csv"), Path(folder, "costs.h")
        paths[0].write_text(timings)
        paths[1].write_text(HEADER)
        output = subprocess.run([os.environ["LAB"], "refit", *paths], capture_output=True, encoding="utf-8").stdout
        return output, paths[1].read_text()


def micros_per_work(header):
    return float(re.search(r"microsPerWork = (\S+);", header)[1])


class Refit(unittest.TestCase):
    def test_puts_each_constant_back_in_its_own_place(self):
        output, header = refit("# no timings\n")
        self.assertIn("typical error", output)
        self.assertEqual(header, HEADER)

    def test_follows_a_slower_card(self):
        output, header = refit("-,136279841,fp64:8x16x16:15x16x8,200,0,0\n")
        self.assertAlmostEqual(float(re.search(r"estimated +(\S+):", output)[1]), 200, delta=10)
        self.assertGreater(micros_per_work(header), micros_per_work(HEADER))

    def test_fits_nothing_to_the_rows_held_out(self):
        output, header = refit("# Held out\n-,136279841,fp64:8x16x16:15x16x8,200,0,0\n")
        self.assertIn("In the rows held out", output)
        self.assertEqual(header, HEADER)


if __name__ == "__main__":
    unittest.main()
