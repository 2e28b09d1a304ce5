"""Prediction speed beside Ultralytics' classifier, on the same files and cores.

python -m benchmarks.prediction FOLDER_OF_SMALL_IMAGES
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import quiet_ultralytics, seconds
from roadsigns import Classifier


def main(folder: str, scratch: str) -> None:
    quiet_ultralytics(scratch)
    import torch
    import ultralytics
    from ultralytics.nn.tasks import ClassificationModel

    weights = f"{scratch}/model.pt"  # untrained, which is as fast as trained
    torch.save(
        {
            "model": ClassificationModel("yolo11n-cls.yaml", nc=43),
            "train_args": {"task": "classify", "imgsz": 32},
        },
        weights,
    )
    theirs, ours = ultralytics.YOLO(weights), Classifier()
    files = sorted(map(str, Path(folder).iterdir()))
    theirs.predict(files[0])
    torch.set_num_threads(os.cpu_count())
    start = [sys.executable, "-c", f"import ultralytics; ultralytics.YOLO({weights!r}).predict({files[0]!r})"]
    cases = {
        "one image": (
            200,
            lambda: [ours.predict(f) for f in files[:200]],
            lambda: [theirs.predict(f) for f in files[:200]],
        ),
        "a folder": (
            len(files),
            lambda: ours.predict(files),
            lambda: sum(1 for _ in theirs.predict(folder, batch=128, stream=True)),
        ),
        "first answer": (
            1,
            lambda: subprocess.run(
                [sys.executable, "-m", "roadsigns", "predict", files[0]], capture_output=True, check=True
            ),
            lambda: subprocess.run(start, capture_output=True, check=True),
        ),
    }
    for name, (count, *sides) in cases.items():
        mine, other = (1000 * seconds(side, 3) / count for side in sides)
        print(f"{name}: {mine:.3f} ms against {other:.3f} ms per image, {other / mine:.1f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], temporary)
