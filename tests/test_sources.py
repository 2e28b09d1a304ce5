import os
import pickle
import shutil

import numpy as np
import pytest

from roadsigns.core.errors import UserError
from roadsigns.core.store import read_array, read_csv
from roadsigns.ingest.params import Params
from roadsigns.ingest.store import ingest
from tests.conftest import save, sign


@pytest.fixture
def root(tmp_path):
    (tmp_path / "signs").mkdir()
    return tmp_path / "signs"


def put(root, *names):
    for index, name in enumerate(names):
        save(sign("give-way", index), root / name, format="PNG")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


class Ingested:
    def __init__(self, source, **params):
        out = source.parent / f"{source.name}-out"
        self.info = ingest(Params(**{"source": str(source), "size": 32, "seed": 0} | params), out)
        self.images = np.array(read_array(out / "images.npy"))
        self.rows = list(read_csv(out / "manifest.csv"))
        self.labels = [(row["split"], self.info["classes"][int(row["label"])]) for row in self.rows]


@pytest.mark.parametrize(
    "names",
    [
        ["train/a/1.png", "train/b/1.png", "test/b/1.png"],
        ["x/y/TRAINING/a/1.PNG", "x/y/TRAINING/b/1.jpg", "x/y/Testing/B/ü.png", "x/readme.png"],
        [
            "my_test_data/Train/Images/a/1.png",
            "my_test_data/Train/Images/b/1.png",
            "my_test_data/Test/Images/b/1",
        ],
        ["a/train/1.png", "b/train/1.png", "b/test/1.png"],
        ["train/a/1.png", "train/b/1.png", "test/b/1.png", "__MACOSX/train/a/._1.png", "train/.cache/1.png"],
        ["train/a/1.png", "train/b/1.png", "test/b/1.png", "Meta/1.png", "train/a/Thumbs.db"],
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_class_folders(root, names, zipped):
    put(root, *names)
    source = root.parent / shutil.make_archive(root, "zip", root) if zipped else root
    assert Ingested(source).labels == [("train", "a"), ("train", "b"), ("test", "b")]


def test_a_class_may_be_called_train(root):
    put(root, "bus/1.png", "train/1.png", "train-crossing/1.png")
    assert Ingested(root).labels == [("", "bus"), ("", "train"), ("", "train-crossing")]


def test_classes_match_by_name_and_sort_by_number(root):
    put(
        root,
        "train/10/1.png",
        "train/00002/1.png",
        "train/3/1.png",
        "val/10/1.png",
        "test/2/1.png",
        "test/7/1.png",
    )
    found = Ingested(root)
    assert (found.info["classes"], found.info["class_ids"]) == (["2", "3", "10"], [2, 3, 10])
    assert found.labels[3:] == [("val", "10"), ("test", "2")]
    assert found.info["skipped"] == {"test images of class '7', which training lacks": ["test/7/1.png"]}


@pytest.mark.parametrize("unlabelled", ["test/1.png", "test/images/1.png"])
def test_a_test_set_without_labels_is_never_scored(root, unlabelled):
    put(root, "train/a/1.png", "train/b/1.png", unlabelled)
    found = Ingested(root)
    assert found.labels == [("", "a"), ("", "b")]
    assert found.info["skipped"] == {"images without a label": [unlabelled]}


def test_two_readings_are_both_named_and_can_be_settled(root):
    put(root, "stop/clip1/1.png", "yield/clip2/1.png")
    with pytest.raises(UserError, match="'stop' or 'clip1'"):
        Ingested(root)
    assert Ingested(root, layout="folders").labels == [("", "stop"), ("", "yield")]


def test_a_table_that_contradicts_the_folders_is_ambiguous(root):
    put(root, "a/1.png", "b/1.png")
    write(root / "labels.csv", "path,label\na/1.png,b\nb/1.png,a\n")
    with pytest.raises(UserError, match=r"layout=table.*layout=folders"):
        Ingested(root)


@pytest.mark.parametrize("seed", range(24))
def test_a_table_reads_the_same_however_it_was_saved(root, seed):
    rng = np.random.default_rng(seed)
    put(root, "img/1.png", "img/2.png", "img/3.png")
    rows = [["path", "label", "split", "group"], ["img/1.png", "2", "train", "x"]]
    rows += [["img/2.png", "010", "Training", "y"], ["img/3.png", "10", "TEST", "z"]]
    order, separator = rng.permutation(4), rng.choice([",", ";", "\t", ", "])
    rows[0] = [rng.choice([name, name.upper(), f" {name.title()} "]) for name in rows[0]]
    lines = [separator.join(row[at] for at in order).replace("/", rng.choice(["/", "\\"])) for row in rows]
    lines.insert(rng.integers(5), rng.choice(["", separator * 3]))
    text = (
        rng.choice(["", "\ufeff"])
        + rng.choice(["", "My signs, 2nd try\n\n"])
        + rng.choice(["\n", "\r\n"]).join(lines)
    )
    write(root / "labels.csv", text)
    write(root / "names.csv", "ClassId;SignName\n2;=stop\n10;Vorfahrt gewähren\n")
    found = Ingested(root)
    assert found.labels == [("train", "=stop"), ("train", "Vorfahrt gewähren"), ("test", "Vorfahrt gewähren")]
    assert [row["group"] for row in found.rows] == ["x", "y", "z"]


def test_a_test_table_joins_training_folders(root):
    put(root, "train/a/1.png", "train/b/1.png", "test/1.png")
    write(root / "test.csv", "file,class\n1.png,b\n")
    assert Ingested(root).labels == [("train", "a"), ("train", "b"), ("test", "b")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.png,a,", "line 3: the image 'gone.png' is missing"),
        ("2.png,b,later", "line 3: the split is 'later'"),
        ("1.png,b,", "labelled both 'a' and 'b'"),
        ("2.png,b,train,extra", "more cells"),
    ],
)
def test_bad_rows_are_named(root, row, message):
    put(root, "1.png", "2.png")
    write(root / "labels.csv", f"path,label,split\n1.png,a,\n{row}\n")
    with pytest.raises(UserError, match=message):
        Ingested(root)


def test_boxes_from_a_table_voc_and_yolo_give_the_same_signs(tmp_path):
    photo = np.random.default_rng(0).integers(256, size=(128, 256, 3), dtype=np.uint8)
    boxes = {"stop": (16, 32, 56, 72), "yield": (128, 64, 168, 104)}
    for layout in ("table", "voc", "yolo"):
        save(photo, tmp_path / layout / "images/p.png")
    rows = "".join(f"images/p.png,{name},{','.join(map(str, box))}\n" for name, box in boxes.items())
    write(tmp_path / "table/boxes.csv", "path,label,xmin,ymin,xmax,ymax\n" + rows)
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{n}</name><bndbox>{corners.format(b[0] + 1, b[1] + 1, *b[2:])}</bndbox></object>"
        for n, b in boxes.items()
    )
    write(
        tmp_path / "voc/Annotations/p.xml", f"<annotation><filename>old.jpg</filename>{objects}</annotation>"
    )
    lines = [
        f"{at} {(b[0] + 20) / 256} {(b[1] + 20) / 128} {40 / 256} {40 / 128}"
        for at, b in enumerate(boxes.values())
    ]
    write(tmp_path / "yolo/labels/p.txt", "\n".join(lines))
    write(tmp_path / "yolo/data.yaml", "names: [stop, yield]")
    for layout in ("table", "voc", "yolo"):
        found = Ingested(tmp_path / layout, size=48)
        assert found.labels == [("", "stop"), ("", "yield")]
        assert np.array_equal(found.images, [photo[28:76, 12:60], photo[60:108, 124:172]])
    shutil.copytree(tmp_path / "yolo/labels", tmp_path / "voc/labels")
    with pytest.raises(UserError, match=r"Pascal VOC.*YOLO"):
        Ingested(tmp_path / "voc")


