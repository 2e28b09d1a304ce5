"""Replace the GTSRB model that ships in the package: one `signnet`, trained longer, on photos and drawings.

python -m benchmarks.ready_model SOURCE DRAWINGS SCRATCH
"""

import shutil
import sys
from pathlib import Path

from benchmarks.common import Project
from roadsigns.predict.classifier import READY_MODEL


def main(source: str, drawings: str, scratch: str) -> None:
    project = Project(
        Path(scratch),
        data__source=source if source == "gtsrb" else str(Path(source).resolve()),
        data__drawings=str(Path(drawings).resolve()),
        models=["signnet"],
        colors=["rgb"],
        render__per_class=3000,
        render__max_images=130_000,
        signnet__steps=10_000,
    )
    project.prepare()
    project.run("train signnet rgb", "rank", "refit", "export")
    shutil.copy(project.folder / "data/export/model.onnx", READY_MODEL)
    print((project.folder / "data/export/card.json").read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
