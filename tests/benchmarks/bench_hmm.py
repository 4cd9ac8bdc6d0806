"""The HMM kernel beside hmmlearn, on one thread."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from doorward import hmm
from tests.benchmarks.figures import Figure, best_ms
from tests.hmm_oracle import as_hmmlearn, random_model, with_last_frame

# Four digits of seven states, with three-state silences around and between them; 2.5 s of 39 features.
STATES, FRAMES, DIMENSIONS = 43, 250, 39


def viterbi_ms(rng, count):
    """From features to every model's score, emissions included."""
    graph, features = hmm.Graph.chain(range(STATES)), rng.normal(size=(FRAMES, DIMENSIONS))
    models = [random_model(rng, STATES, DIMENSIONS) for _ in range(count)]
    coefficients = np.stack([model.coefficients() for model in models], axis=2).astype(np.float32)
    stay = np.stack([model.stay for model in models], axis=1)
    oracles, ended = [as_hmmlearn(model, graph) for model in models], with_last_frame(features)

    def ours():
        scores = hmm.component_scores(coefficients, hmm.powers(features.astype(np.float32)))
        return hmm.viterbi(graph, hmm.mix(scores), stay)

    def theirs():
        return [oracle.decode(ended)[0] for oracle in oracles]

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-5)
    return best_ms(ours, repeats=100), best_ms(theirs, repeats=10)


def baum_welch_ms(rng):
    """One step for a seven-state word, on 200 sayings."""
    model, graph = random_model(rng, 7, DIMENSIONS), hmm.Graph.chain(range(7))
    sayings = [rng.normal(size=(frames, DIMENSIONS)) for frames in rng.integers(30, 60, 200)]
    ended = [with_last_frame(saying) for saying in sayings]

    def ours():
        statistics = hmm.Statistics(model)
        statistics.collect(graph, sayings)
        return statistics.reestimate(1e-3)

    def theirs():
        return as_hmmlearn(model, graph).fit(np.concatenate(ended), [len(each) for each in ended])

    return best_ms(ours, repeats=50), best_ms(theirs, repeats=10)


def hmm_kernel(studio):
    # hmmlearn's large temporaries cost it page faults until the heap has grown, so both states are shown.
    with ProcessPoolExecutor(1, get_context("spawn"), threadpool_limits, (1,)) as fresh:
        times_ms = fresh.submit(viterbi_ms, studio.rng, 2).result()
    yield Figure.speed_up("Viterbi for 2 models in a new process, beside hmmlearn", *times_ms, 40)
    for count in (2, 101):
        yield Figure.speed_up(
            f"Viterbi for {count} models, beside hmmlearn", *viterbi_ms(studio.rng, count), 40
        )
    yield Figure.speed_up("Baum-Welch, beside hmmlearn", *baum_welch_ms(studio.rng), 10)
