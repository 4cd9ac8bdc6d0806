"""Elastic matching of one face against many graphs at once (Ben-Yacoub et al., equation 1).

A node costs minus the product of its two feature vectors. For vectors of length 1 that is half their
squared distance, less a constant. An edge costs the squared difference between the moves of its ends.
"""

import numpy as np

from doorward.arrays import Floats, Ints
from doorward.face.grid import COLUMNS, MOVES, NODES

SWEEPS = 2

_ROW, _COLUMN = np.divmod(np.arange(NODES), COLUMNS)
_JOINED = (abs(_ROW[:, None] - _ROW) + abs(_COLUMN[:, None] - _COLUMN) == 1).astype(np.float32)
# With an odd number of columns, even and odd nodes are the two colours of a chessboard. No edge joins two
# nodes of one colour, so all of them can take their best move at once.
_COLOURS = (slice(0, None, 2), slice(1, None, 2))
_STRETCH = _JOINED.sum(axis=1)[:, None, None] * (MOVES**2).sum(axis=1)[:, None]  # (NODES, moves, 1)
_COUNTDOWN = np.arange(len(MOVES), 0, -1, dtype=np.uint8)[:, None]


def match(reachable: Floats, graphs: Floats, stiffness: float) -> tuple[Floats, Ints]:
    """Return minus each graph's cost (people,), and the index in MOVES of each node (NODES, people).

    `reachable` (NODES, moves, size) is the face; `graphs` is (NODES, people, size).
    """
    # People come last throughout, since numpy is quick only along long rows.
    likeness = reachable @ graphs.transpose(0, 2, 1)  # (NODES, moves, people)
    rigid = likeness.sum(axis=0).argmax(axis=0)
    chosen = np.tile(rigid, (NODES, 1))
    moves = MOVES.T.take(chosen, axis=1)  # (2, NODES, people)

    # A node's edges cost the sum of |move - neighbour's move|², of which two terms depend on its own move.
    likeness -= stiffness * _STRETCH
    for colour in _COLOURS * SWEEPS:
        gains = (2 * stiffness * MOVES) @ (_JOINED[colour] @ moves).swapaxes(0, 1)
        gains += likeness[colour]
        chosen[colour] = _best_moves(gains)
        moves[:, colour] = MOVES.T.take(chosen[colour], axis=1)

    own = np.take_along_axis(likeness, chosen[:, None], axis=1).sum(axis=(0, 1))
    return own + stiffness * (moves * (_JOINED @ moves)).sum(axis=(0, 1)), chosen


def _best_moves(gains: Floats) -> Ints:
    """`gains.argmax(axis=1)`, without the copy that would lay each person's moves side by side."""
    unbeaten = ~(gains < gains.max(axis=1, keepdims=True))
    return np.asarray(len(MOVES) - (unbeaten.view(np.uint8) * _COUNTDOWN).max(axis=1))
