"""Note what each stage depends on, once all params are checked."""

from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.project.plan import write_plan
from roadsigns.project.tracked_data import sync_with_cache

if __name__ == "__main__":
    with reported():
        params = ParamsFile()
        sync_with_cache(params)
        write_plan(params)
