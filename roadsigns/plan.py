"""Checks that come before any work."""

from roadsigns import augment, reduce
from roadsigns.core.errors import UserError
from roadsigns.core.params import Needs, ParamsFile, Seed
from roadsigns.core.plugins import load_plugin, plugin_names
from roadsigns.review import params as check
from roadsigns.shipping import params as export
from roadsigns.sources import ingest
from roadsigns.splitting import split

_SECTIONS = {
    "seed": Seed,
    "data": ingest.Params,
    "split": split.Params,
    "augment": augment.Params,
    "reduce": reduce.Params,
    "export": export.Params,
    "check": check.Params,
}


def check_params(params: ParamsFile) -> dict[str, Needs]:
    """Check every section, and return what each chosen model needs."""
    for key, schema in _SECTIONS.items():
        params.get(key, schema)
    known = [*_SECTIONS, "colors", "models", "extract", *plugin_names("models")]
    for key in params.values:
        if key not in known:
            raise UserError(f"params.yaml: `{key}` is unknown: remove it, or use one of {', '.join(known)}.")
    params.colors()
    features = params.get("extract", dict)
    for feature in features:
        params.get(f"extract.{feature}", load_plugin("features", feature).Params)
    needs = {}
    for model in dict.fromkeys(
        [*params.models(), *(key for key in params.values if key in plugin_names("models"))]
    ):
        needs[model] = params.get(model, load_plugin("models", model).Params).needs()
        for feature in set(needs[model].features) - set(features):
            raise UserError(
                f"params.yaml: `{model}` asks for the feature {feature!r}. "
                f"Choose from those under `extract`: {', '.join(features)}."
            )
    return {model: needs[model] for model in params.models()}
