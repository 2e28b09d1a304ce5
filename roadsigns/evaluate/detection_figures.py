"""Pictures of the signs that a detector missed, and of its false alarms."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from roadsigns.core.boxes import centres, sides
from roadsigns.core.drawing import ORANGE, panels, shortened, show
from roadsigns.core.images import resize
from roadsigns.core.scenes import Scene
from roadsigns.evaluate.detection import FALSE_ALARM, HIT, MISS, Row

_MOST_SHOWN, _COLUMNS = 24, 6
_SURROUNDINGS, _PIXELS = 2.5, 128  # a picture's side, in sides of the box and in pixels


def detection_figures(rows: Sequence[Row], scenes: Sequence[Scene]) -> dict[str, Figure]:
    """Both are about accepted answers, as precision and recall are."""
    lost = [row for row in rows if row["outcome"] == MISS]
    lost += [row for row in rows if row["outcome"] == HIT and not row["accepted"]]
    alarms = [row for row in rows if row["outcome"] == FALSE_ALARM and row["accepted"]]
    kinds = {"misses": lost, "false-alarms": sorted(alarms, key=lambda row: -row["confidence"])}
    by_path = {scene.path: scene for scene in scenes}
    return {name: _figure(chosen[:_MOST_SHOWN], by_path) for name, chosen in kinds.items() if chosen}


def _figure(rows: list[Row], scenes: dict[str, Scene]) -> Figure:
    figure, axes = panels(len(rows), _COLUMNS, 1.7, 2.1)
    for axis, row in zip(axes, rows, strict=True):
        box = np.array(row["box"].split(), float)
        side = _SURROUNDINGS * max(sides(box).max(), 1)
        left, top = start = centres(box) - side / 2
        view = scenes[row["path"]].photo().crop((left, top, left + side, top + side))
        why = {MISS: "no right answer", HIT: "not accepted", FALSE_ALARM: f"at {row['confidence']:.2f}"}
        lines = shortened(row["class"], 22), why[row["outcome"]], shortened(row["path"], 22)
        show(axis, np.asarray(resize(view, _PIXELS)), "\n".join(lines))
        axis.title.set_fontsize(8)
        (x, y), (width, height) = (box[:2] - start) * _PIXELS / side, sides(box) * _PIXELS / side
        axis.add_patch(Rectangle((x, y), width, height, fill=False, color=ORANGE))
    return figure
