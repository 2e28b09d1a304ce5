"""How often signs of classes that training never saw are rejected.

python -m benchmarks.unknown_classes GTSRB SCRATCH
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.common import Project
from roadsigns import Classifier
from roadsigns.core.dataset import LEFT_OUT, Dataset
from roadsigns.core.paths import INGEST, SPLIT
from roadsigns.core.store import write_json


def main(source: str, scratch: str) -> None:
    source = str(Path(source).resolve())
    project = Project(
        Path(scratch), data__source=source, models=["signnet"], colors=["rgb"], signnet__profile="quick"
    )
    project.prepare()
    data = Dataset.load(project.folder)
    is_known = np.arange(len(data.classes)) % 5 != 4
    unknown = data.images[data.test[~is_known[data.labels[data.test]]]]

    renumbered = np.append(np.where(is_known, np.cumsum(is_known) - 1, -1), -1)
    rows = np.array(data.rows)
    rows["part"][~is_known[data.labels]] = LEFT_OUT
    rows["label"] = renumbered[data.labels].clip(0)
    lists = {**data.info, "mirror": renumbered[data.info["mirror"]]}
    info = {key: np.array(lists[key])[is_known].tolist() for key in ("classes", "class_ids", "mirror")}
    np.save(project.folder / SPLIT / "rows.npy", rows)
    write_json(project.folder / INGEST / "info.json", data.info | info)
    project.run("train signnet rgb", "rank", "export")

    answers = Classifier(project.folder / "data/export/model.onnx").predict(unknown)
    rejected = np.mean([not answer.accepted for answer in answers])
    print(f"{np.sum(~is_known)} classes held out, {len(unknown):,} test images: {rejected:.1%} rejected")


if __name__ == "__main__":
    main(*sys.argv[1:])
