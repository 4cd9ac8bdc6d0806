"""The pretrained networks: where their files are kept, and how each is run on one picture."""

import functools
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import onnxruntime
import platformdirs
from ai_edge_litert.interpreter import Interpreter

from doorward.arrays import Floats, Pixels
from doorward.errors import DoorwardError


@dataclass(frozen=True)
class NetworkFile:
    name: str
    sha256: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def checked_path(self, folder: Path) -> Path:
        self.read(folder)
        return folder / self.name

    def read(self, folder: Path) -> bytes:
        path = folder / self.name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise DoorwardError(
                f"Cannot read the network {path}: {error.strerror}. Run `doorward models fetch`."
            ) from error
        if not self.matches(content):
            raise DoorwardError(
                f"{path} is damaged or of another version: its SHA-256 differs. "
                "Delete it and run `doorward models fetch`."
            )
        return content


DETECTOR = NetworkFile(
    "face_detection_short_range.tflite", "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
)
LANDMARKER = NetworkFile(
    "face_landmark.tflite", "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
)
# dlib's weights as the trainer rewrites them. The rewriting gives the same bytes on every machine.
EMBEDDER = NetworkFile(
    "face_embedding_v1.onnx", "7e092921a6db2775230d00a76f0ba1c17336d0c2d0e78c75556536c20ad00475"
)

DETECTOR_SIDE_PX = 128
LANDMARKER_SIDE_PX = 192
EMBEDDER_SIDE_PX = 150
EMBEDDING_SIZE = 128

_Interpreter: Any = Interpreter  # some of its releases claim to be typed, and none is


def models_folder() -> Path:
    named = os.environ.get("DOORWARD_MODELS")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("doorward") / "models"


def door_files(folder: Path) -> list[NetworkFile]:
    """The files of `folder` that a door runs. Only the embedding may be absent."""
    return [DETECTOR, LANDMARKER, *([EMBEDDER] if (folder / EMBEDDER.name).exists() else [])]


class Networks:
    """Threads may share one. It pickles as its folder, and a worker process loads that folder once."""

    def __init__(self, folder: Path, embedding: bool) -> None:
        cv2.setNumThreads(1)
        self.folder = folder
        self._detector = _LiteNetwork(DETECTOR.read(folder))
        self._landmarker = _LiteNetwork(LANDMARKER.read(folder))
        self._embedder = _OnnxNetwork(EMBEDDER.checked_path(folder)) if embedding else None

    @classmethod
    def load(cls, folder: Path | None = None, *, embedding: bool = True) -> Self:
        """Load the folder's networks, with the embedding if it is wanted and there."""
        folder = folder or models_folder()
        return cls(folder, embedding and EMBEDDER in door_files(folder))

    def __reduce__(self) -> tuple[object, tuple[Path, bool]]:
        return _load_once, (self.folder, self.has_embedding)

    @property
    def has_embedding(self) -> bool:
        return self._embedder is not None

    def detect(self, rgb: Pixels) -> tuple[Floats, Floats]:
        """For each of 896 anchors: a box and six points (896, 8, 2) in px from it, and a logit (896,)."""
        shapes, logits = self._detector.run(rgb, 2 / 255, -1.0)
        return shapes.reshape(-1, 8, 2), logits.ravel()

    def landmarks(self, rgb: Pixels) -> tuple[Floats, float]:
        """The mesh (468, 3) in the crop's px, and the logit that the crop shows a face."""
        mesh, logit = self._landmarker.run(rgb, 1 / 255, 0.0)
        return mesh.reshape(-1, 3), logit.item()

    def embed(self, rgb: Pixels) -> Floats | None:
        """The embedding (128,) of an aligned face, or None without that network."""
        return self._embedder.run(rgb) if self._embedder else None


@functools.cache
def _load_once(folder: Path, embedding: bool) -> Networks:
    return Networks(folder, embedding)


class _LiteNetwork:
    def __init__(self, content: bytes) -> None:
        with _stderr_silenced():
            self._interpreter = _Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._lock = threading.Lock()

    def run(self, rgb: Pixels, scale: float, offset: float) -> list[Floats]:
        values = cv2.addWeighted(rgb, scale, rgb, 0.0, offset, dtype=cv2.CV_32F)
        with self._lock:
            self._interpreter.set_tensor(self._input, values[None])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(output) for output in self._outputs]


class _OnnxNetwork:
    def __init__(self, path: Path) -> None:
        """From a path, since a session that is given the content keeps it for good."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def run(self, rgb: Pixels) -> Floats:
        planes = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32)
        embedding: Floats = self._session.run(None, {"rgb": planes})[0][0]
        return embedding


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting that stops it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null:
            os.dup2(null.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
