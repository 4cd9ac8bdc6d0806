"""Stands in for picamera2, and refuses what it would. It hangs for good once CAMERA_HANG_FILE appears."""

import os
import threading
import time
from pathlib import Path

import numpy as np

# Red is the scripted verifier's number for Ada, so swapped channels would be somebody else.
COLOUR_RGB = (1, 200, 3)
_CHANNELS = {"BGR888": COLOUR_RGB, "RGB888": COLOUR_RGB[::-1], "XBGR8888": (*COLOUR_RGB, 255)}


class CompletedRequest:
    def __init__(self, request, picam2):
        self._time_ns, self._camera = request, picam2

    def make_array(self, name):
        width, height = self._camera.config[name]["size"]
        row = np.tile(np.uint8(_CHANNELS[self._camera.config[name]["format"]]), (width, 1))
        return np.tile(row, (height, 1, 1))

    def get_metadata(self):
        return {"SensorTimestamp": self._time_ns, "ExposureTime": 10_000}

    def release(self):
        self._camera.buffers.release()


class Picamera2:
    def __init__(self, camera_num=0):
        if camera_num != 0:
            raise IndexError("list index out of range")
        self.config = self.buffers = None

    def create_video_configuration(self, main={}, controls={}):  # noqa: B006
        main = {"format": "XBGR8888", "size": (1280, 720)} | main
        return {"main": main, "controls": {"FrameDurationLimits": (33_333, 33_333)} | controls}

    def configure(self, camera_config=None):
        self.config = camera_config

    def start(self):
        self.buffers = threading.BoundedSemaphore(6)
        self._due_s = time.monotonic()

    def capture_request(self):
        self.buffers.acquire()
        if Path(os.environ.get("CAMERA_HANG_FILE", "/nonexistent")).exists():
            threading.Event().wait()
        self._due_s += self.config["controls"]["FrameDurationLimits"][0] / 1e6
        time.sleep(max(self._due_s - time.monotonic(), 0))
        return CompletedRequest(round(self._due_s * 1e9), self)
