"""How labels are spelled, compared and ordered."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:[.,]0+)?")


@cache
def clean_label(text: str) -> str:
    """With single spaces, and each accent spelled one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


@cache
def label_key(text: str) -> str:
    """What labels are matched by: `00002` and `2.0` match `2`, and `Stop` matches `stop`."""
    number = _WHOLE_NUMBER.fullmatch(clean_label(text))
    return number[1] if number else clean_label(text).casefold()


def as_label(value: object) -> str:
    """From JSON, where it may be a number or null."""
    return "" if value is None else str(value)


def is_whole_number(text: str) -> bool:
    return bool(_WHOLE_NUMBER.fullmatch(text))


def lookalikes(labels: Iterable[str]) -> set[str]:
    """Those of `labels` that match another one without being the same."""
    spellings = defaultdict(set)
    for label in labels:
        spellings[label_key(label)].add(clean_label(label))
    return {label for alike in spellings.values() if len(alike) > 1 for label in alike}


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A sort key by which `2` comes before `10`."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text
