"""The stated facts of GTSRB (Stallkamp, Schlipsing, Salmen and Igel, 2011), and its download."""

import hashlib
import http.client
import os
import tempfile
import urllib.request
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.progress import say, track
from roadsigns.ingest.labels import label_key
from roadsigns.ingest.sample import Reading

URL = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/"
ARCHIVES = {
    "GTSRB_Final_Training_Images.zip": "f33fd80ac59bff73c82d25ab499e03a3",
    "GTSRB_Final_Test_Images.zip": "c7e4e6327067d32654124b0fe9e82185",
    "GTSRB_Final_Test_GT.zip": "fe31e9c9270bbcd7b84b7f21a9d9d9e5",
}
_NAMES = """
speed limit 20; speed limit 30; speed limit 50; speed limit 60; speed limit 70; speed limit 80;
end of speed limit 80; speed limit 100; speed limit 120; no overtaking; no overtaking by trucks;
priority at next junction; priority road; give way; stop; no vehicles; no trucks; no entry;
general danger; curve left; curve right; double curve; bumpy road; slippery road;
road narrows on the right; road works; traffic signals; pedestrians; children; bicycles;
ice or snow; wild animals; end of all restrictions; turn right ahead; turn left ahead; ahead only;
ahead or right; ahead or left; keep right; keep left; roundabout; end of no overtaking;
end of no overtaking by trucks
"""
NAMES = {str(number): name.strip() for number, name in enumerate(_NAMES.split(";"))}
_SYMMETRIC = [(number, number) for number in (11, 12, 13, 15, 17, 18, 22, 26, 30, 35)]
MIRROR = [(str(a), str(b)) for a, b in [*_SYMMETRIC, (19, 20), (33, 34), (36, 37), (38, 39)]]
_TRAINING_SIZES = (39_209, 34_799, 26_640)  # official, the courses' and torchvision's
_BLOCK = 1 << 20


def is_gtsrb(reading: Reading, wrapper: str) -> bool:
    """By the official folders, or by the classes with a published size: others share its style."""
    labels = {label_key(sample.label) for sample in reading.samples}
    training = [sample for sample in reading.samples if sample.split in ("train", "")]
    if not training or not labels <= NAMES.keys():
        return False
    path = f"{wrapper}/{training[0].path}"
    official = "GTSRB/Final_Training/" in path or "GTSRB/Training/" in path
    return official or (len(labels) == len(NAMES) and len(training) in _TRAINING_SIZES)


def cache_folder() -> Path:
    """Outside the project, so that queued experiments and other projects share one download."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roadsigns" / "gtsrb"


def download(folder: Path, url: str = URL, archives: dict[str, str] = ARCHIVES) -> Path:
    """Fetch the archives that `folder` lacks. Only a whole, checked file gets its real name."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in archives.items():
        if (folder / name).exists() and _md5(folder / name) == checksum:
            continue
        say(f"Downloading {url}{name} to {folder}")
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            partial = Path(scratch, name)
            _fetch(url + name, partial)
            if _md5(partial) != checksum:
                raise _failed(url + name, "it was cut short or has the wrong checksum")
            partial.replace(folder / name)
    return folder


def _fetch(url: str, target: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
            megabytes = int(response.headers.get("Content-Length", 0)) // _BLOCK + 1
            blocks = iter(lambda: response.read(_BLOCK), b"")
            file.writelines(track(blocks, f"{target.name}, MB", megabytes))
    except (OSError, http.client.HTTPException) as error:
        raise _failed(url, str(error)) from None


def _failed(url: str, reason: str) -> UserError:
    return UserError(
        f"Could not download {url}: {reason}. Run the command again, or put the three archives "
        "in a folder and set data.source to it."
    )


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
