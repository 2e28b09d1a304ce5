import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from roadsigns.core.images import ImageError, cut, decode, open_image, upright_box
from roadsigns.core.store import ArrayWriter, read_array, read_csv, write_csv
from tests.conftest import save, sign

PIXELS = sign("keep-left")[:, :28]


def through(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return np.asarray(decode(open_image(buffer)))


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "WEBP"])
def test_lossless_formats_give_the_same_pixels(kind):
    assert np.array_equal(through(Image.fromarray(PIXELS), kind, lossless=True), PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_exif_rotation_is_undone(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(through(Image.fromarray(np.rot90(PIXELS)), kind, exif=exif, lossless=True), PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_16_bit_gray_is_scaled_and_not_clipped(kind):
    gray = PIXELS[..., 0]
    assert np.array_equal(through(Image.fromarray(gray.astype(np.uint16) * 257), kind)[..., 1], gray)


def test_palette_and_cmyk():
    palette = Image.fromarray(PIXELS).quantize(64)
    assert np.array_equal(through(palette, "GIF"), np.asarray(palette.convert("RGB")))
    cmyk = through(Image.fromarray(PIXELS).convert("CMYK"), "JPEG", quality=100)
    assert np.abs(cmyk.astype(int) - PIXELS).max() < 5


def test_transparency_is_laid_over_white():
    image = Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 128], [9, 8, 7, 255]]], np.uint8))
    assert through(image, "PNG").tolist() == [[[255] * 3, [127] * 3, [9, 8, 7]]]


def test_a_large_jpeg_is_decoded_small():
    buffer = io.BytesIO()
    Image.new("RGB", (4000, 3200)).save(buffer, "JPEG")
    assert decode(open_image(buffer), enough=48).size == (500, 400)


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    with pytest.raises(ImageError, match="pixels; scale it down"):
        open_image(io.BytesIO(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")))


def test_cut_adds_a_tenth_and_stops_at_the_edge():
    image = Image.new("RGB", (100, 100))
    assert cut(image, (20, 0, 60, 50)).size == (48, 55)
    with pytest.raises(ImageError, match="outside"):
        cut(image, (120, 0, 160, 50))


def test_formulas_stay_text_in_a_csv_and_read_back_unchanged(tmp_path):
    rows = [{"name": text} for text in ["=1+1", "@x", "-a", "'=kept", "'plain", "a,b", "Größe"]]
    write_csv(tmp_path / "t.csv", rows)
    assert (tmp_path / "t.csv").read_text(encoding="utf-8").splitlines()[1:4] == ["'=1+1", "'@x", "'-a"]
    assert list(read_csv(tmp_path / "t.csv")) == rows


def test_an_array_written_in_parts_equals_the_whole(tmp_path):
    whole = np.arange(36_000, dtype=np.float32).reshape(-1, 3)
    with ArrayWriter(tmp_path / "a.npy", (3,), np.float32) as writer:
        for part in (whole[:0], whole[:7], whole[7:]):
            writer.append(part)
    assert np.array_equal(read_array(tmp_path / "a.npy"), whole)


def test_damaged_exif_does_not_cost_the_pixels(tmp_path):
    pixels = sign("danger")
    path = save(pixels, tmp_path / "a.png", exif=b"Exif\0\0II*\0\xff\xff")
    assert np.array_equal(decode(open_image(path)), pixels)


def test_negative_numbers_read_back_with_their_sign(tmp_path):
    write_csv(tmp_path / "t.csv", [{"number": -0.5, "text": "-0.5", "whole": -3}])
    assert list(read_csv(tmp_path / "t.csv")) == [{"number": "-0.5", "text": "-0.5", "whole": "-3"}]


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_phone_formats_are_read_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    read = through(Image.fromarray(np.rot90(PIXELS)), kind, exif=exif.tobytes(), quality=95)
    assert np.abs(read.astype(int) - PIXELS).mean() < 8


@pytest.mark.parametrize(("kind", "bits"), [(np.int32, 8), (np.uint16, 12), (np.uint16, 10), (np.int32, 16)])
def test_few_bits_in_a_wide_file_keep_their_brightness(kind, bits):
    gray = np.arange(256).reshape(16, 16)
    assert np.array_equal(through(Image.fromarray((gray << (bits - 8)).astype(kind)), "TIFF")[..., 0], gray)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("bits", [12, 16])
def test_16_bit_colour_keeps_its_brightness(suffix, bits):
    pixels = np.random.default_rng(0).integers(256, size=(9, 7, 3), dtype=np.uint16)
    content = cv2.imencode(suffix, pixels[..., ::-1] << (bits - 8))[1]
    assert np.array_equal(decode(open_image(io.BytesIO(content))), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_turns_with_its_photo(orientation):
    stored, exif = np.zeros((20, 30), np.uint8), Image.Exif()
    stored[2:7, 4:13], exif[0x0112] = 255, orientation
    upright = Image.fromarray(through(Image.fromarray(stored), "PNG", exif=exif))
    assert upright_box((4, 2, 13, 7), (30, 20), orientation) == upright.getbbox()