def small_gtsrb(tmp_path):
    """The official archives, and the same images in Kaggle's folders."""
    header, geometry = "Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2", "32;32;5;5;27;27"
    parts, kaggle = tmp_path / "parts", tmp_path / "kaggle"
    listed = {"Train": [], "Test": []}
    for label in (2, 14, 38, 39):
        folder = parts / f"Training_Images/GTSRB/Final_Training/Images/{label:05}"
        names = [f"{track:05}_{frame:05}" for track in range(2) for frame in range(2)]
        for index, name in enumerate(names):
            save(sign("speed-50", 10 * label + index), folder / f"{name}.ppm")
            save(
                sign("speed-50", 10 * label + index),
                kaggle / (path := f"Train/{label}/{label:05}_{name}.png"),
            )
            listed["Train"].append(f"{geometry};{label};{path}")
        write(
            folder / f"GT-{label:05}.csv",
            f"Filename;{header};ClassId\n" + "".join(f"{n}.ppm;{geometry};{label}\n" for n in names),
        )
    save(sign("danger"), parts / "Test_Images/GTSRB/Final_Test/Images/00000.ppm")
    save(sign("danger"), kaggle / "Test/00000.png")
    listed["Test"].append(f"{geometry};14;Test/00000.png")
    write(
        parts / "Test_Images/GTSRB/Final_Test/Images/GT-final_test.test.csv",
        f"Filename;{header}\n00000.ppm;{geometry}\n",
    )
    write(parts / "Test_GT/GT-final_test.csv", f"Filename;{header};ClassId\n00000.ppm;{geometry};14\n")
    for part in parts.iterdir():
        shutil.make_archive(tmp_path / f"official/GTSRB_Final_{part.name}", "zip", part)
    put(kaggle, "Meta/2.png")
    write(kaggle / "Meta.csv", "Path,ClassId,ShapeId,ColorId,SignId\nMeta/2.png,2,1,0,3.29\n")
    for split, rows in listed.items():
        write(kaggle / f"{split}.csv", "\n".join([f"{header};ClassId;Path", *rows]).replace(";", ","))
    return tmp_path / "official", kaggle


