"""The `data` section of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from roadsigns.core.params import Auto, Section, Seed

Layout = Literal["auto", "folders", "table", "coco", "labelme", "cvat", "voc", "yolo", "pickles"]
Source = Annotated[str | None, AfterValidator(lambda text: None if text in ("", "none", "None") else text)]


class Columns(Section):
    """A table's own name for each column. Null finds it by its usual names, and `none` ignores it."""

    path: str | None = None
    label: str | None = None
    split: str | None = None
    group: str | None = None
    x1: str | None = None
    y1: str | None = None
    x2: str | None = None
    y2: str | None = None
    x: str | None = None
    y: str | None = None
    cx: str | None = None
    cy: str | None = None
    width: str | None = None
    height: str | None = None
    xyxy: str | None = None
    xywh: str | None = None


class Params(Section):
    source: Source
    size: Annotated[int, Field(ge=16, le=512)] | Auto
    seed: Seed
    drawings: Source = None
    layout: Layout = "auto"
    columns: Columns = Columns()
    mirror: list[tuple[str, str]] = Field(default_factory=list)
    skip_unreadable: bool = False
