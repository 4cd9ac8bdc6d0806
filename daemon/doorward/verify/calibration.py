"""Raw scores as log-likelihood ratios, given the capture's quality.

At each quality, an expert's scores are modelled as two normal laws of equal width: strangers' at 0 and the
right person's at a `separation`. A poor capture has a small separation, so its ratio stays near 0 and the
fusion leans on the other traits.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from doorward.arrays import Floats
from doorward.verify.evidence import EXPERTS, EXPERTS_OF_TRAIT

COLUMNS_OF_TRAIT = {
    trait: [EXPERTS.index(expert) for expert in experts] for trait, experts in EXPERTS_OF_TRAIT.items()
}
TRAIT_OF_EXPERT = {expert: trait for trait, experts in EXPERTS_OF_TRAIT.items() for expert in experts}


@dataclass(frozen=True)
class Calibration:
    # Each (experts, knots), interpolated over quality; NaN for an expert that the fusion leaves out.
    qualities: Floats
    impostor_centres: Floats
    impostor_widths: Floats
    separations: Floats
    correlations: Floats  # (experts, experts) of strangers' standard scores

    def standardise(self, scores: Floats, quality: Mapping[str, Floats | float]) -> tuple[Floats, Floats]:
        """Raw scores (..., experts) -> standard scores and separations, the same shape; NaN where absent."""
        standard, separations = np.full((2, *scores.shape), np.nan)
        for column, expert in enumerate(EXPERTS):
            if TRAIT_OF_EXPERT[expert] in quality and not np.isnan(self.qualities[column, 0]):
                centre, width, separations[..., column] = (
                    np.interp(quality[TRAIT_OF_EXPERT[expert]], self.qualities[column], curve[column])
                    for curve in (self.impostor_centres, self.impostor_widths, self.separations)
                )
                standard[..., column] = (scores[..., column] - centre) / width
        return np.where(np.isfinite(standard), standard, np.nan), separations

    def trait_impostor_rate(self, trait: str, standard: Floats, separations: Floats) -> float | None:
        """The share of strangers whom this trait alone would score as high. The arrays are (experts,)."""
        columns = [column for column in COLUMNS_OF_TRAIT[trait] if not np.isnan(standard[column])]
        if not columns:
            return None
        correlations = self.correlations[np.ix_(columns, columns)]
        weights = np.linalg.solve(correlations, separations[columns]).clip(min=0)
        joint = weights @ standard[columns] / math.sqrt(weights @ correlations @ weights)
        return 0.5 * math.erfc(joint / math.sqrt(2))


def log_ratios(standard: Floats, separations: Floats) -> Floats:
    """Positive where the score is likelier from the right person than from a stranger."""
    return separations * (standard - separations / 2)
