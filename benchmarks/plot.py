"""Draw test accuracy against training time, from the tables in `benchmarks/results/`.

python -m benchmarks.plot
"""

from collections import defaultdict

import numpy as np

from benchmarks.common import ROOT
from roadsigns.core.drawing import BLUE, panels, save
from roadsigns.core.store import read_csv


def main() -> None:
    points = defaultdict(list)
    for table in sorted((ROOT / "benchmarks/results").glob("*.csv"), reverse=True):
        for row in read_csv(table):
            if row["name"].endswith("drawings"):  # the peers have none
                continue
            is_ours = "seed" in row
            error = 1 - float(row["test_accuracy" if is_ours else "accuracy"])
            points[row["name"], is_ours].append((float(row["units"]), 100 * error))
    figure, [axes] = panels(1, 1, 8, 4.2)
    ours = {name: np.mean(runs, axis=0) for (name, seeded), runs in points.items() if seeded}
    others = {name: [ours.pop(name)] for name in ("kernel", "lenet") if name in ours}
    axes.plot(*np.transpose(sorted(map(tuple, ours.values()))), "o-", color=BLUE, label="signnet")
    for name, place in ours.items():
        axes.annotate(name, place, (5, -13), textcoords="offset points", color=BLUE)
    others |= {name: runs for (name, seeded), runs in points.items() if not seeded}
    for number, (name, runs) in enumerate(others.items(), 1):
        axes.plot(*np.transpose(runs), "s--", color=f"C{number}", label=name)
    axes.axhline(0.78, color="0.6", linestyle=":", label="best human")
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="training time on 2 CPU cores, in epochs of a plain LeNet",
        ylabel="GTSRB test accuracy, from photos alone",
    )
    errors, times = [0.2, 0.5, 1, 2, 5], [0.3, 1, 3, 10]
    axes.set_yticks(errors, [f"{100 - error:g}%" for error in errors])
    axes.set_xticks(times, map(str, times))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    save(figure, ROOT / "docs/images/accuracy-against-time.png")


if __name__ == "__main__":
    main()
