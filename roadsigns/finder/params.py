"""The `finder` section of `params.yaml`."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from roadsigns.core.params import Fraction, Section

_STEPS, _AT_SIGNS = 1200, 800
_STEPS_POWER = 0.35  # pasted signs are most of what there is to learn, however many real ones there are
_FEWEST_STEPS = 500


class Params(Section):
    train: bool
    steps: PositiveInt | None
    lr: PositiveFloat
    batch_size: PositiveInt
    pasted: NonNegativeFloat
    threshold: Fraction

    def steps_for(self, signs: int) -> int:
        return self.steps or max(round(_STEPS * (signs / _AT_SIGNS) ** _STEPS_POWER), _FEWEST_STEPS)
