"""Reading and writing video, with PyAV."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from importlib.util import find_spec
from typing import IO, Any

from PIL import Image

from roadsigns.core.errors import UserError
from roadsigns.core.images import MAX_PIXELS

SUFFIXES = frozenset(".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .wmv .flv .ogv".split())
# Not playlists, which would have FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg"
_USUAL_RATE = 25
_SLACK = 0.5  # seconds by which a whole video may end before its stated length
_MOST_ASPECT = 3  # of a pixel, as camcorders and DVDs have oblong ones
_CLOCK = Fraction(1, 90_000)


def is_video(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and os.path.splitext(path)[1].lower() in SUFFIXES


@dataclass(frozen=True)
class Frame:
    time: float
    number: int
    decoded: Any
    pixel_aspect: float

    def upright(self) -> Image.Image:
        """Phones store their frames as the sensor lay, and note the turn."""
        width = round(self.decoded.width * self.pixel_aspect)
        image = Image.fromarray(self.decoded.to_ndarray(format="rgb24", width=width))
        return image.rotate(self.decoded.rotation, expand=True) if self.decoded.rotation else image


class Video:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not find_spec("av"):
            raise UserError(f"{path}: reading video needs PyAV. Install roadsigns with its [video] extra.")
        self.path = path
        self.fault: UserError | None = None
        """Once it is read: why only a part could be."""
        with self._opened() as stream:
            rate = stream.guessed_rate
            self.rate = Fraction(rate.numerator, rate.denominator) if rate else Fraction(_USUAL_RATE)
            self.seconds = _stated_seconds(stream)
        self.length = round(self.seconds * self.rate)
        """In frames, roughly."""

    def frames(self) -> Iterator[Frame]:
        import av

        number, previous, time, damaged = 0, None, 0.0, False
        with self._opened() as stream:
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            aspect = min(max(float(stream.sample_aspect_ratio or 1), 1 / _MOST_ASPECT), _MOST_ASPECT)
            packets = stream.container.demux(stream)
            while True:
                try:
                    packet = next(packets)
                    decoded = packet.decode()
                except StopIteration:
                    break
                except av.FFmpegError:
                    damaged = True
                    continue
                damaged |= packet.is_corrupt
                for frame in decoded:
                    if number:  # where clips were joined, the stamps start again
                        step = 0 if frame.time is None or previous is None else frame.time - previous
                        time += step if step > 0 else float(1 / self.rate)
                    previous = frame.time
                    yield Frame(time, number, frame, aspect)
                    number += 1
        if not number:
            raise UserError(f"{self.path}: none of its frames can be read. Copy or convert it again.")
        if damaged or time + _SLACK + 2 / self.rate < self.seconds:
            self.fault = UserError(
                f"{self.path} is cut off or damaged. Its signs are listed as far as it could be read, "
                f"which is {time:.1f} s. Copy it again to get the rest."
            )

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import av

        try:
            with (
                open(self.path, "rb") as file,
                av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as whole,
            ):
                if (stream := whole.streams.best("video")) is None or stream.codec_context is None:
                    raise UserError(f"{self.path} holds no pictures that can be decoded. Give a video.")
                yield stream
        except av.FFmpegError:
            raise UserError(
                f"{self.path} is not a video, or was cut off before its index was written. Copy it again, or "
                "repair it with the camera that made it."
            ) from None
        except OSError as error:
            raise UserError(f"{self.path}: cannot be read ({error}); replace or remove it.") from None


def _stated_seconds(stream: Any) -> float:
    """Of the pictures, as the sound may go on for longer. 0 where the file does not say."""
    if stream.container.format.name == "avi":  # whose duration FFmpeg scales down with the file's size
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if stated := stream.metadata.get("DURATION"):  # Matroska, where it is the time of the end
        end = sum(float(part) * 60**power for power, part in enumerate(reversed(stated.split(":"))))
        return end - float((stream.start_time or 0) * stream.time_base)
    return (stream.container.duration or 0) / 1e6 if len(stream.container.streams) == 1 else 0


def write_video(file: IO[bytes], pictures: Iterable[tuple[float, Image.Image]], rate: Fraction) -> None:
    """H.264 in MP4, from each picture and its time."""
    import av

    with av.open(file, "w", "mp4") as whole:
        stream, stamp = whole.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"}), -1
        coder = stream.codec_context
        coder.time_base = _CLOCK
        for time, picture in pictures:
            if stamp < 0:  # H.264 needs even sides
                coder.width, coder.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture)
            frame.time_base, frame.pts = _CLOCK, (stamp := max(round(time / _CLOCK), stamp + 1))
            whole.mux(stream.encode(frame))
        whole.mux(stream.encode())
