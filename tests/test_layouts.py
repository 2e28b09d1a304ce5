"""What labelling tools write. Every case is the same three signs, each at one place in a photo of noise."""

import json

import numpy as np
import pytest
from PIL import Image

from roadsigns.core.errors import UserError
from roadsigns.ingest.boxes import boxes_of
from tests.conftest import run, save
from tests.test_sources import Ingested, write

PHOTOS = {"monday/a.png": "stop", "monday/b.png": "yield", "tuesday/c.png": "yield"}
BOX, SIZE = (100, 50, 140, 90), (160, 120)
PIXELS = np.random.default_rng(0).integers(256, size=(3, 120, 160, 3), dtype=np.uint8)
IDS = {"stop": 0, "yield": 1}


def table(header, row, name="labels.csv"):
    return {
        name: "\n".join(
            [*filter(None, [header]), *(row.format(*item, IDS[item[1]]) for item in PHOTOS.items())]
        )
    }


def beside(suffix, text):
    return {path[:-4] + suffix: text(path, label) for path, label in PHOTOS.items()}


def yolo(numbers, settings=""):
    return beside(".txt", lambda _, label: f"{IDS[label]} {numbers}") | {
        "data.yaml": f"names: [stop, yield]\n{settings}"
    }


def labelme(kind, points):
    shape = {"shape_type": kind, "points": points}
    return beside(
        ".json",
        lambda path, label: json.dumps({"imagePath": path[-5:], "shapes": [shape | {"label": label}]}),
    )


def coco(**shape):
    content = {
        "images": [{"id": path, "file_name": path, "width": 160, "height": 120} for path in PHOTOS],
        "categories": [{"id": number + 7, "name": name} for name, number in IDS.items()],
        "annotations": [
            {"image_id": path, "category_id": IDS[label] + 7} | shape for path, label in PHOTOS.items()
        ],
    }
    return {"annotations/all.json": json.dumps(content)}


def cvat(shape):
    images = "".join(
        f'<image name="{path}" width="160" height="120">{shape.format(label)}</image>'
        for path, label in PHOTOS.items()
    )
    return {"annotations.xml": f"<annotations>{images}</annotations>"}


def voc(label, corners=(101, 51, 140, 90), size=SIZE, extra=""):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    stated = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return (
        f"<annotation>{stated}<object><name>{label}</name><bndbox>{box}</bndbox></object>{extra}</annotation>"
    )


CENTRE = f"0.75 {70 / 120} 0.25 {40 / 120}"
DIFFICULT = "<object><name>x</name><difficult>1</difficult></object>"
BOXED = {
    "coco": coco(bbox=[100, 50, 40, 40]),
    "coco outline": coco(segmentation=[[100, 70, 120, 50, 140, 70, 120, 90]]),
    "labelme": labelme("rectangle", [[140, 90], [100, 50]]),
    "labelme circle": labelme("circle", [[120, 70], [132, 86]]),
    "cvat": cvat('<box label="{}" xtl="100" ytl="50" xbr="140" ybr="90"/>'),
    "cvat polygon": cvat('<polygon label="{}" points="100,70;120,50;140,90"/>'),
    "voc": beside(".xml", lambda _, label: voc(label, extra=DIFFICULT)),
    "gtsdb": table("", "{0};100;50;139;89;{2}", "gt.txt") | {"names.csv": "id,name\n0,stop\n1,yield"},
    "jsonl": table(
        "", '{{"file_name": "{}", "label": "{}", "x1": 100, "y1": 50, "x2": 140, "y2": 90}}', "metadata.jsonl"
    ),
    "corner and size": table("path,label,left,top,width,height", "{},{},100,50,40,40"),
    "yolo confidence": yolo(f"{CENTRE} 0.87"),
    "yolo pose": yolo(f"{CENTRE} 0.7 0.5 2 0.8 0.6 1"),
    "yolo flat pose": yolo(f"{CENTRE} 0.7 0.5 0.8 0.6"),
    "yolo stated pose": yolo(f"{CENTRE} 0.1 0.1 0.9 0.9", "kpt_shape: [2, 2]"),
    "yolo outline": yolo(f"0.625 0.5 0.75 {50 / 120} 0.875 0.5 0.75 0.75"),
}


def write_photos(folder, texts):
    for path, pixels in zip(PHOTOS, PIXELS, strict=True):
        save(pixels, folder / path)
    for name, text in texts.items():
        write(folder / name, text)
    return folder


