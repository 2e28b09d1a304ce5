"""A source that `dvc add` tracks. It is no stage's dep, so this does what DVC would do for one."""

from pathlib import Path

from roadsigns.core.stage import plan_file
from roadsigns.core.store import read_json
from roadsigns.ingest.source import BUILT_IN, dvc_file, source_digest
from roadsigns.project.commands import dvc


def sync_with_cache(source: str) -> None:
    """Check it out if it is missing. Cache its changes, or applying an experiment would delete them."""
    tracker = None if source in BUILT_IN else dvc_file(Path(source))
    if tracker and not Path(source).exists():
        dvc("checkout", tracker)
    elif tracker:
        planned = plan_file("ingest")
        if not planned.exists() or read_json(planned)["data"] != source_digest(source):
            dvc("commit", "--force", tracker)
