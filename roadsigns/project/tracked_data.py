"""A source that `dvc add` tracks. It is no stage's dep, so this does what DVC would do for one."""

from pathlib import Path

from roadsigns.core.params import ParamsFile
from roadsigns.core.stage import plan_file
from roadsigns.core.store import read_json
from roadsigns.ingest.source import dvc_file, source_digest, sources
from roadsigns.project.commands import dvc


def sync_with_cache(params: ParamsFile) -> None:
    """Check it out if it is missing. Cache its changes, or applying an experiment would delete them."""
    planned = plan_file("ingest")
    for key, source in sources(params).items():
        tracker = dvc_file(Path(source))
        if tracker and not Path(source).exists():
            dvc("checkout", tracker)
        elif tracker and not (
            planned.exists() and read_json(planned)["data"].get(key) == source_digest(source, key)
        ):
            dvc("commit", "--force", tracker)