@pytest.fixture
def make(tmp_path):
    return lambda texts: write_photos(tmp_path / "signs", texts)


def assert_cut_right(found):
    assert [label for _, label in found.labels] == list(PHOTOS.values())
    assert np.array_equal(found.images, PIXELS[:, 46:94, 96:144])


@pytest.mark.parametrize("name", BOXED)
def test_every_layout_cuts_the_same_signs_and_gives_predict_the_same_boxes(make, name):
    source = make(BOXED[name])
    assert_cut_right(Ingested(source, size=48))
    photo = str(source / "monday/b.png")
    assert boxes_of([photo], source, {}) == {photo: [BOX]}


def test_predict_prints_the_boxes_of_a_coco_file(make):
    source = make(BOXED["coco"])
    done = run(
        "roadsigns", "predict", source / "tuesday", "--boxes", source / "annotations/all.json", "--format=csv"
    )
    header, row = done.stdout.splitlines()
    assert header.endswith("accepted,x1,y1,x2,y2") and row.endswith(",100,50,140,90")


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("x_from,y_from,width,height", "100,50,40,40", {"x": "x_from", "y": "y_from"}),
        ("x0,y0,x1,y1", "100,50,140,90", {"x1": "x0", "y1": "y0", "x2": "x1", "y2": "y1"}),
        ("width,height,x,y,w,h", "160,120,100,50,40,40", {"width": "w", "height": "h"}),
        (
            "sign_x,sign_y,sign_width,sign_height",
            "100,50,40,40",
            {k: f"sign_{k}" for k in ("x", "y", "width", "height")},
        ),
        ("bbox", '"[100, 50, 40, 40]"', {"xywh": "bbox"}),
        ("where", "100 50 140 90", {"xyxy": "where"}),
        ("左,上,右,下", "100,50,140,90", {"x1": "左", "y1": "上", "x2": "右", "y2": "下"}),
    ],
)
def test_unknown_box_columns_stop_the_run_until_they_are_named(make, header, cells, columns):
    source = make(table(f"path,label,{header}", "{},{}," + cells))
    with pytest.raises(
        UserError, match=f"labels.csv has columns that look like a box .{header.split(',')[0]}="
    ):
        Ingested(source)
    assert_cut_right(Ingested(source, size=48, columns=columns))
    assert Ingested(source, columns={"x1": "none"}).rows[0]["width"] == "160"


