"""Test accuracy and training time of our models, as they are exported.

python -m benchmarks.training DATA SCRATCH [--drawings DIR] quick:5 default:3 best:1 kernel:1

Each job is a setting and its number of seeds. The time is that of the stages `render`, `train` and `refit`.
With `--drawings`, a setting such as `default+drawings` adds them, and `drawings` trains on them alone and
is scored on DATA's test images.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from benchmarks.common import Project, unit
from roadsigns import Classifier
from roadsigns.core.dataset import Dataset
from roadsigns.core.paths import BEST, EXPORT, EXPORTED_MODEL
from roadsigns.core.store import read_array, read_csv, write_csv
from roadsigns.models.signnet.params import PROFILES


def answers(model: Path, photos: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is right, and whether it is accepted. Classes are matched by id."""
    said = Classifier(model).predict(photos.images[rows])
    truth = np.array(photos.info["class_ids"])[photos.labels[rows]]
    return truth == [answer.class_id for answer in said], np.array([answer.accepted for answer in said])


def main(source: Path, scratch: Path, jobs: list[str], drawings: Path | None) -> None:
    plain = Project(scratch / "photos", data__source=str(source.resolve()), models=["kernel"])
    plain.run("ingest", "split")
    photos, one_unit = Dataset.of_photos(plain.folder), unit()
    print(f"One unit is {one_unit:.1f} s", flush=True)
    table = scratch / "training.csv"
    rows: list[dict[str, object]] = list(read_csv(table)) if table.exists() else []
    for name, seeds in (job.split(":") for job in jobs):
        setting = name.removesuffix("+drawings")
        model = setting if setting in ("kernel", "lenet") else "signnet"
        project = Project(
            scratch / "project",
            data__source=None if name == "drawings" else str(source.resolve()),
            data__drawings=str(drawings.resolve()) if drawings and name.endswith("drawings") else None,
            models=[model],
            colors=["rgb"],
            signnet__profile=setting if setting in PROFILES else "default",
        )
        project.run("ingest", "split")
        for seed in range(sum(row["name"] == name for row in rows), int(seeds)):
            project.set(seed=seed)
            seconds = project.run("render", f"train {model} rgb")
            project.run("rank")
            seconds += project.run("refit")
            project.run("export")
            right, accepted = answers(project.folder / EXPORTED_MODEL, photos, photos.test)
            before = read_array(project.folder / BEST / "test_logits.npy").argmax(axis=1)
            rows.append(
                {
                    "name": name,
                    "seed": seed,
                    "seconds": round(seconds, 1),
                    "units": round(seconds / one_unit, 2),
                    "test_accuracy": round(float(right.mean()), 6),
                    "before_refit": ""
                    if name == "drawings"
                    else round(float(np.mean(before == photos.labels[photos.test])), 6),
                    "accepted": round(float(accepted.mean()), 6),
                    "mistakes_accepted": int(np.sum(accepted & ~right)),
                }
            )
            print(rows[-1], flush=True)
            write_csv(table, rows)
            shutil.copytree(project.folder / EXPORT, scratch / f"kept/{name}-{seed}", dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("source", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("jobs", nargs="+")
    parser.add_argument("--drawings", type=Path)
    main(**vars(parser.parse_args()))
