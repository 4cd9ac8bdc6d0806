"""A pack: the models that need many speakers and faces, and their calibration."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np

from doorward.arrays import Arrays, nest, unnest
from doorward.errors import DoorwardError
from doorward.formats.archive import decode_arrays, encode_arrays

PACK_VERSION = 1

Recipe = Literal["default", "paper"]

# One person's templates for one pack, by trait: "face", "voice" and "lips". A trait may be missing.
Template = Mapping[str, Arrays]


def shipped_path(recipe: Recipe) -> Path:
    return Path(__file__).parent.parent / "packs" / f"english-{recipe}.pack"


@dataclass(frozen=True, eq=False)
class Pack:
    recipe: Recipe
    parts: Mapping[str, Arrays]

    def encode(self) -> bytes:
        header = {"version": np.array(PACK_VERSION), "recipe": np.array(self.recipe)}
        return encode_arrays(nest({"pack": header, **self.parts}))

    @cached_property
    def fingerprint(self) -> str:
        """Names the pack's content. Templates fit only the pack that made them."""
        digest = hashlib.sha256(self.recipe.encode())
        for name, array in sorted(nest(self.parts).items()):
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:16]

    @classmethod
    def decode(cls, data: bytes, source: str) -> Self:
        arrays = decode_arrays(data, source)
        if "pack/version" not in arrays:
            raise DoorwardError(f"{source} is not a pack. Make one with `doorward train`.")
        if (version := int(arrays["pack/version"])) != PACK_VERSION:
            raise DoorwardError(f"{source} has pack format {version}. Upgrade Doorward to read it.")
        parts = unnest(arrays)
        return cls("paper" if str(parts.pop("pack")["recipe"]) == "paper" else "default", parts)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.decode(path.read_bytes(), str(path))
        except OSError as error:
            raise DoorwardError(f"Cannot read the pack {path}: {error.strerror}. Check the path.") from error

    @classmethod
    def shipped(cls, recipe: Recipe = "default") -> Self:
        return cls.read(shipped_path(recipe))