def test_gtsrb_in_all_its_forms(tmp_path):
    official, kaggle = small_gtsrb(tmp_path)
    zipped = Ingested(official)
    assert zipped.info["classes"] == ["speed limit 50", "stop", "keep right", "keep left"]
    assert (zipped.info["class_ids"], zipped.info["mirror"]) == ([2, 14, 38, 39], [-1, -1, 3, 2])
    assert zipped.labels[-1] == ("test", "stop")
    assert len({row["group"] for row in zipped.rows[:-1]}) == 8
    nested = Ingested(tmp_path / shutil.make_archive(tmp_path / "all", "zip", official))
    for archive in list(official.iterdir()):
        shutil.unpack_archive(archive, official)
    for other in (nested, Ingested(official), Ingested(kaggle)):
        assert np.array_equal(other.images, zipped.images)
        assert [(r["label"], r["split"], r["group"]) for r in other.rows] == [
            (r["label"], r["split"], r["group"]) for r in zipped.rows
        ]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_course_pickles(root, protocol):
    images = np.stack([sign("danger", seed) for seed in range(3)])
    for name in ("train", "valid"):
        content = {"features": images, "labels": np.array([10, 2, 2], np.uint8), "sizes": np.ones((3, 2))}
        (root / f"{name}.p").write_bytes(pickle.dumps(content, protocol))
    found = Ingested(root)
    assert found.labels == [(split, label) for split in ("train", "val") for label in ("2", "2", "10")]
    assert np.array_equal(found.images[:3], images[[1, 2, 0]])


def test_no_code_in_a_pickle_runs(root):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(root / "ran"),)

    (root / "train.p").write_bytes(pickle.dumps({"features": Trap()}))
    with pytest.raises(UserError, match="not plain data"):
        Ingested(root)
    assert not (root / "ran").exists()


def test_all_broken_files_are_named_at_once(root):
    put(root, "a/1.png", "b/1.png", "b/cut.png")
    (root / "b/cut.png").write_bytes((root / "b/cut.png").read_bytes()[:200])
    write(root / "a/empty.jpg", "")
    with pytest.raises(UserError, match=r"(?s)a/empty.jpg.*b/cut.png.*skip_unreadable"):
        Ingested(root)
    assert len(Ingested(root, skip_unreadable=True).info["skipped"]["unreadable files"]) == 2


def test_mirror_pairs_are_declared_by_name(root):
    put(root, "left/1.png", "right/1.png", "stop/1.png", "yield/1.png")
    assert Ingested(root).info["mirror"] == [-1] * 4
    assert Ingested(root, mirror=[("Left", "right"), ("yield", "yield")]).info["mirror"] == [1, 0, -1, 3]
    with pytest.raises(UserError, match="'lfet', which is no class"):
        Ingested(root, mirror=[("lfet", "right")])


@pytest.mark.parametrize(("side", "size"), [(20, 32), (43, 48), (300, 200)])
def test_auto_size_follows_the_training_images(root, side, size):
    for name, pixels in {"train/a": side, "train/b": side, "test/a": 90, "test/b": 90}.items():
        save(sign("danger", size=pixels), root / name / "1.png")
    assert Ingested(root, size="auto").info["size"] == size
