"""Recipe A's study: small networks on combinations of features, which are extracted once for all."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment.copies import JITTERED_COPIES_KEYS, jittered_copies
from roadsigns.core.dataset import TEST
from roadsigns.core.device import DEVICE, on_device
from roadsigns.core.errors import UserError
from roadsigns.core.params import Needs
from roadsigns.core.plugins import load_plugin
from roadsigns.core.progress import track
from roadsigns.core.sampling import spread
from roadsigns.core.store import chunks, spooled
from roadsigns.features import extract, reduce
from roadsigns.training.job import MAX_CHECK_IMAGES, Job, Trained
from roadsigns.training.loop import Drawn, History, Task, classification_check, fit
from roadsigns.training.network import Network, infer
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import TrainingParams, shuffled_batch

MAX_HELD_VALUES = 1 << 28  # 1 GiB of features; past it, an even sample of the rows trains
_INFERRED_AT_ONCE = 2048


class StudyParams(TrainingParams):
    features: Annotated[list[str], Field(min_length=1, max_length=6)]
    reduced: list[str]
    weight_decay: NonNegativeFloat = 0
    """With `tuned`: an L2 penalty on the loss summed over the training images, as scikit-learn's `alpha`."""

    def needs(self) -> Needs:
        features = tuple(dict.fromkeys(self.features + self.reduced))
        return Needs(JITTERED_COPIES_KEYS, features, reduce=bool(self.reduced))

    def combinations(self) -> list[tuple[str, ...]]:
        sizes = range(1, len(self.features) + 1)
        return [names for size in sizes for names in itertools.combinations(self.features, size)]


class Standardise(nn.Module):
    """Raw features to a model's input: standardise, keep some columns, perhaps project them."""

    mean: Tensor
    scale: Tensor
    kept: Tensor | None
    components: Tensor | None

    def __init__(
        self, mean: np.ndarray, scale: np.ndarray, kept: np.ndarray | None, components: np.ndarray | None
    ) -> None:
        super().__init__()
        self.in_features = len(mean)
        arrays = {"mean": mean, "scale": scale, "kept": kept, "components": components}
        for name, array in arrays.items():
            self.register_buffer(name, None if array is None else on_device(array))

    def forward(self, features: Tensor) -> Tensor:
        features = (features - self.mean) * self.scale
        if self.kept is not None:
            features = features.index_select(1, self.kept)
        return features if self.components is None else features @ self.components


@dataclass(frozen=True)
class View:
    """One input to try: some features side by side, and what is done to them."""

    name: str
    features: tuple[str, ...]
    standardise: Standardise


