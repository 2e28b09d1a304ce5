"""The `signnet` section of `params.yaml`, its profiles, and how they follow the data."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from roadsigns.core.dataset import MANY_CLASSES, TRAIN, Dataset
from roadsigns.core.params import ModelSection, Needs
from roadsigns.models.signnet.network import LARGE_SIZE, SMALL_SIZE, TEST_TIME_CROPS
from roadsigns.models.signnet.pretrained import WIDTH
from roadsigns.training.optimizer import SHORT_RUN_MUON, USUAL_MUON, Muon

REFERENCE_IMAGES = 35_000
_STEPS_POWER = 0.6  # small sets need more passes over each image than large ones, but fewer steps in all
_FEWEST_STEPS = 100
_RENDERED_WORTH = 2 / 3  # of a photo, in setting the steps
_MOST_IMAGES_PRETRAINED = 10_000  # with more, a long run does as well from scratch
_PRETRAINED_STEPS = 0.5  # as a share of those from scratch
_PRETRAINED_RATE = 3e-3
_RATE_POWER = 0.35  # the fewer the images, the more of the pretrained weights should stay
_LOCATOR_STEPS = (0.4, 0.1)  # as a share of the reader's: from scratch, and pretrained
_LIGHT_PRETRAINED_LOCATOR_RATE = 1 / 3  # of the reader's, whose last layers start from scratch


@dataclass(frozen=True)
class Profile:
    steps: int
    """Per member, for `REFERENCE_IMAGES` training images."""
    lr: float = 1.5e-3
    """From scratch."""
    batch_size: int = 192
    width: int = WIDTH
    size: int = SMALL_SIZE
    """Of the framed sign."""
    pretrained: bool = False
    light: bool = False
    """A smaller reader, with settings for a short run. It learns less in a long one, or from few photos."""
    members: int = 1
    looks: int = 1
    """How many of `TEST_TIME_CROPS` are averaged."""

    @property
    def locator_steps(self) -> int:
        return max(round(self.steps * _LOCATOR_STEPS[self.pretrained]), 1)

    @property
    def locator_lr(self) -> float:
        return self.lr * (_LIGHT_PRETRAINED_LOCATOR_RATE if self.light and self.pretrained else 1)

    @property
    def label_smoothing(self) -> float:
        return 0.5 if self.light else 0.3

    @property
    def muon(self) -> Muon:
        return SHORT_RUN_MUON if self.light or self.pretrained else USUAL_MUON


PROFILES = {
    "quick": Profile(540, lr=3e-3, light=True),
    "default": Profile(2500),
    "best": Profile(2500, members=5, looks=5),
}


class Params(ModelSection):
    profile: Literal["quick", "default", "best"]
    steps: PositiveInt | None
    lr: PositiveFloat | None
    batch_size: PositiveInt | None
    width: PositiveInt | None
    size: Literal[32, 48] | None = None
    pretrained: bool | None = None
    members: PositiveInt | None
    looks: Annotated[int, Field(ge=1, le=len(TEST_TIME_CROPS))] | None

    @model_validator(mode="after")
    def _pretrained_fits(self) -> Self:
        if self.pretrained and self.width not in (None, WIDTH):
            raise ValueError(f"`pretrained` needs a `width` of {WIDTH}")
        return self

    def needs(self) -> Needs:
        return Needs(augment=("flip",))

    def settings(self, data: Dataset) -> Profile:
        """The profile, fitted to the data, under the settings that were given."""
        given: dict[str, Any] = {field.name: getattr(self, field.name, None) for field in fields(Profile)}
        given = {key: value for key, value in given.items() if value is not None}
        profile = PROFILES[self.profile]
        photos = int(np.sum(data.rows["part"][: data.photos] == TRAIN))  # the same in a refit
        images = max(photos, min(_RENDERED_WORTH * len(data.rendered), REFERENCE_IMAGES))
        crowding = max(len(data.classes) / MANY_CLASSES, 1)
        steps = profile.steps * (crowding * images / REFERENCE_IMAGES) ** _STEPS_POWER
        is_small, has_weights = images <= _MOST_IMAGES_PRETRAINED, given.get("width", profile.width) == WIDTH
        pretrained = given.get("pretrained", has_weights and (is_small or profile.light))
        steps *= _PRETRAINED_STEPS if pretrained else 1
        pretrained_rate = _PRETRAINED_RATE * min(images / _MOST_IMAGES_PRETRAINED, 1) ** _RATE_POWER
        fitted = replace(
            profile,
            steps=max(round(steps), _FEWEST_STEPS),
            lr=pretrained_rate if pretrained else profile.lr,
            size=LARGE_SIZE if crowding > 1 and data.size > LARGE_SIZE else SMALL_SIZE,
            pretrained=pretrained,
            light=profile.light and not (pretrained and is_small),
        )
        return replace(fitted, **given)
