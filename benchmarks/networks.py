"""Training images per second of `lenet` and `cnn`, against plain eager PyTorch.

python -m benchmarks.networks

Our side is the models' own `train`, with its set-up and, for `cnn`, its augmentation.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import plain
from benchmarks.common import ROOT, in_fresh_process, seconds
from roadsigns import augment
from roadsigns.core.dataset import ROW, TEST, VAL, Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.plugins import load_plugin
from roadsigns.training import device
from roadsigns.training.job import Job


def our_seconds(name: str, images: int, size: int) -> float:
    rows = np.zeros(640, ROW)
    rows["label"] = np.arange(len(rows)) % 20
    rows["part"][-40:] = [VAL] * 20 + [TEST] * 20
    pixels = np.random.default_rng(0).integers(256, size=(len(rows), size, size, 3), dtype=np.uint8)
    data = Dataset(pixels, rows, {"classes": list(map(str, range(20))), "mirror": list(range(20))})
    defaults, model, steps = ParamsFile(ROOT / "params.yaml"), load_plugin("models", name), images // 32
    params = model.Params(
        **defaults.get(name, dict) | {"epochs": steps, "max_steps": steps, "check_every": steps}
    )
    device.prepare(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        augment.write(params.needs().augmentation, data, defaults.get("augment", augment.Params), 0, folder)
        return seconds(lambda: model.train(Job(name, data, "rgb", 0, folder, folder), params))


def main() -> None:
    for name, baseline, images, size in [
        ("lenet", plain.lenet_seconds, 25_600, 32),
        ("cnn", plain.cnn_seconds, 3200, 200),
    ]:
        theirs, ours = in_fresh_process(baseline, images), in_fresh_process(our_seconds, name, images, size)
        print(f"{name}: {images / ours:,.0f} images/s against {images / theirs:,.0f}, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
