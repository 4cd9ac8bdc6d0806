"""Arrays as bytes, and files that are written whole or not at all."""

import functools
import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Arrays
from doorward.errors import DoorwardError

MAX_UNPACKED_BYTES = 512 * 2**20
_HEADER_START = 10  # of a `.npy`, after its mark, its version and the header's length


def encode_arrays(arrays: Arrays) -> bytes:
    """Return a compressed `.npz`. Equal arrays give equal bytes."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **dict(sorted(arrays.items())))
    return buffer.getvalue()


def decode_arrays(data: bytes, source: str) -> Arrays:
    """Undo `encode_arrays`. `source` names the data in the DoorwardError raised if it is damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DoorwardError(f"{source} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB, the limit.")
            return {
                sys.intern(name.removesuffix(".npy")): _array(archive.read(name))
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise DoorwardError(f"{source} is damaged or of another kind ({error}). Copy it again.") from error


def _array(content: bytes) -> NDArray[Any]:
    """Read a `.npy`. Unlike `np.load`, it never unpickles, and parses a header that recurs only once."""
    start = content.index(b"\n", _HEADER_START) + 1
    shape, fortran_order, dtype = _header(content[:start])
    return (
        np.frombuffer(content, dtype, offset=start)
        .reshape(shape, order="F" if fortran_order else "C")
        .copy("K")
    )


@functools.lru_cache(maxsize=64)
def _header(content: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an unknown version of array")
    return np.lib.format.read_array_header_1_0(file)


def write_atomically(path: Path, data: bytes | Iterable[bytes], *, mode: int = 0o600) -> None:
    """Replace `path` so that a crash or power cut leaves either the old content or the new."""
    try:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    except OSError as error:
        error.filename = str(path.parent)  # The temporary file's name would mean nothing to the user.
        raise
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        temporary.chmod(mode)
        replace_durably(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def replace_durably(source: Path, path: Path) -> None:
    source.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
