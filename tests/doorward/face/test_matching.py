"""The matcher against Ben-Yacoub's equation 1, written out node by node and edge by edge."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorward.face.egm import unit
from doorward.face.grid import COLUMNS, MOVES, NODES, ROWS
from doorward.face.matching import SWEEPS, match

EDGES = [(node, node + 1) for node in range(NODES) if (node + 1) % COLUMNS]
EDGES += [(node, node + COLUMNS) for node in range((ROWS - 1) * COLUMNS)]


def node_cost(face, graph, node, move):
    return np.sum((face[node, move] - graph[node]) ** 2) / 2


def edge_cost(move, other):
    return np.sum((MOVES[move] - MOVES[other]) ** 2)


def distance(face, graph, chosen, stiffness):
    nodes = sum(node_cost(face, graph, node, chosen[node]) for node in range(NODES))
    return nodes + stiffness * sum(edge_cost(chosen[a], chosen[b]) for a, b in EDGES)


def plain_rigid(face, graph):
    return [min(range(len(MOVES)), key=lambda move: distance(face, graph, [move] * NODES, 0))] * NODES


def plain_deformable(face, graph, stiffness):
    chosen = plain_rigid(face, graph)
    for node in [*range(0, NODES, 2), *range(1, NODES, 2)] * SWEEPS:
        neighbours = [sum(edge) - node for edge in EDGES if node in edge]
        costs = [
            node_cost(face, graph, node, move)
            + stiffness * sum(edge_cost(move, chosen[other]) for other in neighbours)
            for move in range(len(MOVES))
        ]
        chosen[node] = int(np.argmin(costs))
    return chosen


def random_jets(seed, *shape):
    return unit(np.random.default_rng(seed).standard_normal((*shape, 12)))


@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from([0.005, 0.05, 0.3]))
def test_every_graph_settles_and_scores_as_in_the_plain_matcher(seed, stiffness):
    face, graphs = random_jets(seed, NODES, len(MOVES)), random_jets(seed + 1, NODES, 2)
    scores, chosen = match(face, graphs, stiffness)
    for person, graph in enumerate(graphs.transpose(1, 0, 2)):
        expected = plain_deformable(face, graph, stiffness)
        assert chosen[:, person].tolist() == expected
        assert NODES - scores[person] == pytest.approx(distance(face, graph, expected, stiffness), abs=1e-3)


def test_a_stiff_graph_keeps_its_rigid_match_and_a_softer_one_only_gains():
    face, graphs = random_jets(0, NODES, len(MOVES)), random_jets(1, NODES, 1)
    (rigid,), chosen = match(face, graphs, 10.0)
    assert chosen[:, 0].tolist() == plain_rigid(face, graphs[:, 0])
    (soft,), (slack,) = (match(face, graphs, stiffness)[0] for stiffness in (0.05, 0.0))
    assert rigid < soft < slack
    assert slack == pytest.approx(np.einsum("nms,ns->nm", face, graphs[:, 0]).max(axis=1).sum())


def test_a_known_deformation_is_found_and_costs_its_stretched_edges():
    face = random_jets(0, NODES, len(MOVES))
    # The whole face is one step to the right, and its last three rows also one step down.
    moves = np.where(np.arange(NODES)[:, None] < NODES - 3 * COLUMNS, [1, 0], [1, 1])
    truth = (moves[:, None] == MOVES).all(axis=2).argmax(axis=1)
    (score,), chosen = match(face, face[np.arange(NODES), truth][:, None], 0.01)
    np.testing.assert_array_equal(chosen[:, 0], truth)
    assert score == pytest.approx(NODES - 0.01 * COLUMNS)
