"""Training images per second of `lenet` and `cnn`, against plain eager PyTorch.

python -m benchmarks.networks

Our side is the models' own `train`, with its set-up and augmentation. `recipe` does the same work as
the plain side; `tuned` adds distortions and Muon.
"""

import os
from unittest.mock import patch

import numpy as np

from benchmarks import plain
from benchmarks.common import ROOT, in_fresh_process, seconds
from roadsigns.core import device
from roadsigns.core.dataset import ROW, TEST, VAL, Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.plugins import load_plugin
from roadsigns.core.threads import share_cores
from roadsigns.training.run import make_job


def our_seconds(name: str, method: str, images: int, size: int) -> float:
    rows = np.zeros(640, ROW)
    rows["label"] = np.arange(len(rows)) % 20
    rows["part"][-40:] = [VAL] * 20 + [TEST] * 20
    pixels = np.random.default_rng(0).integers(256, size=(len(rows), size, size, 3), dtype=np.uint8)
    data = Dataset(pixels, rows, {"classes": list(map(str, range(20))), "mirror": list(range(20))})
    defaults, model, steps = ParamsFile(ROOT / "params.yaml"), load_plugin("models", name), images // 32
    params = model.Params(
        **defaults.get(name, dict)
        | {"method": method, "epochs": steps, "max_steps": steps, "check_every": steps}
    )
    device.prepare(0)
    job = make_job(name, data, "rgb", defaults, params.needs(), None)
    job.scored.pop("val_spoiled")  # the plain side scores nothing
    return seconds(lambda: model.train(job, params))


def main() -> None:
    for name, baseline, images, size in [
        ("lenet", plain.lenet_seconds, 25_600, 32),
        ("cnn", plain.cnn_seconds, 3200, 200),
    ]:
        theirs = in_fresh_process(baseline, images)
        for method in ("recipe", "tuned"):
            with patch.dict(os.environ):
                share_cores()  # as a stage does; the plain side keeps torch's own settings
                ours = in_fresh_process(our_seconds, name, method, images, size)
            print(
                f"{name}, {method}: {images / ours:,.0f} images/s against {images / theirs:,.0f}, "
                f"{theirs / ours:.1f}x"
            )


if __name__ == "__main__":
    main()
