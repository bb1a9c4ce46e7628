#!/usr/bin/python3
"""Draws time against exponent as SVG, from the rows of compare.py's CSV in which gpuowl chose its own transform."""

import argparse
import csv
import sys

from matplotlib import pyplot, ticker  # type: ignore[import]

OURS, THEIRS = "#0b62c4", "#b45309"


def draw(points: list[tuple[float, float, float]], title: str) -> None:
    """Each point is an exponent, our time and PRPLL's."""
    exponents, ours, theirs = zip(*points, strict=True)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpuowl"})  # words stay text, and names the same
    figure, axes = pyplot.subplots(figsize=(7.5, 4.4), layout="constrained")
    axes.loglog(exponents, theirs, "o-", color=THEIRS, label="PRPLL")
    axes.loglog(exponents, ours, "o-", color=OURS, label="gpuowl, with PRPLL's time over ours")
    for exponent, our_time, their_time in points:
        ratio = f"{their_time / our_time:.2f}×"
        axes.annotate(ratio, (exponent, our_time), xytext=(2, -14), textcoords="offset points", color=OURS)
    for axis, text in ((axes.xaxis, lambda x, _: f"{x / 1e6:g}M"), (axes.yaxis, lambda y, _: f"{y:g}")):
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(text)
    axes.minorticks_off()
    axes.margins(0.08)
    axes.set(title=title, xlabel="exponent", ylabel="microseconds per iteration")
    axes.grid(color="#e4e4e4")
    axes.legend(frameon=False)
    figure.savefig(sys.stdout.buffer, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=argparse.FileType(), help="the CSV file that compare.py wrote")
    parser.add_argument("--title", default="Time per PRP iteration (lower is better)", help="name the card here")
    options = parser.parse_args()

    rows = [row for row in csv.DictReader(options.figures) if not row["fft"] and not row.get("use")]
    if not rows:
        parser.error("no row leaves the transform to gpuowl")
    draw(sorted((float(r["exponent"]), float(r["gpuowl_us"]), float(r["prpll_us"])) for r in rows), options.title)


if __name__ == "__main__":
    main()
