"""Train the finder on GTSDB, and score it with the ready classifier behind it.

python -m benchmarks.finder GTSDB DRAWINGS SCRATCH [--seeds N] [--ready]

`--ready` rebuilds the one that ships in the package: on more of the training scenes, and for longer.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.common import Project, gtsdb_scenes, unit
from benchmarks.detection import scored
from roadsigns import Detector
from roadsigns.core.dataset import TEST
from roadsigns.core.paths import FINDER_MODEL
from roadsigns.predict.sighting import READY_FINDER

READY_SETTINGS = {"finder__steps": 3600, "split__val_per_class": 1, "split__val_share": 0.01}


def main(source: Path, drawings: Path, scratch: Path, seeds: int, ready: bool) -> None:
    project = Project(
        scratch,
        data__source=str(source.resolve()),
        data__drawings=str(drawings.resolve()),
        **(READY_SETTINGS if ready else {}),
    )
    project.run("ingest", "split")
    if ready:
        print(f"{project.run('finder'):.0f} s")
        shutil.copy(project.folder / FINDER_MODEL, READY_FINDER)
        return
    one_unit = unit()
    for seed in range(seeds):
        project.set(seed=seed)
        seconds = project.run("finder")
        scores = scored(Detector(finder=project.folder / FINDER_MODEL), gtsdb_scenes(project, TEST))
        print(f"seed {seed}: {seconds:.0f} s, {seconds / one_unit:.1f} units; {scores}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in ("source", "drawings", "scratch"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--ready", action="store_true")
    main(**vars(parser.parse_args()))
