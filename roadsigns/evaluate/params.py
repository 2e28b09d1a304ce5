"""The `check` section of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from roadsigns.core.params import Fraction, Section

Share = Annotated[float, Field(ge=0, le=1)]


class Params(Section):
    split: Literal["val", "test"]
    tolerance: Share
    seed_spread: NonNegativeFloat
    z: NonNegativeFloat
    export_z: NonNegativeFloat
    accepted_drop: Share
    probability_drop: Fraction
    class_drop: Fraction
    floors: dict[str, Share]
