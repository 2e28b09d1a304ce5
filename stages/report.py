"""One page with everything, and a few lines that end the run."""

from roadsigns.core.dataset import Dataset, read_manifest
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import (
    DETECT,
    EXPORT,
    EXPORTED_MODEL,
    FINDER_MODEL,
    LEADERBOARD,
    MODELS,
    PLOTS,
    SPLIT,
)
from roadsigns.core.progress import say
from roadsigns.core.stage import run_stage
from roadsigns.core.store import read_csv, read_json
from roadsigns.evaluate.detection import describe_detection
from roadsigns.evaluate.leaderboard import ranked_runs
from roadsigns.evaluate.runs import Run
from roadsigns.export.card import summary
from roadsigns.report import render


def main(_: ParamsFile) -> None:
    data, card = Dataset.load(), read_json(EXPORT / "card.json")
    detection = read_json(DETECT / "test.json")
    page = render(
        [Run(MODELS / name, data) for name in ranked_runs()],
        [*sorted((PLOTS / "figures").glob("*.png")), *sorted(DETECT.glob("*.png"))],
        paths=[row["path"] for row in read_manifest()],
        variants=list(read_csv(LEADERBOARD)),
        findings=read_json(SPLIT / "findings.json"),
        card=card,
        detection=detection,
        robustness=list(read_csv(PLOTS / "robustness.csv")),
    )
    (PLOTS / "report.html").write_text(page, encoding="utf-8", newline="\n")
    say(f"\n{summary(card)}")
    if detection:
        say(f"With the finder: {describe_detection(detection)}\nFinder: {FINDER_MODEL}")
    say(f"Model:  {EXPORTED_MODEL}\nReport: {PLOTS / 'report.html'}\n")


if __name__ == "__main__":
    run_stage(main)
