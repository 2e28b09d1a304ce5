"""From JPEG files to rows, beside Ultralytics' nano detectors in ONNX Runtime, at the photos' own size.

python -m benchmarks.detection_speed FOLDER_OF_SCENES

The peers are untrained, which is as fast as trained. They are given the faster of two ways to use the cores,
and skip the step from raw outputs to rows.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import quiet_ultralytics, seconds
from roadsigns import Detector
from roadsigns.core.threads import on_all_cores, usable_cores
from roadsigns.predict.runtime import onnxruntime

_STRIDE, _PEER_PHOTOS = 32, 20


def peer_rate(name: str, files: list[Path], scratch: str) -> float:
    import torch
    from ultralytics.nn.tasks import DetectionModel

    def pixels(file: Path) -> np.ndarray:
        photo = cv2.imread(str(file))
        padded = np.pad(photo, [(0, -side % _STRIDE) for side in photo.shape[:2]] + [(0, 0)])
        return cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True)

    network, path = DetectionModel(f"{name}.yaml", nc=43, verbose=False).eval().fuse(), f"{scratch}/peer.onnx"
    network.model[-1].export, network.model[-1].format = True, "onnx"
    torch.onnx.export(network, (torch.from_numpy(pixels(files[0])),), path, input_names=["x"], dynamo=False)

    def rate(threads: int) -> float:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options)
        run = lambda file: session.run(None, {"x": pixels(file)})  # noqa: E731
        return len(files) / seconds(lambda: list(on_all_cores(run, files, usable_cores() // threads)), 2)

    return max(rate(1), rate(usable_cores()))


def main(folder: str, scratch: str) -> None:
    files, detector = sorted(Path(folder).glob("*.jpg")), Detector()
    ours = len(files) / seconds(lambda: detector.detect(files), 2)
    singly = seconds(lambda: [detector.detect(file) for file in files[:50]]) / len(files[:50])
    print(f"ours: {ours:.1f} photos a second; {1000 * singly:.0f} ms for one at a time", flush=True)
    quiet_ultralytics(scratch)
    for name in ("yolo11n", "yolo26n"):
        theirs = peer_rate(name, files[:_PEER_PHOTOS], scratch)
        print(f"{name}: {theirs:.1f} photos a second, {ours / theirs:.1f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], temporary)
