"""Fusion methods, as scikit-learn estimators that export to ONNX."""

from collections.abc import Callable

from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.bayes import BayesFusion
from doorward_trainer.fusion.default import DefaultFusion
from doorward_trainer.fusion.export import to_onnx
from doorward_trainer.fusion.fisher import FisherFusion
from doorward_trainer.fusion.mlp import MlpFusion
from doorward_trainer.fusion.svm import GaussianSvmFusion, PolynomialSvmFusion
from doorward_trainer.fusion.tree import TreeFusion
from doorward_trainer.fusion.weighted_sum import WeightedSumFusion

__all__ = ["METHODS", "DefaultFusion", "Fusion", "to_onnx"]

METHODS: dict[str, Callable[..., Fusion]] = {
    "svm-poly": PolynomialSvmFusion,
    "svm-gauss": GaussianSvmFusion,
    "bayes": BayesFusion,
    "fisher": FisherFusion,
    "c45": TreeFusion,
    "mlp": MlpFusion,
    "weighted-sum": WeightedSumFusion,
    "default": DefaultFusion,
}
