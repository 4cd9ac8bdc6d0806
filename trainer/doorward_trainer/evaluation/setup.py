"""What a command's options mean for an evaluation or a training run."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Recipe
from doorward.verify.evidence import EXPERTS
from doorward_trainer.evaluation.cache import Cache, default_folder
from doorward_trainer.networks.fetch import ensure_networks


@dataclass(frozen=True)
class Setup:
    base: Pack
    networks: Networks
    cache: Cache
    method: str | None = None  # None keeps the base pack's fusion method
    experts: tuple[str, ...] = EXPERTS

    @classmethod
    def choose(
        cls,
        *,
        recipe: Recipe | None = None,
        pack: Path | None = None,
        method: str | None = None,
        experts: str | None = None,
        cached: bool = True,
    ) -> Self:
        """`experts` is a list with commas, as typed."""
        base = Pack.read(pack) if pack else Pack.shipped(recipe or "default")
        if recipe and base.recipe != recipe:
            raise DoorwardError(f"{pack} follows the {base.recipe} recipe. Leave out --recipe {recipe}.")
        named = (experts or "").lower().replace(",", " ").split() or EXPERTS
        if unknown := sorted(set(named) - set(EXPERTS)):
            raise DoorwardError(f"--experts has no {unknown[0]!r}. Choose from {', '.join(EXPERTS)}.")
        networks = ensure_networks(embedding=False)
        if "embedding" not in named or base.recipe == "paper":
            networks = Networks.load(embedding=False)
        elif not networks.has_embedding:
            print("Going on without the face embedding. `doorward models fetch` gets it.", file=sys.stderr)
        cache = Cache(default_folder() if cached else None)
        cache.trim()
        return cls(base, networks, cache, method, tuple(expert for expert in EXPERTS if expert in named))
