"""Note what each stage depends on, once all params are checked."""

from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.project.plan import write_plan

if __name__ == "__main__":
    with reported():
        write_plan(ParamsFile())