UNREAD = {
    "unknown json": {"truth.json": json.dumps({path: {"sign": label} for path, label in PHOTOS.items()})},
    "json beside each": beside(".json", lambda _, label: json.dumps({"sign": label})),
    "cut-off coco": {"all.json": coco()["annotations/all.json"][:-9]},
    "unknown xml": {
        "truth.xml": "<set>" + "".join(f"<i f='{p}'>{n}</i>" for p, n in PHOTOS.items()) + "</set>"
    },
    "no header": table("", "{} {}", "list.txt"),
    "other columns": table("filepaths,labels", "{},{}"),
    "no label column": table("image,choice", "{},{}"),
    "names without endings": {"truth.csv": "photo,kind\na,stop\nb,yield\nc,yield"},
    "other ending": table("", "0\t{1}\t{0}", "train.lst"),
    "archive": {"more.rar": "Rar!"},
    "workbook": {"labels.xlsx": "PK"},
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_file_that_was_not_read_stops_the_run_unless_it_is_ignored(make, name):
    source = make(UNREAD[name])
    with pytest.raises(UserError, match=min(UNREAD[name])) as stop:
        Ingested(source)
    assert "layout=folders" not in str(stop.value) and "remove" not in str(stop.value).lower()
    found = Ingested(source, layout="folders")
    assert found.info["classes"] == ["monday", "tuesday"]
    assert found.info["skipped"] == {"files that data.layout=folders ignores": sorted(UNREAD[name])}


@pytest.mark.parametrize(
    ("texts", "columns"),
    [
        (table("filepaths;Größe;labels", "{};1;{}"), {"path": "filepaths", "label": "Labels"}),
        (
            {
                "labels.csv": "image,choice\n"
                + "\n".join(f"/data/upload/1/0a1b2c3d-{path[-5:]},{label}" for path, label in PHOTOS.items())
            },
            {"label": "choice"},
        ),
        ({"_classes.csv": "filename, stop, yield\na.png, 1, 0\nb.png, 0, 1\nc.png, 0, 1"}, {}),
        ({"train.csv": "id,label\na,stop\nb,yield\nc,yield"}, {}),
        ({"x.json": json.dumps([{"image": path, "label": label} for path, label in PHOTOS.items()])}, {}),
        (cvat('<tag label="{}"/>'), {}),
    ],
)
def test_whole_images_get_their_labels(make, texts, columns):
    assert [label for _, label in Ingested(make(texts), columns=columns).labels] == list(PHOTOS.values())


@pytest.mark.parametrize(
    ("texts", "columns", "message"),
    [
        (table("path,label,x1,y1,x2", "{},{},1,1,50"), {}, "labels.csv .* no column for y2"),
        (table("path,label", "{},{}"), {"group": "clip"}, "'clip' as the group column.* has path, label"),
        ({"_classes.csv": "file,stop,yield\na.png,1,0\nb.png,0,1\nc.png,1,1"}, {}, "line 4: c.png is both"),
        (yolo(CENTRE) | {"old.yaml": "names: [yield, stop]"}, {}, "data.yaml and old.yaml name the classes"),
        (coco(bbox=[0.5, 0.5, 0.2, 0.2]), {}, "in fractions"),
        (table("path,label,a,b", '{},{},"(100, 50)","(140, 90)"'), {}, "look like a box"),
        (
            {"l.csv": "path,label,usage\na.png,x,Training\nb.png,y,PublicTest"},
            {},
            "'usage' that looks like the split",
        ),
        (yolo(CENTRE) | {"runs/labels/a.txt": f"1 {CENTRE} 0.9"}, {}, "both label monday/a.png"),
        (coco(bbox=[1, 2]), {}, "all.json is not valid COCO"),
        (BOXED["coco"] | table("photo,kind", "{},{}"), {}, "(?s)labels.csv names the images.*layout=coco"),
    ],
)
def test_the_message_names_the_file_and_the_cause(make, texts, columns, message):
    with pytest.raises(UserError, match=message):
        Ingested(make(texts), columns=columns)


@pytest.mark.parametrize(
    "texts",
    [
        yolo(CENTRE, "path: /elsewhere\ntrain: ../monday\nval: monday\ntest: [sets/tuesday/]"),
        yolo(CENTRE, "train: monday\nval: tuesday\ntest: tuesday"),
        yolo(CENTRE, "train: one.txt\ntest: two.txt")
        | {"one.txt": "./monday/a.png\n./monday/b.png", "two.txt": "tuesday/c.png"},
        yolo(CENTRE, "train: monday\ntest: tuesday")
        | {"coco.yaml": "train: images/train2017\nnames: [person, bicycle]"},
    ],
)
def test_yolo_keeps_the_splits_and_names_of_its_own_yaml(make, texts):
    assert Ingested(make(texts)).labels == [("train", "stop"), ("train", "yield"), ("test", "yield")]


@pytest.mark.parametrize(("corners", "size"), [((101, 51, 140, 90), SIZE), ((51, 21, 90, 60), SIZE[::-1])])
def test_a_voc_box_follows_its_stated_size_on_a_turned_photo(make, corners, size):
    source, exif = make(beside(".xml", lambda _, label: voc(label, corners, size))), Image.Exif()
    exif[0x0112] = 6
    for path, pixels in zip(PHOTOS, PIXELS, strict=True):
        save(np.rot90(pixels), source / path, exif=exif)
    assert_cut_right(Ingested(source, size=48))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_text_as_excel_saves_it(make, encoding):
    source = make({})
    text = "Path\tLabel\r\nmonday/a.png\tVorfahrt gewähren\r\nmonday/b.png\tCédez le passage\r\n"
    (source / "labels.txt").write_bytes(text.encode(encoding))
    assert Ingested(source).info["classes"] == ["Cédez le passage", "Vorfahrt gewähren"]


def test_predict_takes_no_box_from_a_namesake(tmp_path):
    for day, corners in [("monday", (1, 1, 9, 9)), ("tuesday", (101, 51, 140, 90))]:
        photo = str(save(PIXELS[0], tmp_path / day / "1.png"))
        write(tmp_path / day / "1.xml", voc("stop", corners))
    assert boxes_of([photo], tmp_path, {}) == {photo: [BOX]}
