"""One feature type of every image and then of the augmented copies, if a chosen model needs it."""

import sys

from roadsigns.core.dataset import AUGMENT, EXTRACT, INGEST, PLAN
from roadsigns.core.errors import reported
from roadsigns.core.kernels import compute_feature
from roadsigns.core.params import ParamsFile
from roadsigns.core.plugins import load_plugin
from roadsigns.core.progress import say, track
from roadsigns.core.store import chunks, read_array, read_json, write_array, write_json


def main(name: str, color: str) -> None:
    out = EXTRACT / color / name
    if not read_json(PLAN / "extract" / f"{name}.json"):
        write_json(out / "about.json", None)
        say(f"No chosen model needs {name}: nothing is extracted.")
        return
    feature = load_plugin("features", name)
    settings = ParamsFile().get(f"extract.{name}", feature.Params).model_dump()
    sources = [read_array(folder / "images.npy") for folder in (INGEST, AUGMENT / "jittered")]
    batches = [images[part] for images in sources for part in chunks(len(images), images[0].nbytes)]
    values = (compute_feature(name, settings, color, batch) for batch in batches)
    write_array(out / "values.npy", track(values, f"{name}-{color}, batch", len(batches)))
    write_json(out / "about.json", {"letter": feature.LETTER, "settings": settings})


if __name__ == "__main__":
    with reported():
        main(*sys.argv[1:])
