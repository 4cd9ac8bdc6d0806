"""Our models, restated for hmmlearn."""

import numpy as np
from hmmlearn.hmm import GMMHMM, GaussianHMM

from doorward import hmm

# hmmlearn lets a path end anywhere. One more state, the only one that can emit a last far-off frame, makes
# its paths end as ours do.
FAR = 1e3


def random_model(rng, states, dimensions, components=1):
    return hmm.Model(
        rng.dirichlet(np.full(components, 5.0), states),
        rng.normal(size=(states, components, dimensions)),
        rng.uniform(0.5, 2, (states, components, dimensions)),
        rng.uniform(0.3, 0.9, states),
    )


def as_hmmlearn(model, graph):
    """Each branch of a graph has the whole probability of leaving, so such a row does not sum to one."""
    order, count = graph.model_states, len(graph.sources)
    _, components, dimensions = model.means.shape
    stay = np.append(model.stay[order], 1.0)
    transitions, start = np.diag(stay), np.zeros(count + 1)
    for state, sources in enumerate([*graph.sources, graph.ends]):
        for source in sources:
            if source == hmm.START:
                start[state] = 1
            else:
                transitions[source, state] = 1 - stay[source]
    means = np.concatenate([model.means[order], np.full((1, components, dimensions), FAR)])
    variances = np.concatenate([model.variances[order], np.full((1, components, dimensions), 0.5 / np.pi)])
    if components == 1:
        oracle = GaussianHMM(count + 1, init_params="", n_iter=1, covars_prior=0, covars_weight=0)
        oracle.n_features, oracle.means_, oracle.covars_ = dimensions, means[:, 0], variances[:, 0]
    else:
        oracle = GMMHMM(count + 1, n_mix=components, init_params="", n_iter=1)
        oracle.n_features, oracle.means_, oracle.covars_ = dimensions, means, variances
        oracle.weights_ = np.concatenate([model.weights[order], np.full((1, components), 1 / components)])
    oracle.startprob_, oracle.transmat_ = start, transitions
    oracle._check_sum_1 = lambda name: None
    return oracle


def with_last_frame(features):
    return np.concatenate([features, np.full_like(features[:1], FAR)])
