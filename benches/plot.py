#!/usr/bin/env python3
"""Draws the GPU's figures from `peers.py cufft vkfft --json FILE`."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

OURS, PERSISTENCE, PEER = "#0b6bcb", "#8ab8e8", "#8a8a8a"
BAR = 0.28


def draw(axes: Axes, title: str, sizes: list[str], series: list[tuple[str, str, dict[str, float]]]) -> None:
    for place, size in enumerate(sizes):
        present = [(colour, rates[size] / 1e9) for _, colour, rates in series if size in rates]
        for index, (colour, rate) in enumerate(present):
            bar = axes.bar(place + (index - (len(present) - 1) / 2) * BAR, rate, BAR, color=colour)
            axes.bar_label(bar, fmt="%.0f", fontsize=7)
    axes.legend([Rectangle((0, 0), 1, 1, color=colour) for _, colour, _ in series], [name for name, _, _ in series])
    axes.set_xticks(range(len(sizes)), sizes)
    axes.set(title=title, xlabel="points", ylabel="G samples a second")
    axes.margins(y=0.1)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    report = json.loads(arguments.figures.read_text())

    def rows(kind: str) -> list[dict[str, Any]]:
        return [row for row in report["comparisons"] if row["work"].startswith(kind) and "batched" not in row["peer"]]

    def rates(kind: str, side: str) -> dict[str, float]:
        return {row["work"].removeprefix(kind): row[side]["median"] for row in rows(kind)}

    figure = Figure(figsize=(9, 7), layout="constrained")
    figure.suptitle(report["device"])
    upper, lower = figure.add_subplot(211), figure.add_subplot(212)
    analysis, fft = rates("analysis/", "ours"), rates("fft/", "ours")
    series = [
        ("Wavefall: ci16 to rows and traces", OURS, analysis),
        ("The same with persistence", PERSISTENCE, rates("persistence/", "ours")),
        ("cuFFT: the FFT alone", PEER, rates("analysis/", "theirs")),
    ]
    draw(upper, "The whole analysis", list(analysis), series)
    series = [("Wavefall", OURS, fft), (rows("fft/")[0]["peer"], PEER, rates("fft/", "theirs"))]
    draw(lower, "The plain complex FFT", list(fft), series)
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
