"""Training small networks on combinations of extracted features."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from safetensors.numpy import load_file
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.dataset import spread
from roadsigns.core.params import Needs
from roadsigns.core.store import chunks, read_array, read_json
from roadsigns.training.device import DEVICE
from roadsigns.training.job import MAX_CHECK_IMAGES, Job, Trained
from roadsigns.training.loop import History, Task, fit
from roadsigns.training.network import Network, infer, on_device
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import EarlyStopping, shuffled_batch

MAX_HELD_VALUES = 1 << 28  # 1 GiB of features; past it, an even sample of the rows trains


class StudyParams(EarlyStopping):
    features: Annotated[list[str], Field(min_length=1, max_length=6)]
    reduced: list[str]

    def needs(self) -> Needs:
        features = tuple(dict.fromkeys(self.features + self.reduced))
        return Needs("jittered", features, tuple(self.reduced))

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
    """A model's features. The rows are every image, and then the augmented copies."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.about = read_json(job.reduced / "features.json")
        self.values = {name: read_array(job.reduced / f"{name}.npy") for name in self.about}
        self.statistics = {name: load_file(job.reduced / f"{name}.safetensors") for name in self.about}
        copies = read_array(job.augmented / "labels.npy")
        self.labels = np.concatenate([job.data.labels, copies])
        self.train = np.concatenate([job.data.train, np.arange(len(job.data.labels), len(self.labels))])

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
        name = "+".join(self.about[feature]["letter"] for feature in features) + suffix
        return View(name, features, Standardise(mean, scale, kept, components))

    def reduced_views(self, feature: str) -> tuple[View, View]:
        """After the variance filter, and after PCA as well."""
        kept, components = (self.statistics[feature][name] for name in ("kept", "components"))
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
            part: infer(network, self.inputs(view, rows).split(2048)).cpu().numpy()
            for part, rows in self.job.scored_rows.items()
        }
        whole = Network(nn.Sequential(view.standardise, network.body), network.head)
        settings = {name: self.about[name]["settings"] for name in view.features}
        return Trained(whole, self.job.data.size, logits, history, view.name, settings)

    def fit_perceptron(self, view: View, hidden: Sequence[int], params: EarlyStopping) -> Trained:
        """Train ReLU layers of the `hidden` widths; with none, a logistic regression."""
        job = self.job
        held = spread(self.train, MAX_HELD_VALUES // view.standardise.in_features)
        inputs, labels = self.inputs(view, held), on_device(self.labels[held])
        torch.manual_seed(job.seed)
        widths = [inputs.shape[1], *hidden]
        layers = [[nn.Linear(*pair), nn.ReLU()] for pair in itertools.pairwise(widths)]
        body = nn.Sequential(*itertools.chain(*layers))
        network = Network(body, nn.Linear(widths[-1], len(job.data.classes))).to(DEVICE)

        def loss(step: int) -> Tensor:
            rows = on_device(shuffled_batch(step, len(inputs), params.batch_size, job.seed))
            logits = network(inputs.index_select(0, rows))
            return functional.cross_entropy(logits, labels.index_select(0, rows))

        checked = spread(job.data.val, MAX_CHECK_IMAGES)
        validation = [self.inputs(view, checked)], on_device(self.labels[checked])
        task = Task(f"{job.name} {view.name}", loss, *validation, job.seed, mixed_precision=False)
        optimizer = Optimizer(network, params.lr)
        history = fit(network, task, optimizer, params.schedule(len(inputs)), job.checkpoints)
        return self.result(view, network, history)
