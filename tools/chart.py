#!/usr/bin/env python3
"""Draws time against exponent as SVG, from the rows of compare.py's CSV in which gpuowl chose its own transform."""

from __future__ import annotations

import argparse
import csv
import html
import math
import sys
from typing import NamedTuple

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 64, 700, 44, 368  # the edges of the plot
OURS, THEIRS, INK, GRID = "#0b62c4", "#b45309", "#333", "#e4e4e4"


class Point(NamedTuple):
    exponent: float
    ours: float
    theirs: float


class LogAxis:
    """Maps values, with a margin round them, to the pixels from `start` to `end`."""

    def __init__(self, values: list[float], start: float, end: float) -> None:
        self.low, self.high = min(values) / 1.6, max(values) * 1.6
        self.start, self.end = start, end

    def pixel(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * math.log(value / self.low, self.high / self.low), 1)

    def ticks(self) -> list[float]:
        round_values = (digit * 10.0**power for power in range(-1, 11) for digit in (1, 2, 5))
        return [value for value in round_values if self.low <= value <= self.high]


def text(x: float, y: float, words: str, colour: str = INK, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{colour}" text-anchor="{anchor}" {extra}>{html.escape(words)}</text>'


def grid(across: LogAxis, up: LogAxis) -> list[str]:
    parts = [
        text((LEFT + RIGHT) / 2, HEIGHT - 12, "exponent"),
        text(-(TOP + BOTTOM) / 2, 18, "microseconds per iteration", extra='transform="rotate(-90)"'),
    ]
    for exponent in across.ticks():
        x = across.pixel(exponent)
        parts += [f'<path d="M{x} {TOP}V{BOTTOM}" stroke="{GRID}"/>', text(x, BOTTOM + 18, f"{exponent / 1e6:g}M")]
    for micros in up.ticks():
        y = up.pixel(micros)
        parts += [f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{GRID}"/>', text(LEFT - 8, y + 4, f"{micros:g}", INK, "end")]
    return parts


def curve(pixels: list[tuple[float, float]], colour: str) -> list[str]:
    corners = " ".join(f"{x},{y}" for x, y in pixels)
    dots = [f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>' for x, y in pixels]
    return [f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="2"/>', *dots]


def chart(points: list[Point], title: str) -> str:
    across = LogAxis([point.exponent for point in points], LEFT, RIGHT)
    up = LogAxis([micros for point in points for micros in (point.ours, point.theirs)], BOTTOM, TOP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 26, title, INK, "start", 'font-size="16"'),
        *grid(across, up),
        *curve([(across.pixel(point.exponent), up.pixel(point.theirs)) for point in points], THEIRS),
        *curve([(across.pixel(point.exponent), up.pixel(point.ours)) for point in points], OURS),
        text(LEFT + 12, TOP + 20, "● PRPLL", THEIRS, "start"),
        text(LEFT + 12, TOP + 40, "● gpuowl, with PRPLL's time over ours", OURS, "start"),
    ]
    for point in points:
        ratio = f"{point.theirs / point.ours:.2f}×"
        parts.append(text(across.pixel(point.exponent) + 9, up.pixel(min(point.ours, point.theirs)) + 20, ratio, OURS))
    return "\n".join([*parts, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=argparse.FileType(), help="the CSV file that compare.py wrote")
    parser.add_argument("--title", default="Time per PRP iteration (lower is better)", help="name the card here")
    options = parser.parse_args()

    rows = [row for row in csv.DictReader(options.figures) if not row["fft"] and not row.get("use")]
    if not rows:
        parser.error("no row leaves the transform to gpuowl")
    points = sorted(Point(float(row["exponent"]), float(row["gpuowl_us"]), float(row["prpll_us"])) for row in rows)
    sys.stdout.buffer.write(chart(points, options.title).encode())


if __name__ == "__main__":
    main()
