"""The one HMM kernel: Viterbi, forward and Baum-Welch for left-right models.

The loops run over states, not frames. With C the running sum of a state's emission and self-loop scores, the
best score for leaving it at each frame is `C + maximum.accumulate(entry - C)`, and `logaddexp` in place of
`maximum` gives the forward pass. So a whole row, for any batch of models or utterances, is a few numpy calls.
Only a chain with a wide batch loops over frames, since its rows can then run across the batch.

Axes: `states` is first, `frames` is last, and any `...` between them is a batch. A probability of staying
must lie strictly between 0 and 1. A path ends by leaving a final state.
"""

from doorward.hmm.chains import advance, align_chains, in_nats, running_sums
from doorward.hmm.models import START, Graph, Model, component_scores, mix, powers
from doorward.hmm.paths import align, forward, posteriors, viterbi
from doorward.hmm.training import Statistics, flat_start, split_components

__all__ = [
    "START",
    "Graph",
    "Model",
    "Statistics",
    "advance",
    "align",
    "align_chains",
    "component_scores",
    "flat_start",
    "forward",
    "in_nats",
    "mix",
    "posteriors",
    "powers",
    "running_sums",
    "split_components",
    "viterbi",
]
