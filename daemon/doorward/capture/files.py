"""Photos, videos and sound files, as frames and samples on one clock that starts with the file."""

import heapq
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import av
import cv2
import numpy as np
import pillow_heif
import soxr
from av.audio.stream import AudioStream
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image, ImageOps, UnidentifiedImageError

from doorward.arrays import Floats, Pixels
from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

MAX_DURATION_S = 120
MAX_PHOTO_PIXELS = 120_000_000
MAX_VIDEO_PIXELS = 36_000_000  # 8K
# A face at arm's length needs no more. Pictures are shrunk by the largest whole factor that keeps this.
ENOUGH_SIDE_PX = 960
# A faster video is thinned to this, before the work of converting its frames.
MAX_RATE_HZ = 31
CHUNK_SAMPLES = SAMPLE_RATE_HZ // 25

_PHOTO_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "BMP", "TIFF", "PPM")
_QUARTER_TURNS = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
_BURST_S = 0.05  # frames may come this much early, as a webcam's buffered ones do
_MISSING_END_S = 0.5  # of the length that a file states, before it counts as cut short
_STATE_THEIR_LENGTH = ("mov", "matroska", "flac")  # that of an MP3, for one, may be a guess

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow would warn of a phone's 108 megapixels; MAX_PHOTO_PIXELS applies


@dataclass(frozen=True)
class MemoryFile:
    name: str  # for messages
    content: bytes

    def __str__(self) -> str:
        return self.name


Source = Path | MemoryFile
_Stream = TypeVar("_Stream", VideoStream, AudioStream)


def read_frames(source: Source) -> Iterator[Frame]:
    """Yield a photo's one frame, or a video's, upright and with square pixels."""
    if (photo := _read_photo(source)) is not None:
        yield Frame(0.0, photo)
        return
    with _container(source) as container:
        stream = _first(container.streams.video, source, "picture. Give a photo or a video.")
        converter = VideoReformatter()
        _check_size(stream.codec_context.width, stream.codec_context.height, MAX_VIDEO_PIXELS, source)
        stream.codec_context.options["max_pixels"] = str(MAX_VIDEO_PIXELS)  # the size can change midway
        stretch = float(stream.sample_aspect_ratio or 1)
        due_s = -math.inf
        for time_s, frame in _decode(container, stream, source):
            if time_s >= due_s - _BURST_S:
                due_s = max(due_s, time_s) + 1 / MAX_RATE_HZ
                rgb = converter.reformat(frame, format="rgb24").to_ndarray()
                yield Frame(time_s, _as_displayed(np.asarray(rgb, np.uint8), stretch, frame.rotation))


def read_sound(source: Source) -> Sound:
    with _container(source) as container:
        stream = _first(container.streams.audio, source, "sound. Give a sound file, or a video with sound.")
        to_planar_floats = av.AudioResampler(format="fltp")
        times_s: list[float] = []
        pieces: list[Floats] = []
        for time_s, frame in _decode(container, stream, source):
            times_s.append(time_s)
            pieces.extend(piece.to_ndarray().mean(axis=0) for piece in to_planar_floats.resample(frame))
    return Sound(times_s[0], soxr.resample(np.concatenate(pieces), frame.sample_rate, SAMPLE_RATE_HZ))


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
            photo: Image.Image = Image.open(file, formats=_PHOTO_FORMATS)
            _check_size(photo.width, photo.height, MAX_PHOTO_PIXELS, source)
            # A JPEG can be decoded straight to a fraction of its size.
            photo.draft(None, _shrunk(photo.width, photo.height))
            ImageOps.exif_transpose(photo, in_place=True)
            if photo.mode.startswith("I"):  # Pillow would clip these 16 bits to 8
                photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
            return _as_displayed(np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB")))
        except UnidentifiedImageError:
            return None
        except (OSError, ValueError, EOFError, SyntaxError, RuntimeError, LookupError) as error:
            raise DoorwardError(f"{source} is damaged or cut short. Copy it again.") from error


def _check_size(width: int, height: int, most_pixels: int, source: Source) -> None:
    if width * height > most_pixels:
        raise DoorwardError(f"{source} is over the limit of {most_pixels // 10**6} megapixels. Shrink it.")


def _shrunk(width: int, height: int) -> tuple[int, int]:
    factor = max(max(width, height) // ENOUGH_SIDE_PX, 1)
    return max(width // factor, 1), max(height // factor, 1)


def _as_displayed(rgb: Pixels, stretch: float = 1.0, anticlockwise_degrees: float = 0) -> Pixels:
    """`stretch` is a pixel's width over its height."""
    height, width = rgb.shape[:2]
    size = _shrunk(round(width * stretch), height)
    if size != (width, height):
        rgb = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    if quarters := round(anticlockwise_degrees / 90) % 4:
        rgb = np.asarray(cv2.rotate(rgb, _QUARTER_TURNS[quarters - 1]), np.uint8)
    return np.ascontiguousarray(rgb)


@contextmanager
def _container(source: Source) -> Iterator[av.container.InputContainer]:
    with _open(source) as file:
        unreadable = f"{source} is cut short, or is not a photo, video or sound. Copy or export it again."
        try:
            if _is_part_of_a_wav(file):
                raise DoorwardError(f"{source} is cut short. Copy or record it again.")
            # With no protocol allowed, a playlist posing as a video cannot reach other files or hosts.
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                if not (container.streams.video or container.streams.audio):
                    raise DoorwardError(unreadable)
                yield container
        except (av.FFmpegError, OSError, ValueError) as error:
            raise DoorwardError(unreadable) from error


def _is_part_of_a_wav(file: BinaryIO) -> bool:
    """FFmpeg reads such a file without a word. A recorder that writes to a pipe states about 2 or 4 GB."""
    head, size = file.read(8), file.seek(0, io.SEEK_END)
    file.seek(0)
    return head.startswith(b"RIFF") and size < int.from_bytes(head[4:], "little") < 2**30


def _first(streams: Sequence[_Stream], source: Source, lack_and_cure: str) -> _Stream:
    if not streams:
        raise DoorwardError(f"{source} has no {lack_and_cure}")
    if streams[0].codec_context is None:
        raise DoorwardError(f"{source} is in a format that cannot be decoded. Export it as MP4.")
    return streams[0]


def _decode(
    container: av.container.InputContainer, stream: VideoStream | AudioStream, source: Source
) -> Iterator[tuple[float, Any]]:
    """Yield at least one of the stream's frames, each with its time in the file."""
    start_s, promised_s = ((each or 0) / av.time_base for each in (container.start_time, container.duration))
    end_s, empty = 0.0, True
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base) - start_s)
        if max(end_s, promised_s) > MAX_DURATION_S:
            raise DoorwardError(f"{source} is longer than the limit of {MAX_DURATION_S} s. Trim it.")
        for frame in stream.decode(packet) if packet.stream is stream else ():
            if frame.time is None:
                raise DoorwardError(f"{source} has no time stamps. Export it as MP4.")
            end_s, empty = max(end_s, frame.time - start_s), False
            yield frame.time - start_s, frame
    # Some formats count their length from zero, and others from their first frame.
    missing_s = promised_s - end_s - max(start_s, 0)
    if empty or (missing_s > _MISSING_END_S and container.format.name.startswith(_STATE_THEIR_LENGTH)):
        raise DoorwardError(f"{source} is cut short: it ends after {end_s:.1f} s. Copy or record it again.")
