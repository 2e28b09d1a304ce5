"""Test accuracy and training time of our models. Each time is a whole `train` stage.

python -m benchmarks.training DATA SCRATCH quick:5 default:3 best:1 kernel:1 lenet:1 steps=150:1
"""

import shutil
import sys
from pathlib import Path

from benchmarks.common import Project, unit
from roadsigns.core.store import read_csv, write_csv
from roadsigns.models.signnet.params import PROFILES


def main(source: str, scratch: str, *jobs: str) -> None:
    models = ["signnet", "kernel", "lenet"]
    project = Project(Path(scratch), data__source=str(Path(source).resolve()), models=models, colors=["rgb"])
    project.prepare()
    one_unit = unit()
    print(f"One unit is {one_unit:.1f} s", flush=True)
    table = project.folder / "training.csv"
    rows: list[dict[str, object]] = list(read_csv(table)) if table.exists() else []
    for name, seeds in (job.split(":") for job in jobs):
        model = name if name in models else "signnet"
        steps = int(name.removeprefix("steps=")) if name.startswith("steps=") else None
        project.set(signnet__profile=name if name in PROFILES else "quick", signnet__steps=steps)
        for seed in range(int(seeds)):
            project.set(seed=seed)
            time = project.run(f"train {model} rgb")
            row = {"name": name, "seed": seed, "seconds": round(time, 1), "units": round(time / one_unit, 2)}
            rows.append(row | project.metrics(f"{model}-rgb"))
            print(rows[-1], f"{project.peak_gigabytes:.1f} GB", flush=True)
            write_csv(table, rows)
            shutil.copytree(
                project.folder / f"data/models/{model}-rgb",
                project.folder / f"kept/{name}-{seed}",
                dirs_exist_ok=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
