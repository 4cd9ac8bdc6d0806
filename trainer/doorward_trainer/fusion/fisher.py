"""Fisher's linear discriminant (Ben-Yacoub IV-C)."""

import numpy as np

from doorward.arrays import Bools, Floats
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import SigmoidMapping


def fisher_direction(genuine: Floats, impostor: Floats) -> Floats:
    """The unit vector that maximises between-class over within-class scatter, pointing to the genuine."""
    deviations = np.concatenate([points - points.mean(axis=0) for points in (genuine, impostor)])
    # The tiny ridge keeps the scatter invertible when an expert is constant or repeats another.
    scatter = deviations.T @ deviations + 1e-9 * np.eye(deviations.shape[1])
    direction = np.linalg.solve(scatter, genuine.mean(axis=0) - impostor.mean(axis=0))
    return direction / (np.linalg.norm(direction) or 1.0)


class FisherFusion(Fusion):
    def _fit(self, scores: Floats, genuine: Bools) -> None:
        self.mapping_ = SigmoidMapping.fit(scores, genuine)
        mapped = self.mapping_(scores)
        self.direction_ = fisher_direction(mapped[genuine], mapped[~genuine])
        self.centre_: Floats = (mapped[genuine].mean(axis=0) + mapped[~genuine].mean(axis=0)) / 2

    def _fuse(self, scores: Floats) -> Floats:
        return np.asarray((self.mapping_(scores) - self.centre_) @ self.direction_)

    def graph(self, scores: Tensor) -> Tensor:
        return (self.mapping_.graph(scores) - self.centre_) @ self.direction_
