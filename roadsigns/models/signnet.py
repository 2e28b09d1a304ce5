"""Our own network, built for the most accuracy per second of training on a CPU.

A locator frames the sign, a spatial transformer straightens it, and five convolutions read it.
"""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import draw_flips
from roadsigns.core.dataset import spread
from roadsigns.core.images import resize_all
from roadsigns.core.params import ModelSection, Needs
from roadsigns.training import distortions, layers
from roadsigns.training.device import DEVICE, mixed_precision
from roadsigns.training.job import Job, Trained
from roadsigns.training.locator import Locator, as_views
from roadsigns.training.loop import fit
from roadsigns.training.network import Flatten, Network, as_planes, on_device, warp
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.scenes import scenery
from roadsigns.training.schedule import Schedule

INPUT_SIZE, READ_SIZE = 48, 32
FRAME_ZOOM = 0.9
TRANSFORMER_GAIN = 0.1  # it learns more steadily when its outputs are scaled down
# Zoom, and shift across and down, of each look that is taken at a sign.
LOOKS = ((1, 0, 0), (0.9, 0.04, 0.04), (1.1, -0.04, 0.04), (0.9, -0.04, -0.04), (1.1, 0.04, -0.04))
LABEL_SMOOTHING = 0.3
REFERENCE_IMAGES = 35_000


@dataclass(frozen=True)
class Profile:
    steps: int
    """Per member, for `REFERENCE_IMAGES` training images."""
    lr: float = 3e-3
    batch_size: int = 192
    width: int = 32
    members: int = 1
    looks: int = 1


PROFILES = {"quick": Profile(540), "default": Profile(2650), "best": Profile(2650, members=5, looks=5)}


class Params(ModelSection):
    profile: Literal["quick", "default", "best"]
    steps: PositiveInt | None
    lr: PositiveFloat | None
    batch_size: PositiveInt | None
    width: PositiveInt | None
    members: PositiveInt | None
    looks: Annotated[int, Field(ge=1, le=len(LOOKS))] | None

    def needs(self) -> Needs:
        return Needs("mirror")

    def settings(self, images: int) -> Profile:
        """The profile, fitted to this many training images, under the settings that were given."""
        profile = PROFILES[self.profile]
        # Small sets need more passes over each image than large ones, but fewer steps in all.
        steps = max(round(profile.steps * (images / REFERENCE_IMAGES) ** 0.6), 200)
        given = {field.name: getattr(self, field.name) for field in fields(Profile)}
        return replace(profile, **{"steps": steps} | {k: v for k, v in given.items() if v is not None})


class Reader(nn.Module):
    """From a framed sign to its embedding."""

    resting_view: Tensor

    def __init__(self, color: str, width: int) -> None:
        super().__init__()
        self.contrast = layers.LogContrast(color)
        channels = self.contrast.channels
        self.register_buffer("resting_view", 0.85 * torch.eye(2, 3))
        self.transformer = nn.Sequential(
            nn.Upsample(16, mode="bilinear"),
            layers.stem(channels, 16),
            layers.convolution(16, 32, padding=1, pool=True),
            layers.dense(32 * 4 * 4, 64),
            layers.zeroed_linear(64, 6),
        )
        self.layers = nn.Sequential(
            layers.stem(channels, width),
            layers.convolution(width, 2 * width),
            layers.convolution(2 * width, 2 * width, pool=True),
            layers.convolution(2 * width, 4 * width),
            layers.convolution(4 * width, 4 * width),
            nn.AvgPool2d(2),
            Flatten(),
            nn.Dropout(0.2),
        )

    def forward(self, framed: Tensor) -> Tensor:
        values = self.contrast(framed)
        views = self.resting_view + TRANSFORMER_GAIN * self.transformer(values).float().view(-1, 2, 3)
        if self.training:  # the transformer would otherwise undo the augmentation
            views = views + distortions.wobble(len(views))
        return self.layers(warp(values, views, READ_SIZE))


class Body(nn.Module):
    looks: Tensor

    def __init__(self, locator: Locator, readers: list[nn.Module], looks: int = 1) -> None:
        super().__init__()
        self.locator = locator
        self.readers = nn.ModuleList(readers)
        maps = [[[FRAME_ZOOM * z, 0, x], [0, FRAME_ZOOM * z, y], [0, 0, 1]] for z, x, y in LOOKS[:looks]]
        self.register_buffer("looks", torch.tensor(maps, device=DEVICE))

    def forward(self, images: Tensor) -> Tensor:
        photos = as_planes(images)
        views = as_views(self.locator(photos))
        with mixed_precision(False):
            framed = [warp(photos, views @ look, READ_SIZE) for look in self.looks]
        return torch.cat([torch.stack([read(one) for one in framed]).mean(0) for read in self.readers], 1)


