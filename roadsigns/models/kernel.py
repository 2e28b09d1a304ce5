"""The best model here without a neural network: kernel ridge regression on gradient features.

It is solved in closed form, with a sample of the training images as the kernel's centres. It makes
its own augmented copies, since shifts and zooms help it and recipe A's copies have none.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.linalg import lu_factor, lu_solve
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import draw_jitter, warp
from roadsigns.core.dataset import spread
from roadsigns.core.images import resize_all
from roadsigns.core.kernels import compute_feature
from roadsigns.core.params import ModelSection, Needs
from roadsigns.core.progress import track
from roadsigns.training.job import Job, Trained
from roadsigns.training.network import Network

SIZE = 48
FEATURE, SETTINGS = "gradients", {"orientations": 12}
_BATCH = 2048
_LOGIT_SCALE = 12  # the regression's targets are 0 and 1; a softmax needs them further apart
_FITTED_ON = 16_000
_MOST_COPIES_EACH = 5


class Params(ModelSection):
    copies: NonNegativeInt
    dimensions: PositiveInt
    centres: PositiveInt
    gamma: PositiveFloat
    ridge: PositiveFloat

    def needs(self) -> Needs:
        return Needs("mirror")


class Projection(nn.Linear):
    """Onto the unit sphere of the main axes."""

    def forward(self, features: Tensor) -> Tensor:
        return functional.normalize(super().forward(features), eps=1e-6)


class Similarity(nn.Linear):
    """The Gaussian kernel. Between unit vectors, its exponent is linear in their dot product."""

    def forward(self, points: Tensor) -> Tensor:
        return super().forward(points).exp_()


@torch.no_grad()
def train(job: Job, params: Params) -> list[Trained]:
    rng = np.random.default_rng(job.seed)
    classes = len(job.data.classes)
    sample = rng.choice(job.data.train, min(_FITTED_ON, _MOST_COPIES_EACH * len(job.data.train)))
    projection = _fit_projection(*_joined(_examples(job, sample, rng)), params.dimensions)

    copies = min(params.copies, _MOST_COPIES_EACH * len(job.data.train))
    copied = job.data.train[_favouring_rare(job.data.labels[job.data.train], copies, 1, rng, replace=True)]
    points, labels = _joined(
        chain(_examples(job, job.data.train, None, projection), _examples(job, copied, rng, projection))
    )
    # More centres than a third of the examples cost time and add nothing.
    count = min(params.centres, max(len(points) // 3, 200), len(points))
    centres = points[_favouring_rare(labels.numpy(), count, 0.5, rng, replace=False)]
    similarity = _with_weights(Similarity, params.gamma * centres, torch.full((count,), -params.gamma))
    head = _solve(similarity, points, functional.one_hot(labels, classes).float(), centres, params.ridge)

    network = Network(nn.Sequential(projection, similarity), head)
    logits = {
        part: torch.cat([network(features) for features, _ in _examples(job, rows, None)]).numpy()
        for part, rows in job.scored_rows.items()
    }
    return [Trained(network, SIZE, logits, [], "G", {FEATURE: SETTINGS})]


def _examples(
    job: Job, rows: np.ndarray, rng: np.random.Generator | None, then: nn.Module | None = None
) -> Iterator[tuple[Tensor, Tensor]]:
    """Batches of features and labels; with `rng`, of randomly changed images."""
    starts = range(0, len(rows), _BATCH)
    for start in track(starts, f"{job.name}: features, batch", len(starts)):
        batch = rows[start : start + _BATCH]
        images, labels = resize_all(job.data.images, SIZE, batch), job.data.labels[batch]
        if rng:
            changes = draw_jitter(labels, rng, job.augmentation["mirror"], rotation=10, brightness=0)
            views = changes.views * np.exp(rng.uniform(-0.12, 0.12, (len(batch), 1, 1)))
            views[:, :, 2] = rng.uniform(-0.1, 0.1, (len(batch), 2))
            images, labels = np.stack(list(map(warp, images, views))), changes.labels
        features = torch.from_numpy(compute_feature(FEATURE, SETTINGS, job.color, images))
        yield then(features) if then else features, torch.from_numpy(labels)


def _joined(batches: Iterator[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    values, labels = zip(*batches, strict=True)
    return torch.cat(values), torch.cat(labels)


def _favouring_rare(
    labels: np.ndarray, count: int, power: float, rng: np.random.Generator, replace: bool
) -> np.ndarray:
    weights = np.bincount(labels)[labels] ** -float(power)
    return rng.choice(len(labels), count, replace, weights / weights.sum())


def _fit_projection(features: Tensor, labels: Tensor, dimensions: int) -> nn.Linear:
    """PCA, and then a partial whitening of the spread within classes."""
    mean = features.mean(0)
    features = features - mean
    axes = torch.linalg.eigh((features.T @ features).double())[1][:, -dimensions:].float()
    points = features @ axes
    for label in labels.unique():
        points[labels == label] -= points[labels == label].mean(0)
    spreads, turn = torch.linalg.eigh((points.T @ points).double() / len(points))
    weight = (axes @ (turn * (spreads.clamp(min=0) + 0.01 * spreads.mean() + 1e-9) ** -0.25).float()).T
    return _with_weights(Projection, weight, -weight @ mean)


def _solve(
    similarity: nn.Module, points: Tensor, targets: Tensor, centres: Tensor, ridge: float
) -> nn.Linear:
    # Centred first, because float32 sums of squares would otherwise lose the small differences.
    mean = similarity(points[spread(np.arange(len(points)), _BATCH)]).mean(0)
    prior = targets.mean(0)
    # The Gram matrix takes half a gigabyte, so it is only ever changed in place.
    gram = similarity(centres).mul_(ridge).double().numpy()
    moments = torch.zeros(len(mean), len(prior), dtype=torch.float64)
    batches = list(zip(points.split(2 * _BATCH), (targets - prior).split(2 * _BATCH), strict=True))
    for batch, wanted in track(batches, "Solving, batch", len(batches)):
        values = similarity(batch).sub_(mean)
        gram += values.numpy().T @ values.numpy()  # NumPy computes only half of it
        moments += values.T @ wanted
    gram[np.diag_indices_from(gram)] += 1e-3 + 1e-5 * gram.diagonal().mean()
    factors = lu_factor(gram.T, overwrite_a=True, check_finite=False)
    weight = torch.from_numpy(lu_solve(factors, moments.numpy(), check_finite=False)).T.float()
    return _with_weights(nn.Linear, _LOGIT_SCALE * weight, _LOGIT_SCALE * (prior - weight @ mean))


def _with_weights(kind: type[nn.Linear], weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = kind(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer
