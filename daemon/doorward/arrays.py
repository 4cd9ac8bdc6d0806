"""Names for array types, and the plain form in which models and templates are stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]

# A model or a template. Settings are arrays of no dimensions; nothing needs pickle.
Arrays = Mapping[str, NDArray[Any]]


def stack(templates: Sequence[Arrays]) -> Arrays:
    """Join templates of one pack into a gallery: each array gains a first axis, `people`."""
    return {name: np.stack([template[name] for template in templates]) for name in templates[0]}


def nest(groups: Mapping[str, Arrays]) -> Arrays:
    """Flatten groups of arrays under names of the form `group/name`."""
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def unnest(arrays: Arrays) -> dict[str, Arrays]:
    """Undo `nest`."""
    groups: dict[str, dict[str, NDArray[Any]]] = {}
    for path, array in arrays.items():
        group, name = path.split("/", 1)
        groups.setdefault(group, {})[name] = array
    return dict(groups)
