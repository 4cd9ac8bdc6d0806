"""Cameras as endless streams of frames. They can hang, so run them through `capture.device`."""

import os
import time
from collections.abc import Callable, Iterator

import numpy as np

from doorward.arrays import Pixels
from doorward.errors import DoorwardError
from doorward.media import Frame


def camera_frames(
    of_use: Callable[[], bool] = lambda: True,
    *,
    source: str,
    index: int,
    path: str | None,
    width: int,
    height: int,
    frame_rate: float,
    rotation: int,
    lag_ms: float,
) -> Iterator[Frame]:
    """Takes the [camera] settings as plain values, so that its process need not load the settings library.

    A picture is copied and decoded only if it is `of_use`. That is most of what an idle door would do.
    """
    if source == "usb":
        pictures = _usb_pictures(path or index, (width, height), frame_rate, of_use)
    else:
        pictures = _pi_pictures(index, (width, height), frame_rate, of_use)
    for time_s, rgb in pictures:
        yield Frame(time_s - lag_ms / 1000, np.ascontiguousarray(np.rot90(rgb, -rotation // 90)))


def _pi_pictures(
    index: int, size: tuple[int, int], frame_rate: float, of_use: Callable[[], bool]
) -> Iterator[tuple[float, Pixels]]:
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # ValueError: it was built for another numpy
        raise DoorwardError(
            f"Cannot load picamera2 ({error}). On a Pi, install python3-picamera2 with apt and use a "
            "virtual environment with --system-site-packages and the system's numpy. "
            'For a webcam, set camera.source = "usb".'
        ) from error
    frame_us = round(1e6 / frame_rate)
    try:
        camera = Picamera2(index)
        camera.configure(
            camera.create_video_configuration(
                # Format names read backwards: this one gives R, G, B.
                main={"size": size, "format": "BGR888"},
                controls={"FrameDurationLimits": (frame_us, frame_us)},
            )
        )
        camera.start()
    except (IndexError, RuntimeError) as error:
        raise DoorwardError(
            f"Cannot open Pi camera {index} ({error}). Check its cable, that no other program "
            "uses it, and that this user is in the group `video`."
        ) from error
    while True:
        request = camera.capture_request()
        try:
            if not of_use():
                continue
            rgb, metadata = request.make_array("main"), request.get_metadata()
        finally:
            request.release()
        # The stamp is the monotonic time at which the exposure of the first row ended.
        yield metadata["SensorTimestamp"] / 1e9 - metadata["ExposureTime"] / 2e6, rgb


def _usb_pictures(
    name: str | int, size: tuple[int, int], frame_rate: float, of_use: Callable[[], bool]
) -> Iterator[tuple[float, Pixels]]:
    # Its warnings name no cure, and would come again each time a door reopens an absent camera.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    import cv2

    camera = cv2.VideoCapture(name)
    if not camera.isOpened():
        raise DoorwardError(
            f"Cannot open the camera {name}. Check that it is plugged in, that no other program uses it, "
            "and that you have permission: on macOS under Privacy & Security > Camera, "
            "on Linux as a member of the group `video`."
        )
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    camera.set(cv2.CAP_PROP_FPS, frame_rate)
    while camera.grab():
        time_s = time.monotonic()  # before decoding, whose duration varies
        if not of_use():
            continue
        decoded, bgr = camera.retrieve()
        if decoded:
            yield time_s, np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
    raise DoorwardError(f"The camera {name} gives no pictures. Check its cable and its permission.")
