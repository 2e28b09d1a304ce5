"""Rebuild the GTSRB model that ships in the package: `signnet`, RGB, default params.

python -m benchmarks.ready_model SOURCE SCRATCH
"""

import shutil
import sys
from pathlib import Path

from benchmarks.common import Project
from roadsigns.predict.classifier import READY_MODEL


def main(source: str, scratch: str) -> None:
    source = source if source == "gtsrb" else str(Path(source).resolve())
    project = Project(Path(scratch), data__source=source, models=["signnet"], colors=["rgb"])
    project.prepare()
    project.run("train signnet rgb", "rank", "export")
    shutil.copy(project.folder / "data/export/model.onnx", READY_MODEL)
    print((project.folder / "data/export/card.json").read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
