"""The best model here without a neural network: kernel ridge regression on gradient features.

It is solved in closed form, with a sample of the training images as the kernel's centres. Its copies
are shifted and zoomed too, which helps it and which recipe A's are not.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.linalg import lu_factor, lu_solve
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment.affine import draw_transforms, flip_some, mirror_map
from roadsigns.augment.copies import Copies
from roadsigns.core.params import ModelSection, Needs
from roadsigns.core.progress import track
from roadsigns.core.sampling import ClassSampler, spread, stream
from roadsigns.features import extract, gradients
from roadsigns.features.reduce import principal_axes
from roadsigns.training.job import Job, Scored, Trained
from roadsigns.training.network import Network

SIZE = 48
_GRADIENTS = {"orientations": 12}
_BATCH = 2048
_ZOOM, _SHIFT = 0.12, 0.05
_MOST_COPIES_EACH = 5  # more of one image cost time and add nothing
_EXAMPLES_PER_CENTRE, _FEWEST_CENTRES = 3, 200  # and so do more centres
_CENTRE_BALANCE = 0.5
_PROJECTION_EXAMPLES = 16_000
_WHITENING_POWER = 0.25  # 0.5 would whiten in full, and magnify noise
_WHITENING_FLOOR = 0.01  # of the mean variance
_JITTER, _RELATIVE_JITTER = 1e-3, 1e-5  # added to the diagonal, since two centres can be the same image
_LOGIT_SCALE = 12  # the regression's targets are 0 and 1; a softmax needs them further apart


class Params(ModelSection):
    copies: NonNegativeInt
    dimensions: PositiveInt
    centres: PositiveInt
    gamma: PositiveFloat
    ridge: PositiveFloat

    def needs(self) -> Needs:
        return Needs(augment=("flip", "rotation"))


class Projection(nn.Linear):
    """Onto the unit sphere of the main axes."""

    def forward(self, features: Tensor) -> Tensor:
        return functional.normalize(super().forward(features), eps=1e-6)


class Similarity(nn.Linear):
    """The Gaussian kernel. Between unit vectors, its exponent is linear in their dot product."""

    def forward(self, points: Tensor) -> Tensor:
        return super().forward(points).exp_()


def train(job: Job, params: Params) -> list[Trained]:
    network = fit(job, params)
    scores = {part: logits(network, scored, job.color) for part, scored in job.scored.items()}
    return [Trained(network, SIZE, scores, [], gradients.LETTER, {"gradients": _GRADIENTS})]


@torch.no_grad()
def fit(job: Job, params: Params) -> Network:
    data, rng = job.data, stream(job.seed, "kernel")
    most_copies = _MOST_COPIES_EACH * len(data.train)
    sample = _copies(job, rng.choice(data.train, min(_PROJECTION_EXAMPLES, most_copies)), rng)
    features = torch.cat(list(_features(sample.batches(SIZE), job.color)))
    projection = _fit_projection(features, torch.from_numpy(sample.labels), params.dimensions)

    originals = Scored(data.images, data.train, data.labels[data.train])
    drawn = ClassSampler(originals.labels, balance=1).draw(min(params.copies, most_copies), rng)
    copies = _copies(job, data.train[drawn], rng)
    sources = [originals.batches(SIZE, _BATCH), copies.batches(SIZE)]
    points = torch.cat([projection(batch) for images in sources for batch in _features(images, job.color)])
    labels = np.concatenate([originals.labels, copies.labels])

    count = min(params.centres, max(len(points) // _EXAMPLES_PER_CENTRE, _FEWEST_CENTRES), len(points))
    centres = points[ClassSampler(labels, _CENTRE_BALANCE).draw_distinct(count, rng)]
    similarity = _with_weights(Similarity, params.gamma * centres, torch.full((count,), -params.gamma))
    targets = functional.one_hot(torch.from_numpy(labels), len(data.classes)).float()
    head = _solve(similarity, points, targets, centres, params.ridge)
    return Network(nn.Sequential(projection, similarity), head)


@torch.no_grad()
def logits(network: Network, scored: Scored, color: str) -> np.ndarray:
    return torch.cat([network(batch) for batch in _features(scored.batches(SIZE, _BATCH), color)]).numpy()


def _copies(job: Job, rows: np.ndarray, rng: np.random.Generator) -> Copies:
    transforms = draw_transforms(len(rows), rng, job.augment["rotation"], zoom=_ZOOM, shift=_SHIFT)
    labels = flip_some(transforms, job.data.labels[rows], mirror_map(job.data, job.augment["flip"]), rng)
    return Copies(job.data, rows, transforms, np.ones(len(rows)), labels)


def _features(batches: Iterable[np.ndarray], color: str) -> Iterator[Tensor]:
    return (torch.from_numpy(extract(gradients, _GRADIENTS, color, images)) for images in batches)


def _fit_projection(features: Tensor, labels: Tensor, dimensions: int) -> nn.Linear:
    """PCA, and then a partial whitening of the spread within classes."""
    mean = features.mean(0)
    features = features - mean
    axes = _principal_axes(features)[1][:, :dimensions]
    points = features @ axes
    for label in labels.unique():
        points[labels == label] -= points[labels == label].mean(0)
    variances, turn = _principal_axes(points)
    weight = (axes @ (turn * (variances + _WHITENING_FLOOR * variances.mean() + 1e-9) ** -_WHITENING_POWER)).T
    return _with_weights(Projection, weight, -weight @ mean)


def _principal_axes(centred: Tensor) -> tuple[Tensor, Tensor]:
    variances, axes = principal_axes((centred.T @ centred).double().numpy() / len(centred))
    return torch.from_numpy(variances.astype(np.float32)), torch.from_numpy(axes.astype(np.float32))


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
    gram[np.diag_indices_from(gram)] += _JITTER + _RELATIVE_JITTER * gram.diagonal().mean()
    factors = lu_factor(gram.T, overwrite_a=True, check_finite=False)
    weight = torch.from_numpy(lu_solve(factors, moments.numpy(), check_finite=False)).T.float()
    return _with_weights(nn.Linear, _LOGIT_SCALE * weight, _LOGIT_SCALE * (prior - weight @ mean))


def _with_weights(kind: type[nn.Linear], weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = kind(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer
