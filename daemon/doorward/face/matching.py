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
_STRETCH = _JOINED.sum(axis=1)[:, None, None] * (MOVES**2).sum(axis=1)  # (NODES, 1, moves)


def match(reachable: Floats, graphs: Floats, stiffness: float) -> tuple[Floats, Ints]:
    """Return minus each graph's cost (people,), and the index in MOVES of each node (NODES, people).

    `reachable` (NODES, moves, size) is the face; `graphs` is (NODES, people, size).
    """
    likeness = graphs @ reachable.transpose(0, 2, 1)  # (NODES, people, moves)
    rigid = likeness.sum(axis=0).argmax(axis=1)
    chosen = np.tile(rigid, (NODES, 1))
    moves = MOVES.take(chosen, axis=0)  # (NODES, people, 2)

    # A node's edges cost the sum of |move - neighbour's move|², of which two terms depend on its own move.
    likeness -= stiffness * _STRETCH
    for colour in _COLOURS * SWEEPS:
        neighbours = _JOINED[colour] @ moves.reshape(NODES, -1)
        gains = (neighbours.reshape(-1, 2) @ (2 * stiffness * MOVES.T)).reshape(likeness[colour].shape)
        gains += likeness[colour]
        chosen[colour] = gains.argmax(axis=2)
        moves[colour] = MOVES.take(chosen[colour], axis=0)

    pulls = (_JOINED @ moves.reshape(NODES, -1)).reshape(moves.shape)
    own = np.take_along_axis(likeness, chosen[..., None], axis=2).sum(axis=(0, 2))
    return own + stiffness * (moves * pulls).sum(axis=0).sum(axis=1), chosen
