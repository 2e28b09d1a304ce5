"""Endless augmented batches, for the reader and for the locator."""

import numpy as np
import torch
from torch import Tensor

from roadsigns.augment import distortions
from roadsigns.augment.affine import draw_transforms, flip_some, mirror_map
from roadsigns.augment.scenery import scenery
from roadsigns.core.dataset import FEW_CLASSES
from roadsigns.core.device import DEVICE, on_device
from roadsigns.core.images import resize_all
from roadsigns.core.planes import as_planes, warp
from roadsigns.core.sampling import spread, stream
from roadsigns.models.signnet.mixture import Mixture
from roadsigns.models.signnet.network import FRAME_ZOOM, input_size
from roadsigns.models.signnet.unknown import draw_turns, with_turned_middle
from roadsigns.training.job import Job
from roadsigns.training.loop import Drawn

_SCENES = 2000
_SCENE_SHARE = 1 / 32
# Few classes teach the network few differences, so unknown signs must teach it more. Among many classes
# they add little, and cost accuracy on signs that are damaged or drawn a little differently.
_UNKNOWN_SHARES, _AT_CLASSES = (1 / 8, 0), (2, FEW_CLASSES)
_INVENTED_SHARE = 1 / 4  # of the unknown signs
_LOCATOR_SHARE = 3  # its batches are so many times smaller than the reader's
_RANGES = {"degrees": 12, "zoom": 0.12, "shear": 0.06, "shift": 0.05}
_RULED_OUT = -1e4  # as a logit


class TrainingBatches:
    """Each `draw_…` makes a step's random choices, and the function after it makes the batch from them."""

    def __init__(self, job: Job, batch_size: int, frame_size: int) -> None:
        data, size = job.data, input_size(frame_size)
        self.frame_size, self.classes = frame_size, len(data.classes)
        self.mirror = mirror_map(data, job.augment["flip"])
        self.mixture = Mixture(data)
        self.images = job.images(self.mixture.rows, min(data.size, size))
        corners = resize_all(data.images, size, spread(data.train, _SCENES))
        self.scenery = on_device(scenery(corners, _SCENES, stream(job.seed, "scenery")))
        self.invented = on_device(
            resize_all(data.unknown, min(data.size, size), np.arange(len(data.unknown)))
        )
        unknown = round(batch_size * np.interp(self.classes, _AT_CLASSES, _UNKNOWN_SHARES))
        self._invented = round(unknown * _INVENTED_SHARE) if len(self.invented) else 0
        self._turned, self._scenes = unknown - self._invented, max(1, round(batch_size * _SCENE_SHARE))
        self._known = max(1, batch_size - self._scenes - unknown)
        self._located = max(2, batch_size // _LOCATOR_SHARE)

    def draw_for_reader(self, rng: np.random.Generator) -> Drawn:
        rows = self.mixture.sampler.draw(self._known + self._turned, rng)
        transforms = draw_transforms(len(rows) + self._invented + self._scenes, rng, **_RANGES)
        transforms[..., :2] *= FRAME_ZOOM
        known = rows[: self._known]
        labels = flip_some(transforms[: self._known], self.mixture.labels[known], self.mirror, rng)
        rivals = np.ones((len(transforms), self.classes), bool)
        rivals[: self._known] = self.mixture.rivals(labels, self.mixture.is_photo[known])
        return labels, rivals, rows, transforms, draw_turns(self._turned, rng)

    def framed(self, rows: Tensor, transforms: Tensor, turns: Tensor) -> Tensor:
        """Known signs, and then unknown ones and scenery."""
        signs, size = as_planes(self.images.index_select(0, rows)), self.frame_size
        if self._turned:
            signs[self._known :] = with_turned_middle(signs[self._known :], turns)
        if self._invented:
            signs = torch.cat([signs, _some(self.invented, self._invented)])
        framed = [
            warp(signs, transforms[: len(signs)], size, distortions.bends(len(signs), size)),
            warp(_some(self.scenery, self._scenes), transforms[len(signs) :], size),
        ]
        return distortions.weather(torch.cat(framed))

    def draw_for_locator(self, rng: np.random.Generator) -> Drawn:
        return [self.mixture.sampler.draw(self._located, rng)]

    def signs_and_scenery(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return as_planes(self.images.index_select(0, rows)), _some(self.scenery, len(rows))


def reading_loss(logits: Tensor, labels: Tensor, rivals: Tensor, smoothing: float) -> Tensor:
    """Each image is weighed against its `rivals`. Those past the last label should get equal answers."""
    logs = logits.float().masked_fill(~rivals, _RULED_OUT).log_softmax(1)
    of_even = -(logs * rivals).sum(1) / rivals.sum(1)
    of_truth = -logs[: len(labels)].gather(1, labels[:, None])[:, 0]
    return (of_even.sum() + (1 - smoothing) * (of_truth - of_even[: len(labels)]).sum()) / len(logs)


def _some(images: Tensor, count: int) -> Tensor:
    return as_planes(images.index_select(0, torch.randint(len(images), (count,), device=DEVICE)))
