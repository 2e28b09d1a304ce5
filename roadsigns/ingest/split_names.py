"""Which names of folders and files stand for a split."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

HELD_OUT = "held out"
"""Test images, unless there are others, which makes these the validation images."""
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["eval", "evaluation", "holdout"], HELD_OUT),
}
_FILLERS = frozenset(
    "annotation annotations coco crops data dataset files final gt image images img imgs instances "
    "label labels list metadata my photos set signs split".split()
)
_DATE = re.compile(r"\d{4}[-_.]\d\d|\d\d[-_.]\d{4}")  # a name with one is of a day's recording


def is_split_name(name: str) -> bool:
    return name.lower() in _SPLITS


@cache
def split_word(name: str) -> tuple[str, tuple[str, ...]]:
    """The one split that a word of `name` stands for, or ''; and the other words that mean something."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = [word.removesuffix("set") if word.removesuffix("set") in _SPLITS else word for word in words]
    found = {_SPLITS[word] for word in words if word in _SPLITS}
    return found.pop() if len(found) == 1 else "", tuple(
        w for w in words if w not in _SPLITS and w not in _FILLERS
    )


class SplitNames:
    """`Final_Test` is a split, and so is `test_night` beside `train`. A lone `test drive` is none."""

    def __init__(self, folders: Iterable[str], files: Iterable[str]) -> None:
        siblings = defaultdict(set)
        for parts in (
            path.split("/") for path in (*folders, *(posixpath.splitext(name)[0] for name in files))
        ):
            for depth, name in enumerate(parts):
                if split_word(name)[0] and not _DATE.search(name):
                    siblings["/".join(parts[:depth])].add(name)
        self._with_company: set[str] = set()
        for names in siblings.values():
            splits, others = zip(*map(split_word, names), strict=True)
            if len(set(splits)) > 1 or not all(others):
                self._with_company |= names
        self.of_folder = cache(self._of_folder)

    def of_name(self, name: str) -> str:
        split, others = split_word(name)
        return split if not others or name in self._with_company else ""

    def of_file(self, path: str) -> str:
        """A table is not named for a day's drive, so `german_test.csv` needs no company."""
        last_word = re.split(r"[\W_]", _stem(path))[-1]
        return self.of_name(_stem(path)) or (split_word(_stem(path))[0] if split_word(last_word)[0] else "")

    def of_photo(self, path: str) -> str:
        return self.of_folder(posixpath.dirname(path))

    def _of_folder(self, folder: str) -> str:
        """The split named by the innermost part of `folder` that names one, or ''."""
        return next(filter(None, map(self.of_name, reversed(folder.split("/")))), "")


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
