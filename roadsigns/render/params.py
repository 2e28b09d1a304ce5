"""The `render` section of `params.yaml`."""

from pydantic import PositiveInt

from roadsigns.core.params import Section


class Params(Section):
    per_class: PositiveInt
    max_images: PositiveInt
