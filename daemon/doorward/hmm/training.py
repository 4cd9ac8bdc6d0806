"""Baum-Welch, and the models that it starts from."""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Floats
from doorward.hmm.models import Graph, Model, component_scores, mix, powers
from doorward.hmm.paths import posteriors

_STAY_RANGE = (0.01, 0.995)


class Statistics:
    """Baum-Welch: collect utterances under a model with no batch axes, then re-estimate or adapt it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._coefficients = model.coefficients()
        self.moments = np.zeros(self._coefficients.shape)  # (components, states, powers)
        self.visits = np.zeros(len(model.stay))
        self.log_probability = 0.0

    def collect(self, graph: Graph, utterances: Sequence[Floats]) -> None:
        """Add utterances, each (frames, dimensions), that share a graph. Any too short for it is ignored."""
        used, of_graph_state = np.unique(graph.model_states, return_inverse=True)
        lengths = np.array([len(utterance) for utterance in utterances])
        real = np.arange(lengths.max()) < lengths[:, None]
        frame_powers = powers(np.concatenate(utterances))
        scores = component_scores(self._coefficients[:, used], frame_powers)
        emissions = mix(scores)
        padded = np.zeros((len(of_graph_state), *real.shape))
        padded[:, real] = emissions[of_graph_state]
        totals, occupancy, visits = posteriors(graph, padded, self.model.stay[graph.model_states], lengths)
        tying = (of_graph_state == np.arange(len(used))[:, None]).astype(np.float64)
        shares = tying @ occupancy.reshape(len(occupancy), -1).compress(real.ravel(), axis=1)
        if len(scores) > 1:
            shares = np.exp(scores - emissions) * shares
        # This way round, BLAS is half as fast again.
        moments = frame_powers.T @ shares.reshape(-1, len(frame_powers)).T
        self.moments[:, used] += moments.T.reshape(len(scores), len(used), -1)
        self.visits[used] += tying @ visits.sum(axis=-1)
        self.log_probability += float(totals[np.isfinite(totals)].sum())

    def reestimate(self, variance_floor: Floats | float) -> Model:
        """The maximum-likelihood model. What the utterances never reached keeps its old values."""
        squares, sums, counts = self._with_prior(1e-8)
        means = sums / counts
        occupancy = counts.sum(axis=(1, 2))
        stay = np.where(
            self.visits > 1e-6, np.clip(1 - self.visits / occupancy, *_STAY_RANGE), self.model.stay
        )
        variances = np.maximum(squares / counts - means**2, variance_floor)
        return Model(counts[..., 0] / occupancy[:, None], means, variances, stay)

    def adapt(self, relevance_frames: float) -> Model:
        """The model with MAP means: each old mean counts as `relevance_frames` frames of evidence."""
        _, sums, counts = self._with_prior(relevance_frames)
        return Model(self.model.weights, sums / counts, self.model.variances, self.model.stay)

    def _with_prior(self, frames: float) -> tuple[Floats, Floats, Floats]:
        """Sums of squares, sums and counts, each (states, components, dimensions or 1)."""
        means, dimensions = self.model.means, self.model.means.shape[-1]
        squares, sums, counts = np.split(self.moments.swapaxes(0, 1), [dimensions, 2 * dimensions], axis=-1)
        return squares + frames * (self.model.variances + means**2), sums + frames * means, counts + frames


def flat_start(utterances: Sequence[Floats], states: int, variance_floor: Floats | float) -> Model:
    """A first model of one word, with one Gaussian a state, from cutting each utterance into equal parts."""
    frames = np.concatenate(utterances)
    owners = np.concatenate([np.arange(len(each)) * states // max(len(each), 1) for each in utterances])
    shares = [frames[owners == state] if state in owners else frames for state in range(states)]
    means = np.stack([share.mean(axis=0) for share in shares])
    variances = np.maximum(np.stack([share.var(axis=0) for share in shares]), variance_floor)
    stay = np.clip(1 - states * len(utterances) / len(frames), *_STAY_RANGE)
    return Model(np.ones((states, 1)), means[:, None], variances[:, None], np.full(states, stay))


def split_components(model: Model) -> Model:
    """Twice the Gaussians: each becomes two, a fifth of a standard deviation to either side."""
    step = 0.2 * np.sqrt(model.variances)
    means = np.concatenate([model.means - step, model.means + step], axis=1)
    return Model(np.tile(model.weights / 2, 2), means, np.tile(model.variances, (1, 2, 1)), model.stay)
