"""Photos, videos and sound files, as frames and samples on one clock that starts with the file."""

import heapq
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import pillow_heif
import soxr
from PIL import Image, ImageOps, UnidentifiedImageError

from doorward.arrays import Floats, Pixels
from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

MAX_DURATION_S = 120
MAX_PHOTO_PIXELS = 120_000_000
# A face at arm's length needs no more, and larger pictures only cost time.
LONGEST_SIDE_PX = 1280
CHUNK_SAMPLES = SAMPLE_RATE_HZ // 25

_PHOTO_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "BMP", "TIFF", "PPM")
pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class MemoryFile:
    name: str  # for messages
    content: bytes

    def __str__(self) -> str:
        return self.name


Source = Path | MemoryFile


def read_frames(source: Source) -> Iterator[Frame]:
    """Yield a photo's one frame, or all of a video's."""
    if (photo := _read_photo(source)) is not None:
        yield Frame(0.0, photo)
        return
    with _container(source) as container:
        if not container.streams.video:
            raise DoorwardError(f"{source} has no picture. Give a photo or a video.")
        for frame in container.decode(video=0):
            time_s = _time_in_file(container, frame.time, source)
            scale = min(1.0, LONGEST_SIDE_PX / max(frame.width, frame.height))
            width, height = round(frame.width * scale), round(frame.height * scale)
            rgb = frame.to_ndarray(format="rgb24", width=width, height=height)
            yield Frame(time_s, np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)), np.uint8))


def read_sound(source: Source) -> Sound:
    with _container(source) as container:
        if not container.streams.audio:
            raise DoorwardError(f"{source} has no sound. Give a sound file, or a video with sound.")
        to_planar_floats = av.AudioResampler(format="fltp")
        times_s: list[float] = []
        pieces: list[Floats] = []
        for frame in container.decode(audio=0):
            times_s.append(_time_in_file(container, frame.time, source))
            pieces.extend(piece.to_ndarray().mean(axis=0) for piece in to_planar_floats.resample(frame))
        if not pieces:
            raise DoorwardError(f"{source} has no samples. Record it again.")
        rate_hz = container.streams.audio[0].rate
    return Sound(times_s[0], soxr.resample(np.concatenate(pieces), rate_hz, SAMPLE_RATE_HZ))


def chunks(sound: Sound) -> Iterator[Sound]:
    """Cut a sound into the short pieces that a microphone delivers."""
    for start in range(0, len(sound.samples), CHUNK_SAMPLES):
        yield Sound(sound.time_s + start / SAMPLE_RATE_HZ, sound.samples[start : start + CHUNK_SAMPLES])


def replay(face: Source | None, voice: Source | None) -> Iterator[Frame | Sound]:
    """Yield one file's frames and another's sound, or the same one's, in the order of their times."""
    frames = read_frames(face) if face else iter(())
    sounds = chunks(read_sound(voice)) if voice else iter(())
    return heapq.merge(frames, sounds, key=lambda item: item.time_s)


def _open(source: Source) -> BinaryIO:
    if isinstance(source, MemoryFile):
        return io.BytesIO(source.content)
    try:
        return source.open("rb")
    except OSError as error:
        raise DoorwardError(f"Cannot read {source}: {error.strerror}. Check the path.") from error


def _read_photo(source: Source) -> Pixels | None:
    with _open(source) as file:
        try:
            photo = Image.open(file, formats=_PHOTO_FORMATS)
            if photo.width * photo.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            photo.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX), reducing_gap=1.0)
            return np.asarray(ImageOps.exif_transpose(photo).convert("RGB"))
        except UnidentifiedImageError:
            return None
        except Image.DecompressionBombError as error:
            limit = MAX_PHOTO_PIXELS // 10**6
            raise DoorwardError(f"{source} is over the limit of {limit} megapixels. Shrink it.") from error
        except (OSError, ValueError, EOFError, SyntaxError) as error:
            raise DoorwardError(f"{source} is damaged or cut short ({error}). Copy it again.") from error


@contextmanager
def _container(source: Source) -> Iterator[av.container.InputContainer]:
    with _open(source) as file:
        try:
            # With no protocol allowed, a playlist posing as a video cannot reach other files or hosts.
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                yield container
        except (av.FFmpegError, OSError) as error:
            raise DoorwardError(
                f"{source} is cut short, or is not a photo, video or sound. Copy or export it again."
            ) from error


def _time_in_file(container: av.container.InputContainer, time_s: float | None, source: Source) -> float:
    if time_s is None:
        raise DoorwardError(f"{source} has no time stamps. Export it as MP4.")
    time_s -= (container.start_time or 0) / av.time_base
    if max(time_s, (container.duration or 0) / av.time_base) > MAX_DURATION_S:
        raise DoorwardError(f"{source} is longer than the limit of {MAX_DURATION_S} s. Trim it.")
    return time_s
