"""Training, validation and test images, with each physical sign on one side."""

from roadsigns.core.dataset import INGEST, SPLIT
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.progress import say
from roadsigns.core.store import write_array, write_json
from roadsigns.splitting.findings import examine
from roadsigns.splitting.split import Params, describe, split


def main() -> None:
    params = ParamsFile()
    found = examine(INGEST)
    rows = split(found, params.get("split", Params), params.get("data.seed", Seed))
    write_array(SPLIT / "rows.npy", [rows])
    write_json(SPLIT / "findings.json", found.summary())
    say(describe(rows, found.classes))


if __name__ == "__main__":
    with reported():
        main()
