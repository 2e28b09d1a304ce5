"""Which folders are classes, and which are splits."""

import pytest

from tests.test_sources import Ingested, put, write


@pytest.mark.parametrize(
    "names", [["1", "1.0"], ["C1A", "C1a"], ["Masse", "Maße"], ["2.0", "2.1"], ["01", "1"], ["meta", "stop"]]
)
def test_folders_side_by_side_are_classes_with_their_own_names(tmp_path, names):
    put(tmp_path / "signs", *(f"{split}/{name}/1.png" for split in ("train", "test") for name in names))
    if len(list((tmp_path / "signs/train").iterdir())) < 2:
        pytest.skip("this file system ignores letter case")
    assert Ingested(tmp_path / "signs").labels == [
        (split, name) for split in ("train", "test") for name in names
    ]


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        (["2024-05 test drive", "2024-06 city"], ["", ""]),
        (["seg_train", "seg_test"], ["train", "test"]),
        (["train", "val_clean", "test_night"], ["train", "val", "test"]),
        (["train", "eval"], ["train", "test"]),
        (["trainset", "eval", "Final_Test_Images"], ["train", "val", "test"]),
    ],
)
def test_which_folders_are_splits(tmp_path, folders, splits):
    rows = [(f"{folder}/{label}.png", label) for folder in folders for label in "ab"]
    put(tmp_path / "signs", *dict(rows))
    write(tmp_path / "signs/labels.csv", "path,label\n" + "\n".join(map(",".join, rows)))
    assert [split for split, _ in Ingested(tmp_path / "signs").labels][::2] == splits


def test_loose_test_images_beside_the_classes_are_unlabelled(tmp_path):
    put(tmp_path / "signs", "x/DATA/0/a.png", "x/DATA/1/b.png", "x/TEST/c.png")
    found = Ingested(tmp_path / "signs")
    assert found.labels == [("", "0"), ("", "1")]
    assert found.info["skipped"] == {"images without a label": ["TEST/c.png"]}


@pytest.mark.parametrize(
    "texts",
    [
        {"splits.csv": "path,split\nx/a.png,train\ny/b.png,train\ny/c.png,test"},
        {"train.csv": "path\nx/a.png\ny/b.png", "test.csv": "path\ny/c.png"},
        {"train.txt": "x/a\ny/b", "test.txt": "y/c"},
    ],
)
def test_class_folders_take_their_splits_from_lists(tmp_path, texts):
    put(tmp_path / "signs", "x/a.png", "y/b.png", "y/c.png", "_not accepted/d.png")
    for name, text in texts.items():
        write(tmp_path / "signs" / name, text)
    assert Ingested(tmp_path / "signs").labels == [("train", "x"), ("train", "y"), ("test", "y")]
