"""Whitening, for the face's and the voice's projections."""

import numpy as np

from doorward.arrays import Floats


def whitening(covariances: Floats, ridge: float) -> Floats:
    """(..., n, n) to the same shape. `ridge` is a share of the mean variance."""
    variances, directions = np.linalg.eigh(covariances)
    floored = variances + ridge * variances.mean(axis=-1, keepdims=True)
    return np.asarray(directions / np.sqrt(floored)[..., None, :])
