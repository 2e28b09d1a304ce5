"""Endless augmented batches, for the reader and for the locator."""

from dataclasses import dataclass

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
from roadsigns.core.sampling import spread, stream
from roadsigns.models.signnet.mixture import Mixture
from roadsigns.models.signnet.network import FRAME_ZOOM, input_size
from roadsigns.models.signnet.unknown import with_turned_middle
from roadsigns.training.job import Job

LABEL_SMOOTHING = 0.3
_SCENES = 2000
_SCENE_SHARE = 1 / 32
# Few classes teach the network few differences, so unknown signs must teach it more. Among many classes
# they add little, and cost accuracy on signs that are damaged or drawn a little differently.
_UNKNOWN_SHARES, _AT_CLASSES = (1 / 8, 0), (2, 30)
_INVENTED_SHARE = 1 / 4  # of the unknown signs
_LOCATOR_SHARE = 5  # it needs only one image for so many of the reader's
_RANGES = {"degrees": 12, "zoom": 0.12, "shear": 0.06, "shift": 0.05}
_RULED_OUT = -1e4  # as a logit


@dataclass(frozen=True)
class Batch:
    framed: Tensor
    targets: Tensor
    """Probabilities. They are all equal for scenery and for an unknown sign."""
    rivals: Tensor
    """Per image, the classes that it is weighed against."""

    def loss(self, logits: Tensor) -> Tensor:
        even = self.rivals / self.rivals.sum(1, keepdim=True)
        smoothed = torch.lerp(self.targets, even, LABEL_SMOOTHING)
        return functional.cross_entropy(logits.float().masked_fill(~self.rivals, _RULED_OUT), smoothed)


class TrainingBatches:
    def __init__(self, job: Job, batch_size: int, read_size: int) -> None:
        data, size = job.data, min(job.data.size, input_size(read_size))
        self.batch_size, self.read_size = batch_size, read_size
        self.classes = len(data.classes)
        self.mirror = mirror_map(data, job.augment["flip"])
        self.mixture = Mixture(data)
        self.images = job.images(self.mixture.rows, size)
        corners = resize_all(data.images, input_size(read_size), spread(data.train, _SCENES))
        self.scenery = on_device(scenery(corners, _SCENES, stream(job.seed, "scenery")))
        self.invented = on_device(resize_all(data.unknown, size, np.arange(len(data.unknown))))

    def for_reader(self, rng: np.random.Generator) -> Batch:
        scenes = max(1, round(self.batch_size * _SCENE_SHARE))
        unknown = self._unknown_signs(rng)
        rows = self.mixture.sampler.draw(max(1, self.batch_size - scenes - len(unknown)), rng)
        signs = torch.cat([self._signs(rows), unknown])
        drawn = draw_transforms(len(signs) + scenes, rng, **_RANGES)
        drawn[..., :2] *= FRAME_ZOOM
        labels = flip_some(drawn[: len(rows)], self.mixture.labels[rows], self.mirror, rng)
        transforms, size = on_device(drawn), self.read_size
        framed = [
            warp(signs, transforms[:-scenes], size, distortions.bends(len(signs), size)),
            warp(_some(self.scenery, scenes, rng), transforms[-scenes:], size),
        ]
        targets = torch.full((len(drawn), self.classes), 1 / self.classes, device=DEVICE)
        targets[: len(rows)] = functional.one_hot(on_device(labels), self.classes)
        rivals = np.ones((len(drawn), self.classes), bool)
        rivals[: len(rows)] = self.mixture.rivals(labels, self.mixture.is_photo[rows])
        return Batch(distortions.weather(torch.cat(framed)), targets, on_device(rivals))

    def for_locator(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        count = max(2, self.batch_size // _LOCATOR_SHARE)
        return self._signs(self.mixture.sampler.draw(count, rng)), _some(self.scenery, count, rng)

    def _signs(self, rows: np.ndarray) -> Tensor:
        return as_planes(self.images.index_select(0, on_device(rows)))

    def _unknown_signs(self, rng: np.random.Generator) -> Tensor:
        count = round(self.batch_size * np.interp(self.classes, _AT_CLASSES, _UNKNOWN_SHARES))
        if not count:
            return self._signs(np.empty(0, int))
        invented = round(count * _INVENTED_SHARE) if len(self.invented) else 0
        turned = with_turned_middle(
            self._signs(self.mixture.sampler.draw(max(count - invented, 1), rng)), rng
        )
        return torch.cat([turned, _some(self.invented, invented, rng)])


def _some(images: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    return as_planes(images.index_select(0, on_device(rng.integers(max(len(images), 1), size=count))))
