"""The `export` section of `params.yaml`, apart, so that checking it loads no heavy library."""

from roadsigns.core.params import Fraction, Section


class Params(Section):
    accept_share: Fraction
