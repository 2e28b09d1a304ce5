"""Finding the image that a table or an annotation means, however it spells the path."""

import itertools
import operator
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from roadsigns.core.images import SUFFIXES
from roadsigns.ingest.split_names import SplitNames

_UPLOAD_MARK = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before each file's name


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


class ImageIndex:
    def __init__(self, names: Iterable[str], splits: SplitNames) -> None:
        self._names = set(names)
        self._splits = splits

    def find(self, written: str, near: str, split: str = "") -> list[str]:
        """The best matches for the path `written` in a file of folder `near`; one if it is clear.

        Best is the longest common ending, then the same extension, then the given `split`, then the
        closest folder. A namesake in another split than `near`'s is no match.
        """
        written = written.strip().replace("\\", "/")
        beside = posixpath.normpath(posixpath.join(near, written))
        if beside in self._names:
            return [beside]
        wanted, home = _folded(written).split("/"), _folded(near).split("/")
        stem = _stem(wanted[-1]) if suffix(written) in SUFFIXES else wanted[-1]
        namesakes = self._by_stem.get(stem) or self._by_stem.get(_UPLOAD_MARK.sub("", stem), [])
        is_foreign = written.startswith(("/", "../")) or written[1:2] == ":" or "://" in written
        own_split, ranked = self._splits.of_folder(near), defaultdict(list)
        for name in namesakes:
            parts, its_split = _folded(name).split("/"), self._splits.of_photo(name)
            ending = _common(parts[-2::-1], wanted[-2::-1])
            if own_split and its_split not in ("", own_split) and not ending:
                continue
            # `stop/1.jpg` is never `yield/1.jpg`, but a path from another machine may be cut short.
            may_be_cut = (is_foreign or len(parts) == 1) and len(namesakes) == 1
            if ending or len(wanted) == 1 or (may_be_cut and wanted[-2] not in self._folders):
                ranked[
                    ending, parts[-1] == wanted[-1], bool(split) and its_split == split, _common(parts, home)
                ].append(name)
        return sorted(ranked[max(ranked)]) if ranked else []

    @cached_property
    def _folders(self) -> set[str]:
        return {_folded(posixpath.basename(folder)) for folder in set(map(posixpath.dirname, self._names))}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self._names:
            index[_stem(_folded(posixpath.basename(name)))].append(name)
        return index


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _common(first: list[str], second: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, first, second, strict=False)))
