"""The leaderboard, which tells the later stages which models there are and which one ships."""

from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import LEADERBOARD, MODELS
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_csv
from roadsigns.evaluate.leaderboard import forget_other_models, leaderboard


def main(params: ParamsFile) -> None:
    forget_other_models(params.runs())
    write_csv(LEADERBOARD, leaderboard([MODELS / run for run in params.runs()]))


if __name__ == "__main__":
    run_stage(main)
