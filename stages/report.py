"""One page with everything."""

from roadsigns.core.dataset import EXPORT, MODELS, PLOTS, SPLIT, Dataset, read_paths
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import read_csv, read_json
from roadsigns.evaluation.runs import Run
from roadsigns.report import render


def main() -> None:
    data = Dataset.load()
    page = render(
        [Run(MODELS / name, data) for name in ParamsFile().runs()],
        PLOTS / "figures",
        paths=read_paths(),
        findings=read_json(SPLIT / "findings.json"),
        card=read_json(EXPORT / "card.json"),
        robustness=list(read_csv(PLOTS / "robustness.csv")),
    )
    (PLOTS / "report.html").write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    with reported():
        main()
