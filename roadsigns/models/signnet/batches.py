"""Endless augmented batches, for the reader and for the locator."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roadsigns.augment import distortions
from roadsigns.augment.affine import draw_transforms, flip_some, mirror_map
from roadsigns.augment.scenery import scenery
from roadsigns.core.device import DEVICE, on_device
from roadsigns.core.images import resize_all
from roadsigns.core.planes import as_planes, warp
from roadsigns.core.sampling import ClassSampler, spread, stream
from roadsigns.models.signnet.network import FRAME_ZOOM, INPUT_SIZE, READ_SIZE
from roadsigns.training.job import Job

_BALANCE = 0.5
_SCENES = 2000
_SIGNS_PER_SCENE = 32
_LOCATOR_SHARE = 5  # it needs only one image for so many of the reader's
_RANGES = {"degrees": 12, "zoom": 0.12, "shear": 0.06, "shift": 0.05}


class TrainingBatches:
    def __init__(self, job: Job, batch_size: int) -> None:
        data = job.data
        self.batch_size = batch_size
        self.classes = len(data.classes)
        self.mirror = mirror_map(data, job.augment["flip"])
        self.images = job.images(data.train, min(data.size, INPUT_SIZE))
        self.labels = data.labels[data.train]
        self.sampler = ClassSampler(self.labels, _BALANCE)
        sources = resize_all(data.images, INPUT_SIZE, spread(data.train, _SCENES))
        self.scenery = on_device(scenery(sources, _SCENES, stream(job.seed, "scenery")))

    def signs(self, count: int, rng: np.random.Generator) -> tuple[Tensor, np.ndarray]:
        rows = self.sampler.draw(count, rng)
        return as_planes(self.images.index_select(0, on_device(rows))), self.labels[rows]

    def scenes(self, count: int, rng: np.random.Generator) -> Tensor:
        return as_planes(self.scenery.index_select(0, on_device(rng.integers(len(self.scenery), size=count))))

    def for_reader(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Framed signs and a few scenes, with target probabilities. A scene's are all equal."""
        scenes = max(1, self.batch_size // _SIGNS_PER_SCENE)
        count = max(1, self.batch_size - scenes)
        signs, labels = self.signs(count, rng)
        drawn = draw_transforms(count + scenes, rng, **_RANGES)
        drawn[..., :2] *= FRAME_ZOOM
        labels = flip_some(drawn[:count], labels, self.mirror, rng)
        transforms = on_device(drawn)
        framed = [
            warp(signs, transforms[:count], READ_SIZE, distortions.bends(count, READ_SIZE)),
            warp(self.scenes(scenes, rng), transforms[count:], READ_SIZE),
        ]
        targets = torch.full((count + scenes, self.classes), 1 / self.classes, device=DEVICE)
        targets[:count] = functional.one_hot(on_device(labels), self.classes)
        return distortions.weather(torch.cat(framed)), targets

    def for_locator(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        count = max(2, self.batch_size // _LOCATOR_SHARE)
        return self.signs(count, rng)[0], self.scenes(count, rng)
