"""From JPEG files to rows, beside Ultralytics' nano detectors in ONNX Runtime, at the photos' own size.

python -m benchmarks.detection_speed FOLDER_OF_SCENES

The peers are untrained, which is as fast as trained. They are given the faster of two ways to use the cores,
and skip the step from raw outputs to rows.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import quiet_ultralytics, seconds
from roadsigns import Detector
from roadsigns.core.threads import on_all_cores, usable_cores
from roadsigns.predict.runtime import onnxruntime

_STRIDE, _PHOTOS, _TURNS = 32, 20, 3


def peer(name: str, files: list[Path], scratch: str) -> list[Callable[[], object]]:
    import torch
    from ultralytics.nn.tasks import DetectionModel

    def pixels(file: Path) -> np.ndarray:
        photo = cv2.imread(str(file))
        padded = np.pad(photo, [(0, -side % _STRIDE) for side in photo.shape[:2]] + [(0, 0)])
        return cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True)

    network, path = DetectionModel(f"{name}.yaml", nc=43, verbose=False).eval().fuse(), f"{scratch}/peer.onnx"
    network.model[-1].export, network.model[-1].format = True, "onnx"
    torch.onnx.export(network, (torch.from_numpy(pixels(files[0])),), path, input_names=["x"], dynamo=False)

    def with_threads(threads: int) -> Callable[[], object]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options)
        run = lambda file: session.run(None, {"x": pixels(file)})  # noqa: E731
        return lambda: list(on_all_cores(run, files, usable_cores() // threads))

    return [with_threads(1), with_threads(usable_cores())]


def main(folder: str, scratch: str) -> None:
    files, detector = sorted(Path(folder).glob("*.jpg"))[:_PHOTOS], Detector()
    quiet_ultralytics(scratch)
    sides = {name: peer(name, files, scratch) for name in ("yolo11n", "yolo26n")}
    sides["ours"] = [lambda: detector.detect(files)]
    # In turns, as a shared machine's speed drifts.
    turns = [{name: min(map(seconds, ways)) for name, ways in sides.items()} for _ in range(_TURNS)]
    rates = {name: len(files) / min(turn[name] for turn in turns) for name in sides}
    for name, rate in rates.items():
        print(f"{name}: {rate:.1f} photos a second; ours is {rates['ours'] / rate:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], temporary)
