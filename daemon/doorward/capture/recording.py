"""Frames and sound as a video that `capture.files` reads back."""

from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from av.video.stream import VideoStream

from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

_MILLISECOND = Fraction(1, 1000)


def write_video(file: BinaryIO, items: Iterable[Frame | Sound], *, compressed: bool) -> None:
    """Each frame keeps its own time, counted from the earliest item. The sound must be unbroken.

    Compressed is H.264 and FLAC in Matroska. Uncompressed is NUT, which is large, quick and exact.
    """
    items = list(items)
    frames = [item for item in items if isinstance(item, Frame)]
    sounds = [item for item in items if isinstance(item, Sound)]
    if not frames or not sounds:
        raise DoorwardError("The recording lacks pictures or sound. Check the camera and the microphone.")
    start_s = min(frames[0].time_s, sounds[0].time_s)
    with av.open(file, "w", format="matroska" if compressed else "nut") as container:
        video = _video_stream(container, frames[0], compressed)
        audio = container.add_stream(
            "flac" if compressed else "pcm_f32le", rate=SAMPLE_RATE_HZ, layout="mono"
        )
        samples = np.concatenate([sound.samples for sound in sounds]).astype(np.float32)
        block = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        block.sample_rate, block.time_base = SAMPLE_RATE_HZ, Fraction(1, SAMPLE_RATE_HZ)
        block.pts = round((sounds[0].time_s - start_s) * SAMPLE_RATE_HZ)
        container.mux([*audio.encode(block), *audio.encode(None)])
        milliseconds = -1
        for frame in frames:
            # A webcam can hand over two buffered frames at once, and times in a file must rise.
            milliseconds = max(round((frame.time_s - start_s) * 1000), milliseconds + 1)
            picture = av.VideoFrame.from_ndarray(frame.rgb, format="rgb24")
            picture.time_base, picture.pts = _MILLISECOND, milliseconds
            container.mux(video.encode(picture))
        container.mux(video.encode(None))


def _video_stream(container: av.container.OutputContainer, first: Frame, compressed: bool) -> VideoStream:
    height, width = first.rgb.shape[:2]
    if compressed:
        video = container.add_stream("libx264", options={"crf": "18", "preset": "veryfast"})
        video.codec_context.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
    else:
        video = container.add_stream("rawvideo")
        video.codec_context.pix_fmt = "rgb24"
    video.codec_context.height, video.codec_context.width = height, width
    video.codec_context.time_base = _MILLISECOND
    return video
