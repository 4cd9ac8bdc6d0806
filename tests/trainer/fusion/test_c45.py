"""C4.5 against the worked examples of Quinlan 1993 and Weka's tree for Fisher's irises."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

from doorward_trainer.fusion.c45 import Cases, Node, Split, best_test, grow, pessimistic_error_rate, prune

SUNNY, OVERCAST, RAIN = range(3)
OUTLOOK, TEMPERATURE, HUMIDITY, WINDY = range(4)


def cases(values, labels):
    return Cases(np.array(values, float), np.eye(max(labels) + 1)[labels])


def golf():
    outlook = [SUNNY] * 5 + [OVERCAST] * 4 + [RAIN] * 5
    temperature = [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70]
    humidity = [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96]
    windy = [1, 1, 0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 0, 0]
    play = [1, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1]
    return cases(np.transpose([outlook, temperature, humidity, windy]), play)


def outline(node):
    if node.split is None:
        return node.counts.round(1).tolist()
    return node.split.attribute, node.split.edges[1:-1].round(2).tolist(), *map(outline, node.children)


def test_gain_and_gain_ratio_of_outlook():
    test = best_test(golf(), OUTLOOK, discrete=True)
    assert (test.gain, test.ratio) == pytest.approx((0.246, 0.156), abs=1e-3)


def test_the_golf_tree():
    assert outline(prune(grow(golf(), {OUTLOOK, WINDY}), golf())) == (
        OUTLOOK,
        [0.5, 1.5],
        (HUMIDITY, [77.5], [0, 2], [3, 0]),
        [0, 4],
        (WINDY, [0.5], [0, 3], [2, 0]),
    )


def test_an_unknown_outlook_is_shared_among_the_branches():
    days = golf()
    days.values[5, OUTLOOK] = np.nan
    test = best_test(days, OUTLOOK, discrete=True)
    assert (test.gain, test.ratio) == pytest.approx((0.199, 0.110), abs=1e-3)
    sunny = test.split.divide(days)[SUNNY]
    assert outline(grow(sunny, {OUTLOOK, WINDY})) == (HUMIDITY, [77.5], [0, 2], [3, 0.4])


def test_the_iris_tree():
    flowers = cases(*load_iris(return_X_y=True))
    length, width = 2, 3
    long_petals = (width, [1.55], [0, 0, 3], [0, 2, 1])
    others = (width, [1.75], (length, [4.95], [0, 47, 1], long_petals), [0, 1, 45])
    assert outline(prune(grow(flowers), flowers)) == (width, [0.8], [50, 0, 0], others)


def test_pessimistic_error_rates():
    rates = [pessimistic_error_rate(0, size) for size in (6, 9, 1)]
    assert rates == pytest.approx([0.206, 0.143, 0.750], abs=1e-3)


def test_the_voting_subtree_is_pruned_to_a_leaf():
    votes = cases([[0]] * 6 + [[1]] * 9 + [[2]], [0] * 15 + [1])
    tree = grow(votes, {0})
    assert outline(tree) == (0, [0.5, 1.5], [6, 0], [9, 0], [0, 1])
    assert outline(prune(tree, votes)) == [15, 1]


def test_a_branch_is_raised_over_a_needless_test():
    points = cases([[index < 4, index % 2] for index in range(40)], [index % 2 for index in range(40)])
    leaf, halves = Node(np.zeros(2)), np.array([-np.inf, 0.5, np.inf])
    tree = Node(leaf.counts, Split(0, halves), (Node(leaf.counts, Split(1, halves), (leaf, leaf)), leaf))
    assert outline(prune(tree, points)) == (1, [0.5], [20, 0], [0, 20])
