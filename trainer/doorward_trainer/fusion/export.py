"""Fitted fusions as ONNX models."""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType

from doorward.arrays import Floats
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor

# Pinned, because the newest onnx package writes versions that a door's older onnxruntime refuses.
IR_VERSION = 8
OPSET = 16


def to_onnx(estimator: Fusion, signs: Floats | None = None) -> bytes:
    """`decision_function` as a model: float32 "scores" (trials, experts) to float32 "fused" (trials,).

    `signs` (experts,) holds -1 for each column that was negated before the estimator saw it, and else 1.
    """
    experts = estimator.n_features_in_
    update_registered_converter(
        type(estimator),
        f"Doorward{type(estimator).__name__}",
        shape_fct=lambda operator: None,  # the declared output already has its shape
        convert_fct=lambda scope, operator, container: _convert(scope, operator, container, signs),
        parser=_declare_output,
    )
    model = convert_sklearn(
        estimator,
        name="fusion",
        initial_types=[("scores", FloatTensorType([None, experts]))],
        target_opset=OPSET,
    )
    model.ir_version = IR_VERSION
    model.opset_import[0].version = OPSET  # skl2onnx declares the lowest that this one graph needs
    return bytes(model.SerializeToString())


def _declare_output(scope: Any, model: Fusion, inputs: Any, custom_parsers: Any = None) -> Any:  # noqa: ANN401
    operator = scope.declare_local_operator(f"Doorward{type(model).__name__}", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("fused", FloatTensorType([None])))
    return operator.outputs


def _convert(scope: Any, operator: Any, container: Any, signs: Floats | None) -> None:  # noqa: ANN401
    # In float32 an SVM's large terms of opposite sign would cancel to noise, and the sigmoid would tie early.
    scores = Tensor(operator.inputs[0].full_name, scope, container).as_float()
    if signs is not None:
        scores = scores * signs
    estimator: Fusion = operator.raw_operator
    nothing = (scores.present() @ np.ones(estimator.n_features_in_)).apply("Less", 0.5)
    fused = nothing.apply("Where", np.nan, estimator.graph(scores))
    container.add_node("Cast", [fused.name], [operator.outputs[0].full_name], to=TensorProto.FLOAT)
