"""Raw files to arrays and a manifest."""

from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import INGEST, SCENES
from roadsigns.core.progress import say
from roadsigns.core.stage import run_stage
from roadsigns.ingest.params import Params
from roadsigns.ingest.source import data_digests
from roadsigns.ingest.store import describe, ingest


def main(params: ParamsFile) -> None:
    SCENES.mkdir(parents=True, exist_ok=True)
    scenes = SCENES if params.get("finder.train", bool) else None
    info = ingest(params.get("data", Params), INGEST, scenes=scenes)
    say(describe(info))


if __name__ == "__main__":
    run_stage(main, data_digests)
