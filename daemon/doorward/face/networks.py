"""How each pretrained network is run on one picture."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

from doorward.arrays import Floats, Pixels
from doorward.face.network_files import DETECTOR, EMBEDDER, LANDMARKER, door_files, models_folder

DETECTOR_SIDE_PX = 128
LANDMARKER_SIDE_PX = 192
EMBEDDER_SIDE_PX = 150
EMBEDDING_SIZE = 128

_Interpreter: Any = Interpreter  # some of its releases claim to be typed, and none is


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
