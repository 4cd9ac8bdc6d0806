"""The pretrained networks' files, and where they are kept. Importing this loads no runtime."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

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


def models_folder() -> Path:
    named = os.environ.get("DOORWARD_MODELS")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("doorward") / "models"


def door_files(folder: Path) -> list[NetworkFile]:
    """The files of `folder` that a door runs. Only the embedding may be absent."""
    return [DETECTOR, LANDMARKER, *([EMBEDDER] if (folder / EMBEDDER.name).exists() else [])]
