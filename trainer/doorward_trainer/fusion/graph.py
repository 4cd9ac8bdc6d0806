"""Arithmetic that writes ONNX nodes, so that a model's graph reads like its formula."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

Operand: TypeAlias = "Tensor | NDArray[Any] | float"


@dataclass(frozen=True)
class Tensor:
    """A value in the graph that skl2onnx is building. Numbers are float64 throughout."""

    name: str
    scope: Any  # skl2onnx's giver of unique names
    container: Any  # skl2onnx's collector of nodes and constants

    def apply(self, operator: str, *others: Operand, **attributes: int) -> "Tensor":
        output = self.scope.get_unique_variable_name(operator.lower())
        inputs = [self.name, *(self.constant(other).name for other in others)]
        self.container.add_node(operator, inputs, [output], name=output, **attributes)
        return Tensor(output, self.scope, self.container)

    def constant(self, value: Operand) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        name = self.scope.get_unique_variable_name("constant")
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.container.add_initializer(name, kind, list(array.shape), array.ravel().tolist())
        return Tensor(name, self.scope, self.container)

    def as_float(self) -> "Tensor":
        return self.apply("Cast", to=TensorProto.DOUBLE)

    def present(self) -> "Tensor":
        """1 for a number and 0 for NaN."""
        return self.apply("IsNaN").apply("Not").as_float()

    def filled(self, value: Operand) -> "Tensor":
        """With `value` in place of NaN."""
        return self.apply("IsNaN").apply("Where", value, self)

    def __add__(self, other: Operand) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> "Tensor":
        return self.apply("Div", other)

    def __matmul__(self, other: Operand) -> "Tensor":
        return self.apply("MatMul", other)
