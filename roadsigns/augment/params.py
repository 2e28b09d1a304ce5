"""The `augment` section of `params.yaml`. A model names the keys that it reads in its `Needs`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from roadsigns.core.params import Probability, Section

Degrees = Annotated[float, Field(ge=0, le=180)]


class Params(Section):
    flip: Literal["label-aware", "blind", "none"]
    rotation: Degrees
    brightness: Probability
    copies: PositiveInt
    max_copies: PositiveInt
    copy_zoom: Probability
    copy_shift: Probability
    balance_rotation: Degrees
    balance_shift: Probability
    balance_shear: NonNegativeFloat
