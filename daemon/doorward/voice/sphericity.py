"""The text-independent expert: how alike two voices' covariances are (Ben-Yacoub, equations 3 to 5)."""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.voice.features import Features

# A voice is measured against this share of the cohort: those nearest, who share its kind of microphone.
_NEAREST_SHARE = 0.2
# How much the enrolment's distance from the cohort counts, beside the answer's.
_ENROLMENT_WEIGHT = 0.25


def covariance(vectors: Floats) -> Floats:
    """Equations 3 and 4, for (frames, dimensions)."""
    return np.cov(vectors, rowvar=False)


def distances(probe: Floats, clients: Floats, client_inverses: Floats) -> Floats:
    """Equation 5: one covariance against (people, dimensions, dimensions). Zero for equal shapes."""
    flat = (len(clients), -1)
    forth = client_inverses.reshape(flat) @ probe.ravel()
    back = clients.reshape(flat) @ np.linalg.inv(probe).ravel()
    return np.asarray(np.log(forth * back / len(probe) ** 2))


class SphericityGallery:
    def __init__(self, covariance: Floats, oddness: Floats | float = 0.0) -> None:
        """(people, dimensions, dimensions), and (people,) each one's log distance from the cohort."""
        self.oddness = oddness
        self._covariances = covariance.astype(np.float32)
        self._inverses = np.linalg.inv(self._covariances)

    def distances(self, probe: Floats) -> Floats:
        return distances(probe, self._covariances, self._inverses)


class Sphericity:
    def __init__(self, arrays: Arrays) -> None:
        # (BANDS, dimensions) from spectra to features; without it, the papers' LPCC serve.
        self._projection = arrays.get("projection")
        self._ridge = float(arrays["ridge"])
        self._cohort = SphericityGallery(arrays["cohort"]) if "cohort" in arrays else None

    def covariance(self, recordings: Sequence[Features]) -> Floats:
        vectors = np.concatenate([self._vectors(features)[features.is_speech] for features in recordings])
        return np.asarray(covariance(vectors) + self._ridge * np.eye(vectors.shape[1]), np.float32)

    def enrol(self, recordings: Sequence[Features]) -> Arrays:
        enrolled = self.covariance(recordings)
        oddness = _log_distance_from(self._cohort, enrolled) if self._cohort else 0.0
        return {"covariance": enrolled, "oddness": np.array(oddness, np.float32)}

    def score(self, features: Features, gallery: SphericityGallery) -> Floats:
        probe = self.covariance([features])
        apart = gallery.distances(probe).astype(np.float64)
        if self._cohort is None:
            return -apart
        # Few frames, noise and odd digits move a probe away from everyone, so the cohort sets the scale.
        scale = _log_distance_from(self._cohort, probe) + _ENROLMENT_WEIGHT * gallery.oddness
        return np.asarray(scale - np.log(np.maximum(apart, 1e-3)))

    def _vectors(self, features: Features) -> Floats:
        return features.cues if self._projection is None else features.spectra @ self._projection


def _log_distance_from(cohort: SphericityGallery, voice: Floats) -> float:
    apart = np.sort(cohort.distances(voice))
    return float(np.log(max(apart[: int(_NEAREST_SHARE * len(apart)) + 1].mean(), 1e-3)))
