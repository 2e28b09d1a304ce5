"""Raw files to arrays and a manifest."""

from roadsigns.core.dataset import INGEST
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.sources.ingest import Params, describe, ingest, refuse_linked_folders


def main() -> None:
    params = ParamsFile().get("data", Params)
    refuse_linked_folders(params.source)
    say(describe(ingest(params, INGEST)))


if __name__ == "__main__":
    with reported():
        main()
