"""The layout of the elastic graph on a straightened face, whose pixels are the unit here.

Features are computed on a lattice. Every third lattice point is a node's home, and a node may
move to any lattice point within REACH steps of it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from doorward.arrays import Floats, Ints

ROWS, COLUMNS = 11, 9
NODES = ROWS * COLUMNS
STEP_PX = 2
STEPS_BETWEEN_NODES = 3
REACH = 2
MARGIN_PX = 6

LATTICE_Y, LATTICE_X = (
    MARGIN_PX + STEP_PX * np.arange((count - 1) * STEPS_BETWEEN_NODES + 2 * REACH + 1)
    for count in (ROWS, COLUMNS)
)
HEIGHT_PX, WIDTH_PX = (int(lattice[-1]) + MARGIN_PX + 1 for lattice in (LATTICE_Y, LATTICE_X))


def _points(across: Ints, down: Ints) -> Floats:
    return np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2).astype(np.float32)


_HOME = slice(REACH, -REACH, STEPS_BETWEEN_NODES)
HOMES_PX = _points(LATTICE_X[_HOME], LATTICE_Y[_HOME])  # (NODES, 2) as x, y, row by row
MOVES = _points(np.arange(-REACH, REACH + 1), np.arange(-REACH, REACH + 1))  # (moves, 2) in steps
STAY = len(MOVES) // 2  # the move that leaves a node at home


def within_reach(lattice: Floats) -> Floats:
    """From features (y, x, size) on the lattice to those that each node can reach (NODES, moves, size)."""
    windows = sliding_window_view(lattice, (2 * REACH + 1, 2 * REACH + 1), axis=(0, 1))
    of_nodes = windows[::STEPS_BETWEEN_NODES, ::STEPS_BETWEEN_NODES]
    return of_nodes.transpose(0, 1, 3, 4, 2).reshape(NODES, len(MOVES), -1)


def at_home(lattice: Floats) -> Floats:
    """From features (y, x, size) on the lattice to those of the undeformed graph (NODES, size)."""
    return lattice[_HOME, _HOME].reshape(NODES, -1)
