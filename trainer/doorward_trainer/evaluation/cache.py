"""Results kept between runs, under the hash of everything that they depend on. No pickle is involved."""

import dataclasses
import functools
import hashlib
import importlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import platformdirs
from numpy.typing import NDArray

import doorward
import doorward_trainer
from doorward.errors import DoorwardError
from doorward.formats.archive import decode_arrays, encode_arrays, write_atomically
from doorward.reasons import Reason

MAX_CACHE_BYTES = 2 * 2**30

Result = TypeVar("Result")


def default_folder() -> Path:
    return platformdirs.user_cache_path("doorward") / "evaluation"


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # None keeps nothing

    def remember(self, key: object, compute: Callable[[], Result]) -> Result:
        """`key` holds strings, numbers and lists of them, and paths, which stand for their content."""
        if self.folder is None:
            return compute()
        path = self.folder / f"{_digest([_code_digest(), key])}.npz"
        try:
            arrays = decode_arrays(path.read_bytes(), str(path))
        except (OSError, DoorwardError):
            result, leaves = compute(), dict[str, NDArray[Any]]()
            outline = json.dumps(_flatten(result, leaves))
            # The entries hold features of people's faces and voices.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, encode_arrays({"outline": np.array(outline), **leaves}))
            return result
        path.touch()
        restored: Result = _restore(json.loads(str(arrays["outline"])), arrays)
        return restored

    def trim(self) -> None:
        """Delete the entries longest unused, down to the size limit."""
        entries = [(path.stat(), path) for path in self.folder.glob("*.npz")] if self.folder else []
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > MAX_CACHE_BYTES:
                path.unlink(missing_ok=True)


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key, default=_content_digest).encode()).hexdigest()


def _content_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"{path}: {error.strerror}"


@functools.cache
def _code_digest() -> str:
    roots = (Path(package.__path__[0]) for package in (doorward, doorward_trainer))
    return _digest([sorted(root.rglob("*.py")) for root in roots])


def _flatten(value: object, leaves: dict[str, NDArray[Any]]) -> list[Any]:
    """Describe `value` for JSON as [kind, content], moving its arrays into `leaves`."""
    if isinstance(value, np.ndarray | np.generic):
        leaves[name := str(len(leaves))] = np.asarray(value)
        return ["array" if isinstance(value, np.ndarray) else "number", name]
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return ["object", [type(value).__module__, type(value).__name__, _flatten(fields, leaves)]]
    if isinstance(value, Mapping):
        return ["dict", {name: _flatten(each, leaves) for name, each in value.items()}]
    if isinstance(value, tuple | list):
        return [type(value).__name__, [_flatten(each, leaves) for each in value]]
    return ["reason" if isinstance(value, Reason) else "plain", value]


def _restore(outline: list[Any], leaves: Mapping[str, NDArray[Any]]) -> Any:  # noqa: ANN401
    match outline:
        case ["array", name]:
            return leaves[name]
        case ["number", name]:
            return leaves[name][()]
        case ["object", [module, name, fields]] if module.split(".")[0] in ("doorward", "doorward_trainer"):
            if dataclasses.is_dataclass(kind := vars(importlib.import_module(module))[name]):
                return kind(**_restore(fields, leaves))  # type: ignore[operator]
        case ["dict", items]:
            return {name: _restore(each, leaves) for name, each in items.items()}
        case ["tuple" | "list" as sequence, items]:
            return (tuple if sequence == "tuple" else list)(_restore(each, leaves) for each in items)
        case ["reason", name]:
            return Reason(name)
        case ["plain", value]:
            return value
    raise DoorwardError(f"The cache holds an entry of an unknown kind. Delete {default_folder()}.")
