"""Raw files to arrays and a manifest."""

from roadsigns.core.dataset import INGEST
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.sources.ingest import Params, describe, ingest


def main() -> None:
    say(describe(ingest(ParamsFile().get("data", Params), INGEST)))


if __name__ == "__main__":
    with reported():
        main()
