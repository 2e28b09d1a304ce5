"""The finder and the exported model together, scored on whole photos."""

from roadsigns.core.dataset import TEST, VAL
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import (
    DETECT,
    DETECTIONS,
    EXPORTED_MODEL,
    FINDER_METRICS,
    FINDER_MODEL,
    VALIDATED_MODEL,
)
from roadsigns.core.scenes import Scene, scenes_by_part
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_csv, write_json


def main(params: ParamsFile) -> None:
    if FINDER_MODEL.exists():
        score(scenes_by_part(), params.get("check.split", str))
    else:
        write_json(DETECT / "test.json", {})
        write_json(FINDER_METRICS, {})
        DETECTIONS.write_text("path,outcome,confidence\n", newline="\n")


def score(scenes: dict[int, list[Scene]], judged: str) -> None:
    # Here, so that data without boxes does not wait for them.
    from roadsigns.core.drawing import save
    from roadsigns.evaluate.detection import Tally, summary
    from roadsigns.evaluate.detection_figures import detection_figures
    from roadsigns.evaluate.matching import judged_rows
    from roadsigns.predict.detector import Detector

    rows = {
        "val": judged_rows(Detector(VALIDATED_MODEL, FINDER_MODEL), scenes[VAL]),
        "test": judged_rows(Detector(EXPORTED_MODEL, FINDER_MODEL), scenes[TEST]),
    }
    scores = {
        f"{part}_{name}": value for part in rows for name, value in Tally.of(rows[part]).scores().items()
    }
    write_json(FINDER_METRICS, scores)
    write_csv(DETECTIONS, rows[judged])
    write_json(DETECT / "test.json", summary(rows["test"]))
    for name, figure in detection_figures(rows["test"], scenes[TEST]).items():
        save(figure, DETECT / f"{name}.png")


if __name__ == "__main__":
    run_stage(main)
