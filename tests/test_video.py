"""Following signs through video."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from roadsigns import Detector, UserError
from roadsigns.predict.sighting import Sighting
from roadsigns.predict.tracking import Moment, tracks
from roadsigns.predict.video import Video
from tests.conftest import run
from tests.streets import street

RATE, FRAMES = 20, 40


def frames():
    """One sign drifts and grows. Another comes into view after a second."""
    for at in range(FRAMES):
        signs = [("no-entry", 150 - 2 * at, 100, 36 + at // 2), ("keep-right", 330 + at, 90, 50)]
        yield street(signs[: 1 + (at >= RATE)], (480, 320))[0]


def write_clip(path, turns=0, start=0):
    with av.open(str(path), "w") as whole:
        stream = whole.add_stream("libx264", Fraction(RATE), {"preset": "ultrafast", "crf": "18"})
        stream.codec_context.width, stream.codec_context.height = (320, 480) if turns % 2 else (480, 320)
        stream.set_display_rotation(90 * turns)
        for number, pixels in enumerate(frames(), start * RATE):
            frame = av.VideoFrame.from_image(Image.fromarray(np.rot90(pixels, -turns)))
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            whole.mux(stream.encode(frame))
        whole.mux(stream.encode())
    return path


@pytest.mark.parametrize("turns", [0, -1])
def test_each_sign_is_listed_once_and_upright(tmp_path, turns):
    clip = write_clip(tmp_path / "clip.MOV", turns)
    done = run("roadsigns", "detect", clip, "--format=json", "--draw", tmp_path / "drawn")
    first, second = (row for row in json.loads(done.stdout) if row["accepted"])
    assert (first["class_id"], second["class_id"]) == (17, 38)
    times = [row[key] for row in (first, second) for key in ("first_time", "last_time")]
    assert times == pytest.approx([0, 1.95, 1, 1.95], abs=0.11)
    assert first["box"][:2] == pytest.approx([150 - 2 * first["best_frame"], 100], abs=5)
    with av.open(str(tmp_path / "drawn/clip.mp4")) as drawn:
        assert [(frame.width, frame.height) for frame in drawn.decode(video=0)] == [(480, 320)] * FRAMES


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
def test_a_cut_off_video_gives_what_was_read(tmp_path, suffix):
    clip = write_clip(tmp_path / f"clip{suffix}")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    done = run("roadsigns", "detect", clip, code=1)
    assert "no entry" in done.stdout and "is cut off" in done.stderr
    with pytest.warns(UserWarning, match="is cut off"):
        assert 17 in [sign.class_id for sign in Detector().detect(clip)]


def test_times_count_from_the_start_and_go_on_through_joined_clips(tmp_path):
    late, joined = Video(write_clip(tmp_path / "late.mkv", start=10)), write_clip(tmp_path / "joined.ts")
    joined.write_bytes(joined.read_bytes() * 2)
    assert [frame.time for frame in late.frames()] == pytest.approx(np.arange(FRAMES) / RATE)
    assert late.fault is None
    assert [frame.time for frame in Video(joined).frames()] == pytest.approx(np.arange(2 * FRAMES) / RATE)


def test_what_is_no_video_gets_a_message(tmp_path):
    whole = write_clip(tmp_path / "whole.mp4").read_bytes()
    for content in (b"", b"text", whole[:5000], b"ffconcat version 1.0\nfile whole.mp4\n"):
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(UserError, match=r"is not a video|cannot be read"):
            Detector().detect(tmp_path / "bad.mp4")


def seen(left, top=100, probabilities=(0.99, 0.01)):
    return Sighting(np.array([left, top, left + 30, top + 30.0]), 0.95, np.array(probabilities), 0.9, None)


def followed(sightings):
    return list(tracks((Moment(at / 10, at, (1000, 600)), some) for at, some in enumerate(sightings)))


def test_equal_signs_side_by_side_stay_apart_and_a_hidden_one_stays_one():
    sightings = [[seen(20 * at, 100)] + [seen(20 * at, 135)] * (at not in range(8, 14)) for at in range(20)]
    upper, lower = followed(sightings)
    assert ({box[1] for box in upper.boxes}, {box[1] for box in lower.boxes}) == ({100}, {135})


def test_one_frame_neither_makes_a_sign_nor_renames_one():
    sightings = [[seen(100 + at)] for at in range(5)]
    sightings[2] = [seen(102, probabilities=(0.001, 0.999)), seen(700)]
    [track] = followed(sightings)
    _, joined = track.verdict()
    assert joined.accepted and joined.probabilities.argmax() == 0
