"""The `signnet` section of `params.yaml`, and its profiles."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from roadsigns.core.params import ModelSection, Needs
from roadsigns.models.signnet.network import TEST_TIME_CROPS

REFERENCE_IMAGES = 35_000
_STEPS_POWER = 0.6  # small sets need more passes over each image than large ones, but fewer steps in all
_FEWEST_STEPS = 200


@dataclass(frozen=True)
class Profile:
    steps: int
    """Per member, for `REFERENCE_IMAGES` training images."""
    lr: float = 3e-3
    batch_size: int = 192
    width: int = 32
    members: int = 1
    looks: int = 1
    """How many of `TEST_TIME_CROPS` are averaged."""


PROFILES = {"quick": Profile(540), "default": Profile(2650), "best": Profile(2650, members=5, looks=5)}


class Params(ModelSection):
    profile: Literal["quick", "default", "best"]
    steps: PositiveInt | None
    lr: PositiveFloat | None
    batch_size: PositiveInt | None
    width: PositiveInt | None
    members: PositiveInt | None
    looks: Annotated[int, Field(ge=1, le=len(TEST_TIME_CROPS))] | None

    def needs(self) -> Needs:
        return Needs(augment=("flip",))

    def settings(self, images: int) -> Profile:
        """The profile, fitted to this many training images, under the settings that were given."""
        profile = PROFILES[self.profile]
        steps = max(round(profile.steps * (images / REFERENCE_IMAGES) ** _STEPS_POWER), _FEWEST_STEPS)
        given = {field.name: getattr(self, field.name) for field in fields(Profile)}
        return replace(profile, **{"steps": steps} | {k: v for k, v in given.items() if v is not None})
