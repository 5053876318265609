"""Accuracy against time: python projects/benchmarks/plot.py ACCURACY.json SPEED.json OUT.png"""

import sys
from pathlib import Path

from matplotlib import pyplot

from dialdoc_agents.common.storage import read_json

if __name__ == "__main__":
    accuracy, speed = (read_json(Path(name)) for name in sys.argv[1:3])
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name, time in speed.items():
        if name in accuracy:
            em, low, high = (100 * accuracy[name][key] for key in ("value", "low", "high"))
            axes.errorbar(time, em, [[em - low], [high - em]], fmt="o", color="C1" if "paper" in name else "C0")
            axes.annotate(name, (time, em), xytext=(6, 2), textcoords="offset points", fontsize=9)
        elif "," not in name:
            axes.axvline(time, color="grey", linestyle=":")
            axes.text(time, 0.97, f"{name} ", rotation=90, ha="right", va="top", transform=axes.get_xaxis_transform())
    axes.set(xscale="log", xlabel="seconds a turn, on two cores", ylabel="exact match, with 95% interval")
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(sys.argv[3], dpi=110)
