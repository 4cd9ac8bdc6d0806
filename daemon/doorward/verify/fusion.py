"""The pack's fusion model, and what its scores mean as false-accept rates."""

import numpy as np
import onnxruntime

from doorward.arrays import Arrays, Bools, Floats, Ints
from doorward.verify.evidence import EXPERTS

# The rates at which thresholds are stored, as powers of ten.
LOG_RATES = np.array([0, -0.3, -1, -1.5, -2, -2.5, -3, -300])


def pattern_of(present: Bools) -> Ints:
    """(..., experts) -> the row of the threshold table for this set of experts."""
    return np.asarray(present @ (1 << np.arange(len(EXPERTS))))


class Fusion:
    def __init__(self, part: Arrays) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._model = onnxruntime.InferenceSession(part["onnx"].tobytes(), options, ["CPUExecutionProvider"])
        self._columns = part["columns"]  # the experts that the model takes
        self._thresholds = part["thresholds"]  # (patterns, LOG_RATES)

    def fuse(self, log_ratios: Floats) -> Floats:
        """(people, experts) with NaN for an absent expert -> (people,), NaN where all are absent."""
        inputs = log_ratios[:, self._columns].astype(np.float32)
        (fused,) = self._model.run(["fused"], {"scores": inputs})
        return np.where(np.isnan(inputs).all(axis=1), np.nan, fused.astype(np.float64))

    def log_impostor_rates(self, fused: Floats, present: Bools) -> Floats:
        """(people,) the power of ten of the share of strangers who would reach each score; 0 for NaN."""
        thresholds = self._thresholds[pattern_of(present)]
        # Counting only thresholds that are exceeded gives a tie the highest of its rates.
        upper = (fused[:, None] > thresholds).sum(axis=1).clip(1, len(LOG_RATES) - 1)
        low, high = (thresholds[np.arange(len(fused)), index] for index in (upper - 1, upper))
        share = np.divide(fused - low, high - low, out=np.zeros_like(fused), where=fused > low).clip(max=1)
        rates: Floats = LOG_RATES[upper - 1] + share * (LOG_RATES[upper] - LOG_RATES[upper - 1])
        return rates
