"""Training, validation and test images, with each physical sign on one side."""

from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.paths import INGEST, SPLIT, SPLIT_RECORD
from roadsigns.core.stage import run_stage
from roadsigns.core.store import parse_csv, read_csv, write_csv
from roadsigns.project.commands import committed
from roadsigns.split.sides import Params
from roadsigns.split.store import split_images


def main(params: ParamsFile) -> None:
    # The committed record goes first, so that an experiment on other data cannot make it forget.
    earlier = [list(parse_csv((committed(SPLIT_RECORD) or "").splitlines(keepends=True)))]
    if SPLIT_RECORD.exists():
        earlier.append(list(read_csv(SPLIT_RECORD)))
    record = split_images(INGEST, params.get("split", Params), params.get("data.seed", Seed), SPLIT, earlier)
    write_csv(SPLIT_RECORD, record)


if __name__ == "__main__":
    run_stage(main)
