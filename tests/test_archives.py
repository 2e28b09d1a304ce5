"""Tars and zips, and input past the limits."""

import io
import shutil
import tarfile
import zipfile

import pytest

from roadsigns.core.errors import UserError
from roadsigns.ingest import files
from tests.conftest import save, sign
from tests.test_layouts import BOXED, assert_cut_right, write_photos
from tests.test_sources import Ingested


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar"])
def test_a_tar_reads_as_if_unpacked(tmp_path, kind):
    source = write_photos(tmp_path / "signs", BOXED["coco"])
    (source / "tuesday/c.png").rename(source / "tuesday/.c")
    (source / "tuesday/c.png").symlink_to(".c")
    archive = tmp_path / shutil.make_archive(tmp_path / "packed/signs", kind, source)
    for given in (archive.parent, archive):
        assert_cut_right(Ingested(given, size=48))


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"name": "../a.png"}, "outside the archive"),
        ({"name": "a/b.png", "type": tarfile.SYMTYPE, "linkname": "../../secret.png"}, "outside the archive"),
        ({"name": "b.png", "type": tarfile.LNKTYPE, "linkname": "/secret.png"}, "outside the archive"),
        ({"name": "b.png", "size": 2 << 30}, "over 1 GiB"),
        ({"name": "b.png", "size": 9000}, "not a whole"),
    ],
)
def test_a_tar_past_the_limits_is_refused(tmp_path, about, message):
    info = tarfile.TarInfo()
    for key, value in about.items():
        setattr(info, key, value)
    (tmp_path / "signs.tar").write_bytes(info.tobuf() + bytes(1024))
    with pytest.raises(UserError, match=message):
        Ingested(tmp_path / "signs.tar")


def test_a_compressed_tar_that_grows_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("roadsigns.ingest.archives.TAR_ALLOWANCE", 1 << 20)
    with tarfile.open(tmp_path / "signs.tgz", "w:gz") as archive:
        info = tarfile.TarInfo("a.png")
        info.size = 20 << 20
        archive.addfile(info, io.BytesIO(bytes(info.size)))
    with pytest.raises(UserError, match="the limit for its size"):
        Ingested(tmp_path / "signs.tgz")


def test_json_past_the_limits_is_refused(tmp_path):
    source = write_photos(tmp_path / "signs", {"deep.json": "[" * 1_000_000 + '"a.png"'})
    with pytest.raises(UserError, match="not valid JSON"):
        Ingested(source)
    with (source / "deep.json").open("wb") as file:
        file.truncate(files.MAX_TEXT_BYTES + 1)
    with pytest.raises(UserError, match="over 512 MiB"):
        Ingested(source)


@pytest.mark.parametrize(
    ("encoding", "name", "flags"),
    [
        ("gbk", "让行", 0),
        ("shift_jis", "止まれ", 0),
        ("cp866", "Стоп", 0),
        ("cp850", "Fußgänger", 0),
        ("gbk", "让行", 0x800),  # which claims UTF-8
    ],
)
def test_a_zip_without_utf8_never_gives_garbled_names(tmp_path, encoding, name, flags):
    class Encoded(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), flags

    with zipfile.ZipFile(tmp_path / "signs.zip", "w") as archive:
        for label in (name, "stop"):
            archive.writestr(Encoded(f"{label}/1.png"), save(sign("danger"), tmp_path / "1.png").read_bytes())
    if encoding == "cp850":
        assert Ingested(tmp_path / "signs.zip").info["classes"] == [name, "stop"]
    else:
        with pytest.raises(UserError, match="are not UTF-8"):
            Ingested(tmp_path / "signs.zip")
