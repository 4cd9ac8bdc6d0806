"""dlib's face recognition network as an ONNX graph, so that a door needs no dlib.

The door checks the result by its SHA-256. The messages are therefore filled in field by field:
onnx's helpers add defaults that change between its versions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import AttributeProto, ModelProto, TensorProto

from doorward.face.networks import EMBEDDER_SIDE_PX, EMBEDDING_SIZE
from doorward_trainer.networks.dlib_weights import Convolution, Weights


class _Graph:
    def __init__(self) -> None:
        self.model = ModelProto(ir_version=8)
        self.model.opset_import.add(version=17)
        self.model.graph.name = "face embedding"

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: list[int]) -> str:
        """Append a node, and return the name of its output. Arrays among `inputs` become constants."""
        name = f"{operator}{len(self.model.graph.node)}"
        node = self.model.graph.node.add(op_type=operator, output=[name])
        for place, value in enumerate(inputs):
            node.input.append(value if isinstance(value, str) else self._constant(f"{name}.{place}", value))
        for key, values in attributes.items():
            node.attribute.add(name=key, type=AttributeProto.INTS, ints=values)
        return name

    def convolve(self, source: str, layer: Convolution) -> str:
        return self.add(
            "Conv", source, layer.filters, layer.bias, strides=[layer.stride] * 2, pads=[layer.padding] * 4
        )

    def grow(self, source: str, channels: int, side: int) -> str:
        """Add zeros after the last channel, row and column, as dlib does to sum unequal tensors."""
        if not (channels or side):
            return source
        return self.add("Pad", source, np.array([0, 0, 0, 0, 0, channels, side, side], np.int64))

    def encode(self, source: str, result: str) -> bytes:
        graph = self.model.graph
        for ends, name, shape in (
            (graph.input, source, (1, 3, EMBEDDER_SIDE_PX, EMBEDDER_SIDE_PX)),
            (graph.output, result, (1, EMBEDDING_SIZE)),
        ):
            tensor = ends.add(name=name).type.tensor_type
            tensor.elem_type = TensorProto.FLOAT
            for size in shape:
                tensor.shape.dim.add(dim_value=size)
        return bytes(self.model.SerializeToString(deterministic=True))

    def _constant(self, name: str, value: NDArray[Any]) -> str:
        kind = TensorProto.INT64 if value.dtype == np.int64 else TensorProto.FLOAT
        self.model.graph.initializer.add(
            name=name, data_type=kind, dims=value.shape, raw_data=value.tobytes()
        )
        return name


def embedding_graph(weights: Weights) -> bytes:
    """The graph from `rgb` (1, 3, 150, 150), from 0 to 255, to the embedding (1, 128)."""
    graph = _Graph()
    stem, *rest = weights.convolutions
    flow = graph.add("Sub", "rgb", weights.channel_means.reshape(1, 3, 1, 1))
    flow = graph.add("Div", flow, np.array(256, np.float32))
    flow = graph.add("Relu", graph.convolve(flow, stem))
    flow = graph.add("MaxPool", flow, kernel_shape=[3, 3], strides=[2, 2])
    side = _shrunk(_shrunk(EMBEDDER_SIDE_PX, 7), 3)
    for first, second in zip(rest[::2], rest[1::2], strict=True):
        branch = graph.convolve(graph.add("Relu", graph.convolve(flow, first)), second)
        if first.stride == 2:
            outputs, inputs = first.filters.shape[:2]
            flow = graph.add("AveragePool", flow, kernel_shape=[2, 2], strides=[2, 2])
            flow = graph.grow(flow, outputs - inputs, 0)
            branch = graph.grow(branch, 0, _shrunk(side, 2) - _shrunk(side, 3))
            side = _shrunk(side, 2)
        flow = graph.add("Relu", graph.add("Add", branch, flow))
    flow = graph.add("Flatten", graph.add("GlobalAveragePool", flow))
    return graph.encode("rgb", graph.add("MatMul", flow, weights.projection))


def _shrunk(side: int, window: int) -> int:
    """The side that is left by a window that moves in steps of two, without padding."""
    return (side - window) // 2 + 1
