"""The text-independent expert: how alike two voices' covariances are in shape (Ben-Yacoub, equations 3 to 5)."""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.voice.features import STATIC_DIMENSIONS, Features


def covariance(vectors: Floats) -> Floats:
    """Equations 3 and 4, for (frames, dimensions)."""
    return np.cov(vectors, rowvar=False)


def distances(probe: Floats, clients: Floats, client_inverses: Floats) -> Floats:
    """Equation 5: one covariance against (people, dimensions, dimensions). Zero for equal shapes."""
    flat = (len(clients), -1)
    forth = client_inverses.reshape(flat) @ probe.ravel()
    back = clients.reshape(flat) @ np.linalg.inv(probe).ravel()
    return np.asarray(np.log(forth * back / len(probe) ** 2))


class Sphericity:
    def __init__(self, arrays: Arrays) -> None:
        # (BANDS, dimensions) from spectra to features; without it, the HMMs' static features serve.
        self._projection = arrays.get("projection")
        self._ridge = float(arrays["ridge"])
        self._cohort = SphericityGallery(arrays["cohort"]) if "cohort" in arrays else None

    def covariance(self, recordings: Sequence[Features]) -> Floats:
        vectors = np.concatenate([self._vectors(features)[features.is_speech] for features in recordings])
        return np.asarray(covariance(vectors) + self._ridge * np.eye(vectors.shape[1]), np.float32)

    def score(self, features: Features, gallery: "SphericityGallery") -> Floats:
        probe = self.covariance([features])
        scores = -gallery.distances(probe)
        if self._cohort is None:
            return scores
        # Few frames, noise and odd digits move a probe away from everyone, so the cohort's distance is the zero.
        return np.asarray(scores + self._cohort.distances(probe).mean(), np.float64)

    def _vectors(self, features: Features) -> Floats:
        if self._projection is None:
            return features.frames[:, :STATIC_DIMENSIONS]
        return features.spectra @ self._projection


class SphericityGallery:
    def __init__(self, covariances: Floats) -> None:
        self._covariances = covariances.astype(np.float32)
        self._inverses = np.linalg.inv(self._covariances)

    def distances(self, probe: Floats) -> Floats:
        return distances(probe, self._covariances, self._inverses)
