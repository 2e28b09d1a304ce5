"""Downloads as they really come, each of which could be read wrongly without a word."""

import zipfile

import numpy as np
import pytest

from roadsigns.core.errors import UserError
from roadsigns.split.findings import examine
from tests.test_sources import Ingested, put, write

BOX = " 0.5 0.5 0.5 0.5\n"


def voc(label, corners=(9, 9, 24, 24), side=32):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    size = f"<size><width>{side}</width><height>{side}</height></size>"
    return f"<annotation>{size}<object><name>{label}</name><bndbox>{box}</bndbox></object></annotation>"


@pytest.fixture
def make(tmp_path):
    def build(images, texts=None):
        put(tmp_path / "signs", *images.split())
        for name, text in (texts or {}).items():
            write(tmp_path / "signs" / name, text)
        return tmp_path / "signs"

    return build


@pytest.mark.parametrize(
    ("images", "texts", "message"),
    [
        ("train/a.jpg valid/c.jpg test/d.jpg", {}, "look like splits"),
        ("x-train/a.png X-Test/b.png", {}, "look like splits"),
        ("signs/stop/a.png signs/yield/b.png docs/c.png", {}, "'signs' or 'stop'"),
        ("DATA/0/a.png DATA/1/b.png TEST/0/c.png TEST/1/d.png", {}, "DATA/0 in none"),
        ("stop/1.png yield/2.png train-crossing/a/3.png train-crossing/b/4.png", {}, "two ways"),
        ("stop/1.png yield/7.png", {"l.csv": "path,label\nstop/1.png,s\nstop/7.png,y"}, "is missing"),
        ("1.png 2.png", {"l.csv": 'path,label\n1.png,"a\n2.png,b\n'}, "Close the quote"),
        ("train/1.png test/3.png", {"train/1.txt": "0" + BOX, "train/3.txt": "1" + BOX}, "have no image"),
        ("a/1.png", {"a/1.txt": "0" + BOX, "a/classes.txt": "x\ny", "b/classes.txt": "y\nx"}, "differently"),
        ("a/1.png b/1.png", {"a/2.heif": "-"}, "a/2.heif: not an image"),
    ],
)
def test_what_is_unclear_is_refused(make, images, texts, message):
    with pytest.raises(UserError, match=message):
        Ingested(make(images, texts))


@pytest.mark.parametrize(
    ("images", "texts"),
    [
        ("1.png 2.png 3.png", {"l.csv": "file,label\n1.png,a\n2.png,b",
                               "sample_submission.csv": "file,label\n3.png,a"}),
        ("a/1.png b/2.png", {"out.csv": "path,class_id,label,confidence,accepted\na/1.png,7,x,0.2,false"}),
        ("1.png 2.png", {"l.csv": "path,label,description\n1.png,a,sunny\n2.png,b,sunny"}),
        ("1.png 2.png 3.png", {"l.csv": "path,label\n1.png,a\n2.png,b\xa0\n3.png,NA"}),
        ("1.png 2.png", {"l.csv": "path,label\nC:\\old\\1.png,a\n/home/old/2.png,b"}),
        ("a/1.png b/2.png", {"readme.txt": "h\0i\0"}),
    ],
)  # fmt: skip
def test_what_is_no_label_is_not_taken_as_one(make, images, texts):
    assert Ingested(make(images, texts)).labels == [("", "a"), ("", "b")]


@pytest.mark.parametrize(
    ("images", "texts"),
    [
        ("obj/1.png obj/2.png obj/3.png", {
            "obj/1.txt": "0" + BOX, "obj/2.txt": "1" + BOX, "obj/3.txt": "1" + BOX, "_darknet.labels": "a\nb",
            "train.txt": "data/obj/1.png\ndata/obj/2.png", "test.txt": "data/obj/3.png"}),
        ("images/train/1.png images/train/2.png images/test/1.png", {
            "xml/train/1.xml": voc("a"), "xml/train/2.xml": voc("b"), "xml/test/1.xml": voc("b")}),
        ("JPEGImages/1.png JPEGImages/2.png JPEGImages/3.png", {
            "Annotations/1.xml": voc("a"), "Annotations/2.xml": voc("b"), "Annotations/3.xml": voc("b"),
            "ImageSets/Main/train.txt": "1\n2\n", "ImageSets/Main/test.txt": "3\n"}),
    ],
)  # fmt: skip
def test_annotations_keep_their_splits(make, images, texts):
    assert Ingested(make(images, texts)).labels == [("train", "a"), ("train", "b"), ("test", "b")]


@pytest.mark.parametrize(
    "texts",
    [
        {"1.xml": voc("a", (17, 17, 48, 48), 64), "2.xml": voc("b", side=0)},
        {"1.txt": "0 0.25 0.5 0.5 0.25 0.75 0.5 0.5 0.75", "2.txt": "1" + BOX},
        {"l.csv": "path,label,x_center,y_center,width,height\n1.png,a,16,16,16,16\n2.png,b,16,16,16,16"},
    ],
)
def test_boxes_written_in_other_ways_cut_the_same_sign(make, texts):
    assert [row["width"] for row in Ingested(make("1.png 2.png", texts)).rows] == ["20", "20"]  # 16 + margin


def test_a_bad_box_costs_no_other(make):
    table = "path,label,x1,y1,x2,y2\n1.png,a,1,1,9,9\n1.png,a,5,5,5,9\n1.png,b,9,9,30,30"
    assert Ingested(make("1.png", {"l.csv": table}), skip_unreadable=True).labels == [("", "a"), ("", "b")]


def test_a_zip_from_macos_keeps_its_names(make, tmp_path):
    class Unflagged(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(), self.flag_bits

    root = make("Straße/1.png 停止/2.png")
    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        for path in root.rglob("*.png"):
            archive.writestr(Unflagged(str(path.relative_to(root))), path.read_bytes())
    assert Ingested(tmp_path / "mac.zip").info["classes"] == ["Straße", "停止"]


def test_frames_dealt_out_among_the_splits_are_leaks(make, tmp_path):
    names = [f"train/{label}/0000{track}_00000.png" for label in "ab" for track in "01"]
    root = make(" ".join([*names, "val/a/00000_00001.png", "test/b/00001_00001.png"]))
    assert [split for split, _ in Ingested(root).labels] == ["train"] * 5 + ["test"]
    found = examine(tmp_path / "signs-out")
    assert found.paths[found.leaked].tolist() == ["test/b/00001_00001.png"]
    assert found.paths[found.left_out].tolist() == ["train/b/00001_00000.png"]


def test_roboflows_copies_of_a_photo_are_one_group(make, tmp_path):
    names = "a/p_jpg.rf.0a.jpg a/p_jpg.rf.1b.jpg a/q_jpg.rf.3d.jpg b/p_jpg.rf.2c.jpg"
    Ingested(make(" ".join(f"train/{name}" for name in names.split()) + " test/a/q_jpg.rf.4e.jpg"))
    found = examine(tmp_path / "signs-out")
    assert np.array_equal(found.known_groups[:4], [0, 0, 1, 2])
    assert found.paths[found.left_out].tolist() == ["train/a/q_jpg.rf.3d.jpg"]
