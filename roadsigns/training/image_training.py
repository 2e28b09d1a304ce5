"""Training a network on images, and the distorted batches that suit any such network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import distortions
from roadsigns.augment.affine import draw_transforms, flip_some, mirror_map
from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.params import Needs
from roadsigns.core.planes import as_planes, warp
from roadsigns.core.sampling import ClassSampler, stream
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import Drawn, fit
from roadsigns.training.network import Network
from roadsigns.training.optimizer import Muon, Optimizer
from roadsigns.training.schedule import REFIT_RATE, TrainingParams, refit_weights, shuffled_batch

# Mild: these networks have no transformer to undo them, and learn less from stronger ones.
_ZOOM, _SHEAR, _SHIFT = 0.1, 0.06, 0.05
_BALANCE = 1
_LABEL_SMOOTHING = 0.1
_MUON = Muon(block_rows=64)


class ImageParams(TrainingParams):
    def needs(self) -> Needs:
        return Needs(augment=("flip", "rotation"))


@dataclass(frozen=True)
class Batches:
    draw: Callable[[int], Drawn]
    """A step's labels, and whatever `images` needs."""
    images: Callable[..., Tensor]
    """From the latter to (N, S, S, 3) in 0..255."""
    per_epoch: int
    """Images."""


def distorted_batches(job: Job, images: Tensor, batch_size: int) -> Batches:
    """The training `images` in balanced classes: moved, partly covered and lit anew."""
    labels, size = job.data.labels[job.data.train], images.shape[1]
    weights = refit_weights(job.data.train, job.data) if job.state else np.ones(len(labels))
    sampler, mirror = ClassSampler(labels, _BALANCE, weights), mirror_map(job.data, job.augment["flip"])

    def draw(step: int) -> Drawn:
        rng = stream(job.seed, "distorted batches", step)
        rows = sampler.draw(batch_size, rng)
        transforms = draw_transforms(batch_size, rng, job.augment["rotation"], _ZOOM, _SHEAR, _SHIFT)
        return flip_some(transforms, labels[rows], mirror, rng), rows, transforms

    def distorted(rows: Tensor, transforms: Tensor) -> Tensor:
        planes = warp(as_planes(images.index_select(0, rows)), transforms, size)
        return distortions.relight(distortions.occlude(planes)).permute(0, 2, 3, 1)

    return Batches(draw, distorted, len(images))


def shuffled_batches(job: Job, images: Tensor, labels: np.ndarray, batch_size: int) -> Batches:
    def draw(step: int) -> Drawn:
        rows = shuffled_batch(step, len(images), batch_size, job.seed)
        return labels[rows], rows

    return Batches(draw, lambda rows: images.index_select(0, rows), len(images))


def fit_images(
    job: Job,
    network: Network,
    size: int,
    batches: Batches,
    params: ImageParams,
    muon: bool = False,
    short_refit: bool = False,
) -> Trained:
    """Train and score a `network` that takes images of this size.

    `muon` learns much more from few steps, but rescales the weights: it is not for pretrained ones.
    With `short_refit`, a refit goes on from this training's weights, and does not start over.
    """
    lr, schedule = params.lr, params.schedule(batches.per_epoch)
    if short_refit and job.state:
        network.load_state_dict(job.state)
        lr, schedule = lr * REFIT_RATE, schedule.for_refit()
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(labels: Tensor, *drawn: Tensor) -> Tensor:
        with mixed_precision(False):
            images = batches.images(*drawn)
        logits = network(images.contiguous())
        return functional.cross_entropy(logits, labels, label_smoothing=_LABEL_SMOOTHING * params.is_tuned)

    optimizer = (
        Optimizer(network, lr, _hidden_weights(network), beta2=0.99, muon=_MUON)
        if muon
        else Optimizer(network, lr)
    )
    history = fit(network, job.task(batches.draw, loss, size), optimizer, schedule, job.checkpoints)
    return replace(job.result(network, size, history), state=network.state_dict() if short_refit else {})


def _hidden_weights(network: Network) -> list[Tensor]:
    """But not of a layer that only mixes the three colours."""
    layers = [layer for layer in network.body.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    return [layer.weight for layer in layers if layer.weight[0].numel() > 3]