class Lessons:
    """Endless augmented batches."""

    def __init__(self, job: Job, batch_size: int) -> None:
        data = job.data
        self.batch_size = batch_size
        self.classes = len(data.classes)
        self.mirror = job.augmentation["mirror"]
        self.images = job.images(data.train, min(data.size, INPUT_SIZE))
        self.labels = data.labels[data.train]
        # Halfway, in the exponent, between the data's class shares and equal ones.
        self.ladder = np.cumsum(np.bincount(self.labels)[self.labels] ** -0.5)
        sources = resize_all(data.images, INPUT_SIZE, spread(data.train, 2000))
        self.scenery = on_device(scenery(sources, 2000, np.random.default_rng(job.seed)))

    def signs(self, count: int, rng: np.random.Generator) -> tuple[Tensor, np.ndarray]:
        rows = np.searchsorted(self.ladder, rng.random(count) * self.ladder[-1])
        return self.images.index_select(0, on_device(rows)), self.labels[rows]

    def scenes(self, count: int, rng: np.random.Generator) -> Tensor:
        return self.scenery.index_select(0, on_device(rng.integers(len(self.scenery), size=count)))

    def for_reader(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Framed signs and a few scenes, with target probabilities. A scene's are all equal."""
        scenes = max(1, self.batch_size // 32)
        images, labels = self.signs(max(1, self.batch_size - scenes), rng)
        flipped, labels = draw_flips(labels, self.mirror, rng)
        views = distortions.random_views(len(images) + scenes, degrees=12, zoom=0.12, shear=0.06, shift=0.1)
        views[..., :2] *= FRAME_ZOOM
        views[: len(labels), 0] *= on_device(1 - 2 * flipped.astype(np.float32))[:, None]
        framed = torch.cat(
            [
                warp(
                    as_planes(images), views[:-scenes], READ_SIZE, distortions.bends(len(images), READ_SIZE)
                ),
                warp(as_planes(self.scenes(scenes, rng)), views[-scenes:], READ_SIZE),
            ]
        )
        framed = distortions.relight(distortions.occlude(distortions.blur(framed)))
        targets = torch.full((len(framed), self.classes), 1 / self.classes, device=DEVICE)
        targets[: len(labels)] = functional.one_hot(on_device(labels), self.classes)
        return framed, targets

    def for_locator(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        count = max(2, self.batch_size // 5)
        return as_planes(self.signs(count, rng)[0]), as_planes(self.scenes(count, rng))


def train(job: Job, params: Params) -> list[Trained]:
    profile = params.settings(len(job.data.train))
    lessons = Lessons(job, profile.batch_size)
    locator = Locator(job.color)
    members, histories = [], []
    for number in range(profile.members):
        torch.manual_seed(job.seed * profile.members + number)
        head = nn.Linear(4 * profile.width, lessons.classes)
        member = Network(Body(locator, [Reader(job.color, profile.width)]), head)
        member.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        name = job.name if profile.members == 1 else f"{job.name} member {number + 1}"
        member_job = replace(job, name=name, seed=job.seed * profile.members + number)
        histories.append(_fit_member(member_job, member, lessons, profile, with_locator=number == 0))
        members.append(member)
    return [job.result(_ensemble(locator, members, profile.looks), INPUT_SIZE, histories[0])]


def _fit_member(
    job: Job, member: Network, lessons: Lessons, profile: Profile, with_locator: bool
) -> list[dict[str, float]]:
    assert isinstance(member.body, Body)
    locator, reader = member.body.locator, nn.Sequential(member.body.readers[0], member.head)

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng([job.seed, step])
        with mixed_precision(False):
            framed, targets = lessons.for_reader(rng)
        reading = functional.cross_entropy(reader(framed), targets, label_smoothing=LABEL_SMOOTHING)
        return reading + locator.loss(*lessons.for_locator(rng)) if with_locator else reading

    trained = member if with_locator else reader
    optimizer = Optimizer(trained, profile.lr, layers.normalised_weights(trained), beta2=0.99)
    schedule = Schedule(profile.steps, check_every=min(max(profile.steps // 4, 1), 500))
    return fit(member, job.task(loss, INPUT_SIZE), optimizer, schedule, job.checkpoints)


@torch.no_grad()
def _ensemble(locator: Locator, members: list[Network], looks: int) -> Network:
    """The mean of the members' logits is one linear layer over their joined embeddings."""
    weight = torch.cat([member.head.weight for member in members], 1) / len(members)
    head = nn.Linear(weight.shape[1], len(weight), device=DEVICE)
    head.weight.copy_(weight)
    head.bias.copy_(torch.stack([member.head.bias for member in members]).mean(0))
    return Network(Body(locator, [member.body.get_submodule("readers.0") for member in members], looks), head)
