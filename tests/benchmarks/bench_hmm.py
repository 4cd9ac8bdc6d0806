"""The HMM kernel beside hmmlearn, on one thread: python -m tests.benchmarks.bench_hmm"""

import time
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from doorward import hmm
from tests.hmm_oracle import as_hmmlearn, random_model, with_last_frame

# Four digits of seven states, with three-state silences around and between them; 2.5 s of 39 features.
STATES, FRAMES, DIMENSIONS = 43, 250, 39


def best_ms(job, repeat):
    return 1000 * min(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeat))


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
    return best_ms(ours, 100), best_ms(theirs, 10)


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

    return best_ms(ours, 20), best_ms(theirs, 5)


def main():
    rng = np.random.default_rng(0)
    print("| Job | Doorward, ms | hmmlearn, ms | Times as fast |\n|---|---|---|---|")
    with threadpool_limits(1):
        for job, (ours, theirs) in {
            "Viterbi, one claim (2 models)": viterbi_ms(rng, 2),
            "Viterbi, 100 people (101 models)": viterbi_ms(rng, 101),
            "Baum-Welch, one step": baum_welch_ms(rng),
        }.items():
            print(f"| {job} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
