"""The rule that everything in a source is used or accounted for: no file of labels goes unread in silence."""

import posixpath
import re

from roadsigns.core.errors import UserError
from roadsigns.core.images import SUFFIXES
from roadsigns.ingest import tables
from roadsigns.ingest.files import TEXT_SUFFIXES, Files
from roadsigns.ingest.image_index import suffix
from roadsigns.ingest.sample import Reading

_CLOSED_ARCHIVES = re.compile(r"\.(rar|7z|gz|bz2|xz|zst|lz4|z\d\d|00\d|tfrecords?)$", re.IGNORECASE)
_CLOSED_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet", ".arrow", ".feather", ".mat")
_NEVER_LABELS = re.compile(
    r"readme|licen[cs]e|copying|changelog|citation|sums$|\.(md|rst|html?|py|ipynb|sh|m|log|dvc|xmp|aae|md5|sha\d+)$",
    re.IGNORECASE,
)
_IMAGE_ENDING = re.compile(rf"\.({'|'.join(name[1:] for name in SUFFIXES)})\b")
_WORD = re.compile(r"[^\s\"'<>,;:|=/\\\[\]{}()]+")
_BOX_WORDS = {"x", "xmin", "x1", "bbox", "box", "left", "points", "coordinates"}
_FEWEST_STEMS = 3
_SHOWN = 200


def unread_files(files: Files, reading: Reading) -> list[str]:
    """Archives and tables that cannot be opened, and text that names the images and was not read."""
    unread = [name for name in files.others if name not in reading.files]
    closed = [name for name in unread if _CLOSED_ARCHIVES.search(name) or suffix(name) in _CLOSED_TABLES]
    texts = [
        name
        for name in unread
        if not _NEVER_LABELS.search(posixpath.basename(name))
        and name not in closed
        and (suffix(name) in TEXT_SUFFIXES or files.is_small_text(name))
    ]
    if not texts:
        return closed
    names = {posixpath.basename(name).casefold() for name in files.images}
    classes = {posixpath.basename(folder).casefold() for folder in files.folders}
    stems = {posixpath.splitext(name)[0] for name in names} - classes
    return closed + [name for name in texts if _names_images(files, name, names, stems)]


def _names_images(files: Files, name: str, names: set[str], stems: set[str]) -> bool:
    text = _gist(files, name)
    own_stem = posixpath.splitext(posixpath.basename(name))[0].casefold()
    if text.strip() and (own_stem in stems or own_stem in names):
        return True
    words = set(_WORD.findall(text))
    if len(_IMAGE_ENDING.findall(text)) > 1 or words & names:
        return True
    # A plain number is an image's name only where most of them turn up.
    mentioned = words & stems
    telling = [stem for stem in mentioned if not re.fullmatch(r"0|[1-9]\d{0,3}", stem)]
    return len(telling) >= _FEWEST_STEMS or len(mentioned) >= max(len(stems) / 2, _FEWEST_STEMS)


def _gist(files: Files, name: str) -> str:
    """Enough to find file names in, whatever the encoding."""
    return files.document(name).replace(b"\0", b"").decode(errors="ignore").casefold()


def refusal(files: Files, unread: list[str], reading: Reading, layout: str) -> UserError:
    """`reading` is what `layout` makes of the source without the `unread` files."""
    name, *others = unread
    more = f" So it is with {len(others):,} more, such as {others[0]}." if others else ""
    if _CLOSED_ARCHIVES.search(name):
        problem = f"{name} cannot be opened.{more} Unpack it, and keep the archive outside the source."
    elif suffix(name) in _CLOSED_TABLES:
        problem = f"{name} cannot be opened.{more} Save it as CSV, and keep the original outside the source."
    else:
        start = "\n  ".join((files.text(name) or _gist(files, name)).strip()[:_SHOWN].splitlines()[:3])
        shown = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in start)
        problem = (
            f"{name} names the images, but was not read.{more} It starts:\n  {shown}\n{_remedy(files, name)}"
        )
    if reading.samples and (layout != "folders" or _agrees_with_folders(files, name, reading)):
        return UserError(
            f"{problem} If it adds nothing to the {reading.layout}, set data.layout={layout} to ignore it."
        )
    return UserError(
        f"{problem} docs/data.md lists the layouts, and says how to ignore a file that holds no labels."
    )


def _remedy(files: Files, name: str) -> str:
    has_path = suffix(name) in tables.SUFFIXES and tables.read_table(
        files, name, lambda has: "path" in has, {}
    )
    if has_path and not any(cell.startswith(("[", "{")) for cell in has_path.rows[0].cells):
        return (
            f"None of its columns ({', '.join(has_path.header[:20])}) is known as the label. Name it, as in "
            "`-S data.columns.label=NAME` or `--columns label=NAME`. A table with a column for each class "
            "may hold only 0 and 1 beside the path."
        )
    if not has_path and suffix(name) in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
        return (
            "A table needs a header with the columns path and label. If it has other names for them, give "
            "those, as in `-S data.columns.path=NAME` or `--columns path=NAME,label=NAME`."
        )
    is_broken = suffix(name) == ".json" and files.json(name) is None
    return (
        "It is not valid JSON. Correct it, or export it again."
        if is_broken
        else "Its format is not known. Convert the labels to COCO, or to a table of path, label and box."
    )


def _agrees_with_folders(files: Files, name: str, reading: Reading) -> bool:
    """Whether the folders may be the classes: the file speaks of each of them, and not just in paths."""
    if suffix(name) not in TEXT_SUFFIXES:
        return False
    pieces = re.findall(r"[^\s\"'<>,;|]+", _gist(files, name))
    words = set(_WORD.findall(" ".join(piece for piece in pieces if not ("/" in piece or "\\" in piece))))
    return not words & _BOX_WORDS and all(
        label.casefold() in words and not label.isdigit() for label in {s.label for s in reading.samples}
    )
