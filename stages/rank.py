"""The leaderboard, which tells the later stages which models there are and which one ships."""

import shutil

from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import BEST, LEADERBOARD, MODELS
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_csv
from roadsigns.evaluate.leaderboard import forget_other_models, leaderboard, ranked_runs


def main(params: ParamsFile) -> None:
    forget_other_models(params.runs())
    write_csv(LEADERBOARD, leaderboard([MODELS / run for run in params.runs()]))
    # A copy, so that a change to any other model leaves `refit` and `export` alone.
    shutil.copytree(MODELS / ranked_runs()[0], BEST, copy_function=shutil.copyfile, dirs_exist_ok=True)


if __name__ == "__main__":
    run_stage(main)