class Features:
    """A model's features. The rows are the images in use, their copies, and then the spoiled ones."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.types = {name: load_plugin("features", name) for name in job.extract}
        data, spoiled = job.data, job.scored["val_spoiled"]
        copies = jittered_copies(data, job.augment, job.seed)
        used = np.flatnonzero(data.rows["part"] <= TEST)
        self.labels = np.concatenate([data.labels[used], copies.labels])
        self.train = np.concatenate(
            [np.searchsorted(used, data.train), np.arange(len(used), len(self.labels))]
        )
        self._scored_rows = {part: np.searchsorted(used, scored.rows) for part, scored in job.scored.items()}
        self._scored_rows["val_spoiled"] = len(self.labels) + spoiled.rows

        parts = chunks(len(used), data.images[0].nbytes)
        batches = itertools.chain(
            (data.images[used[at]] for at in parts), copies.batches(data.size), [spoiled.images[:]]
        )
        count = len(parts) + len(chunks(len(copies.rows), data.images[0].nbytes)) + 1
        self.values = self._extracted(track(batches, f"{job.name}: features, batch", count))
        self.statistics = {
            name: reduce.standardisation(values, self.train) for name, values in self.values.items()
        }

    def _extracted(self, batches: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        lengths: list[int] = []

        def side_by_side(images: np.ndarray) -> np.ndarray:
            parts = [
                extract(self.types[name], how, self.job.color, images)
                for name, how in self.job.extract.items()
            ]
            for name, part in zip(self.types, parts, strict=True):
                if part.ndim != 2 or len(part) != len(images) or not np.isfinite(part).all():
                    raise UserError(f"The feature {name!r} must give one row of finite numbers per image.")
            lengths[:] = [part.shape[1] for part in parts]
            return np.hstack(parts)

        values = spooled(map(side_by_side, batches))
        return dict(zip(self.types, np.hsplit(values, np.cumsum(lengths)[:-1]), strict=True))

    def statistic(self, features: Sequence[str], name: str) -> np.ndarray:
        return np.concatenate([self.statistics[feature][name] for feature in features])

    def view(
        self,
        features: tuple[str, ...],
        kept: np.ndarray | None = None,
        components: np.ndarray | None = None,
        suffix: str = "",
    ) -> View:
        mean, scale = self.statistic(features, "mean"), self.statistic(features, "scale")
        name = "+".join(self.types[feature].LETTER for feature in features) + suffix
        return View(name, features, Standardise(mean, scale, kept, components))

    def reduced_views(self, feature: str) -> tuple[View, View]:
        """After the variance filter, and after PCA as well."""
        params = reduce.Params(**self.job.reduce)
        kept, components = reduce.reduction(
            self.values[feature], self.train, self.statistics[feature], params
        )
        return (
            self.view((feature,), kept, suffix=f" top {len(kept)}"),
            self.view((feature,), kept, components, f" PCA {components.shape[1]}"),
        )

    def inputs(self, view: View, rows: np.ndarray) -> Tensor:
        width = view.standardise(torch.zeros(1, view.standardise.in_features, device=DEVICE)).shape[1]
        inputs = torch.empty(len(rows), width, device=DEVICE)
        for part in chunks(len(rows), 32 * view.standardise.in_features):
            raw = np.hstack([self.values[name][rows[part]] for name in view.features])
            inputs[part] = view.standardise(on_device(raw))
        return inputs

    def result(self, view: View, network: Network, history: History) -> Trained:
        """Score a `network` that takes the view's inputs, and put the view in front of it."""
        logits = {
            part: infer(network, self.inputs(view, rows).split(_INFERRED_AT_ONCE)).cpu().numpy()
            for part, rows in self._scored_rows.items()
        }
        whole = Network(nn.Sequential(view.standardise, network.body), network.head)
        settings = {name: self.job.extract[name] for name in view.features}
        return Trained(whole, self.job.data.size, logits, history, view.name, settings)

    def fit_perceptron(self, view: View, hidden: Sequence[int], params: StudyParams) -> Trained:
        """Train ReLU layers of the `hidden` widths; with none, a logistic regression."""
        job = self.job
        held = spread(self.train, MAX_HELD_VALUES // view.standardise.in_features)
        inputs, labels = self.inputs(view, held), on_device(self.labels[held])
        torch.manual_seed(job.seed)
        widths = [inputs.shape[1], *hidden]
        layers = [[nn.Linear(*pair), nn.ReLU()] for pair in itertools.pairwise(widths)]
        body = nn.Sequential(*itertools.chain(*layers))
        network = Network(body, nn.Linear(widths[-1], len(job.data.classes))).to(DEVICE)
        if (
            params.is_tuned and not hidden
        ):  # random weights would linger in the directions that little data does not reach
            nn.init.zeros_(network.head.weight)

        def draw(step: int) -> Drawn:
            return [shuffled_batch(step, len(inputs), params.batch_size, job.seed)]

        def loss(rows: Tensor) -> Tensor:
            logits = network(inputs.index_select(0, rows))
            return functional.cross_entropy(logits, labels.index_select(0, rows))

        checked = spread(self._scored_rows["val"], MAX_CHECK_IMAGES)
        check = classification_check([self.inputs(view, checked)], on_device(self.labels[checked]))
        task = Task(f"{job.name} {view.name}", draw, loss, check, job.seed, mixed_precision=False)
        penalty = params.weight_decay / len(job.data.train) if params.is_tuned else 0
        optimizer = Optimizer(network, params.lr, weight_decay=penalty)
        history = fit(network, task, optimizer, params.schedule(len(inputs)), job.checkpoints)
        return self.result(view, network, history)
