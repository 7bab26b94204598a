"""Draw what speed.py printed: a dot for each case, by group.

python benchmarks/chart.py RESULTS FIGURE
"""

import re
import sys
from pathlib import Path
from statistics import median_low

import numpy as np
from matplotlib.figure import Figure

TITLES = {
    "core": "Long arrays",
    "shapes": "Other shapes",
    "small": "Small arrays, single rows",
    "containers": "Frames and other types",
    "gaussian": "One Gaussian",
    "methods": "Leave-one-out, tuning, batches",
    "gaps": "Missing cells",
    "categories": "Categories",
    "groups": "Groups held out",
    "blends": "AutoGDA and mixtures",
    "regimes": "Dirty and wide data",
    "analysis": "Statistical tests",
    "plots": "Plots",
    "shipping": "Shipping a model",
    "commands": "Whole commands",
}
ROW = re.compile(r"^\| (\w+) \|(?:[^|]*\|){3} ([\d.,]+)x \|", re.MULTILINE)
TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100, 1000]


def main(results: str, path: str) -> None:
    ratios: dict[str, list[float]] = {}
    for group, ratio in ROW.findall(Path(results).read_text(encoding="utf-8")):
        ratios.setdefault(TITLES[group], []).append(float(ratio.replace(",", "")))
    titles = sorted(ratios, key=lambda title: median_low(ratios[title]))
    figure, rng = Figure(figsize=(9, 5), layout="constrained"), np.random.default_rng(0)
    ax = figure.add_subplot(xscale="log", xlabel="Times as fast as the fastest peer")
    for place, title in enumerate(titles):
        found = np.array(ratios[title])
        colours = np.where(found < 1, "#D55E00", "#0072B2")
        ax.scatter(found, place + rng.uniform(-0.2, 0.2, len(found)), 16, colours, alpha=0.7, linewidths=0)
        ax.vlines(median_low(found), place - 0.35, place + 0.35, color="black")
    ax.axvline(1, color="#555555", linewidth=1)
    ax.set_yticks(range(len(titles)), titles)
    ax.set_xticks(TICKS, [f"{tick:,g}" for tick in TICKS])
    ax.minorticks_off()
    ax.grid(color="#EEEEEE")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
