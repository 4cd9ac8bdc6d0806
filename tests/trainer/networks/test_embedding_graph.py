"""The ONNX graph against the same layers in plain numpy, and against dlib's own output."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from doorward.face.network_files import EMBEDDER
from doorward_trainer.networks.dlib_weights import read_weights
from doorward_trainer.networks.embedding_graph import embedding_graph

Y, X, CHANNEL = np.indices((150, 150, 3))
PATTERN = ((X * X + 3 * X * Y) // 40 + 70 * CHANNEL).astype(np.uint8)
# Every sixteenth number that dlib 20.0's compute_face_descriptor gives for PATTERN.
FROM_DLIB = [-0.087768, -0.152846, -0.143963, 0.051969, 0.263163, -0.116194, -0.123327, 0.231929]


@pytest.fixture(scope="module")
def weights(dlib_weights):
    return read_weights(dlib_weights.read_bytes())


def windows(planes, side, stride):
    return sliding_window_view(planes, (side, side), axis=(1, 2))[:, ::stride, ::stride]


def convolved(planes, layer):
    padded = np.pad(planes, [(0, 0), (layer.padding,) * 2, (layer.padding,) * 2])
    seen = windows(padded, layer.filters.shape[-1], layer.stride)
    return np.tensordot(layer.filters, seen, ([1, 2, 3], [0, 3, 4])) + layer.bias[:, None, None]


def plain_embedding(weights, rgb):
    stem, *rest = weights.convolutions
    flow = convolved(((rgb - weights.channel_means) / 256).transpose(2, 0, 1), stem).clip(0)
    flow = windows(flow, 3, 2).max(axis=(3, 4))
    for first, second in zip(rest[::2], rest[1::2], strict=True):
        branch = convolved(convolved(flow, first).clip(0), second)
        skip = windows(flow, 2, 2).mean(axis=(3, 4)) if first.stride == 2 else flow
        total = np.zeros(np.maximum(branch.shape, skip.shape))
        for term in (branch, skip):
            total[tuple(map(slice, term.shape))] += term
        flow = total.clip(0)
    return flow.mean(axis=(1, 2)) @ weights.projection


def test_the_conversion_gives_the_bytes_that_a_door_expects(weights):
    assert len(weights.convolutions) == 29
    assert EMBEDDER.matches(embedding_graph(weights))


def test_the_graph_agrees_with_the_plain_layers(weights, networks):
    rgb = np.random.default_rng(0).integers(0, 256, PATTERN.shape, np.uint8)
    np.testing.assert_allclose(networks.embed(rgb), plain_embedding(weights, rgb), atol=1e-5)


def test_the_graph_agrees_with_dlib(networks):
    np.testing.assert_allclose(networks.embed(PATTERN)[::16], FROM_DLIB, atol=1e-5)
