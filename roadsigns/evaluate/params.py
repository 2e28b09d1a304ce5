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

    def slack(self, before: float) -> float:
        """The drop from this score that is allowed beyond the noise of the sample."""
        return self.tolerance + self.seed_spread * (1 - before)

    def below_floor(self, name: str, metric: str, value: float) -> list[str]:
        floor = self.floors.get(name, 0)
        return [f"{metric} is {value:.2%}, below its floor of {floor:.2%}"] if value < floor else []
