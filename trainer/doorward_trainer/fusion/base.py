"""What all fusion methods share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from doorward.arrays import Bools, Floats
from doorward.errors import DoorwardError
from doorward_trainer.fusion.graph import Tensor

MIN_TRIALS_OF_A_KIND = 2


class Fusion(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Scores (trials, experts), on any scale and NaN for an absent expert, to one score a trial."""

    def fit(self, scores: ArrayLike, y: ArrayLike) -> Self:
        """`y` (trials,) is true for a genuine trial and false for an impostor."""
        values, labels = validate_data(self, scores, y, dtype=np.float64, ensure_all_finite="allow-nan")
        scored = ~np.isnan(values).all(axis=1)
        genuine = labels[scored] > 0
        if min(genuine.sum(), (~genuine).sum()) < MIN_TRIALS_OF_A_KIND:
            raise DoorwardError(
                f"Fitting a fusion needs at least {MIN_TRIALS_OF_A_KIND} genuine and {MIN_TRIALS_OF_A_KIND} "
                f"impostor trials with scores, and there are {genuine.sum()} and {(~genuine).sum()}. "
                "Add development trials."
            )
        self.classes_ = np.unique(labels)
        self._fit(values[scored], genuine)
        return self

    def decision_function(self, scores: ArrayLike) -> Floats:
        """(trials,): above zero where the method would accept, and NaN where every expert is absent."""
        values = self._checked(scores)
        return np.where(np.isnan(values).all(axis=1), np.nan, self._fuse(values))

    def predict(self, scores: ArrayLike) -> NDArray[Any]:
        return np.asarray(np.where(self.decision_function(scores) > 0, self.classes_[-1], self.classes_[0]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _checked(self, scores: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, scores, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        )

    @abstractmethod
    def _fit(self, scores: Floats, genuine: Bools) -> None: ...

    @abstractmethod
    def _fuse(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def graph(self, scores: Tensor) -> Tensor:
        """`_fuse` as ONNX nodes."""
