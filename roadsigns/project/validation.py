"""Checking every section of `params.yaml` before any work."""

import re
from pathlib import Path

from roadsigns.augment import params as augment
from roadsigns.core.errors import UserError
from roadsigns.core.params import Needs, ParamsFile, Precision, Seed
from roadsigns.core.plugins import hidden_plugins, load_plugin, plugin_names
from roadsigns.evaluate import params as check
from roadsigns.export import params as export
from roadsigns.features import reduce
from roadsigns.finder import params as finder
from roadsigns.ingest import params as data
from roadsigns.render import params as render
from roadsigns.split import sides

_SECTIONS = {
    "seed": Seed,
    "precision": Precision,
    "data": data.Params,
    "split": sides.Params,
    "render": render.Params,
    "augment": augment.Params,
    "reduce": reduce.Params,
    "refit": bool,
    "export": export.Params,
    "finder": finder.Params,
    "check": check.Params,
}


def check_params(params: ParamsFile) -> dict[str, Needs]:
    """Return what each chosen model needs."""
    for key, schema in _SECTIONS.items():
        params.get(key, schema)
    params.colors()
    models = {model: load_plugin("models", model) for model in params.models()}
    known = [*_SECTIONS, "colors", "models", "extract", *plugin_names("models")]
    unknown = [key for key in params.values if key not in known and not _is_named_in_pipeline(key)]
    if unknown:
        raise UserError(
            f"params.yaml: `{unknown[0]}` is unknown: remove it, or use one of {', '.join(known)}."
        )
    features = params.get("extract", dict)
    hidden = [f"models/{name}.py" for name in hidden_plugins("models") & models.keys()]
    hidden += [f"features/{name}.py" for name in hidden_plugins("features") & features.keys()]
    if hidden:
        raise UserError(f"{hidden[0]} has the name of one that comes with roadsigns. Rename it.")
    for feature in features:
        params.get(f"extract.{feature}", load_plugin("features", feature).Params)
    needs = {name: params.get(name, model.Params).needs() for name, model in models.items()}
    for name in needs:
        missing = [feature for feature in needs[name].features if feature not in features]
        if missing:
            raise UserError(
                f"params.yaml: `{name}` asks for the feature {missing[0]!r}. "
                f"Choose from those under `extract`: {', '.join(features)}."
            )
    return needs


def _is_named_in_pipeline(key: str) -> bool:
    """A user's own stage may have a section too."""
    text = "".join(path.read_text("utf-8") for path in Path().glob("dvc.yaml"))
    return bool(re.search(rf"(?m)(^ *- |[\[{{]|, ){re.escape(str(key))}([.,\]}}]| *$)", text))
