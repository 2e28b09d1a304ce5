"""Signs rendered from the catalogue's drawings, and invented ones."""

from pathlib import Path

from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.progress import say
from roadsigns.core.stage import run_stage
from roadsigns.render.params import Params
from roadsigns.render.store import render


def main(params: ParamsFile) -> None:
    seeds = params.get("seed", Seed), params.get("data.seed", Seed)
    described = render(Path(), params.get("render", Params), *seeds)
    say(described)


if __name__ == "__main__":
    run_stage(main)
