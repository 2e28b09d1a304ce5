"""Rebuild the weights that `signnet` starts from on small data. They see only invented signs.

python -m benchmarks.pretraining
"""

import numpy as np
import safetensors.torch

from roadsigns.core import device
from roadsigns.core.dataset import ROW, TEST, VAL, Dataset
from roadsigns.core.images import Joined
from roadsigns.core.sampling import stream
from roadsigns.models import signnet
from roadsigns.models.signnet.pretrained import WEIGHTS
from roadsigns.render.invented import invented
from roadsigns.render.signs import rendered
from roadsigns.training.job import Job

DRAWINGS, IMAGES_EACH, STEPS, SIZE = 3000, 32, 3600, 48


def main() -> None:
    drawings, labels = invented(DRAWINGS, stream(0, "pretraining"))
    chosen = np.arange(DRAWINGS).repeat(IMAGES_EACH)
    images = np.concatenate(list(rendered(drawings, chosen, SIZE, 0, "pretraining")))
    rows, classes = np.zeros(len(chosen), ROW), labels.max() + 1
    rows["label"] = labels[chosen]
    rows["part"][::101], rows["part"][1::1001] = VAL, TEST
    data = Dataset(Joined(images[:0], images), rows, {"classes": list(range(classes)), "mirror": []})
    unset = dict.fromkeys(signnet.Params.model_fields)
    settings = {"profile": "default", "steps": STEPS, "lr": 3e-3, "size": 32, "pretrained": False}
    params = signnet.Params(**unset | settings)
    device.prepare(0)
    [trained] = signnet.train(Job("pretraining", data, "rgb", 0, {"flip": "none"}), params)
    weights = trained.network.body.state_dict()
    safetensors.torch.save_file({key: value.half().contiguous() for key, value in weights.items()}, WEIGHTS)
    print(f"{classes:,} classes: {trained.history[-1]}")


if __name__ == "__main__":
    main()
