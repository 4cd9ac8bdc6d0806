import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from doorward import hmm
from tests.hmm_oracle import as_hmmlearn, random_model, with_last_frame

seeds = st.integers(0, 2**32 - 1)


def branching_graph():
    """Optional silence, one of two words, optional silence."""
    graph = hmm.Graph()
    before = (hmm.START, graph.add([0], (hmm.START,)))
    words = (graph.add([1, 2], before), graph.add([3, 4, 5], before))
    graph.ends = (*words, graph.add([0], words))
    return graph


graphs = st.sampled_from([hmm.Graph.chain([2]), hmm.Graph.chain(range(6)), branching_graph()])


def scored(model, graph, features):
    emissions = hmm.mix(hmm.component_scores(model.coefficients(), hmm.powers(features)))
    return graph, emissions[graph.model_states], model.stay[graph.model_states]


@given(seeds, graphs, st.integers(1, 3), st.integers(6, 60))
def test_viterbi_forward_and_posteriors_agree_with_hmmlearn(seed, graph, components, frames):
    rng = np.random.default_rng(seed)
    model, features = random_model(rng, 6, 4, components), rng.normal(size=(frames, 4))
    oracle, problem = as_hmmlearn(model, graph), scored(model, graph, features)

    best, path = oracle.decode(with_last_frame(features))
    assert hmm.viterbi(*problem) == pytest.approx(best, abs=1e-4)
    assert hmm.align(*problem)[0] == pytest.approx(best, abs=1e-4)
    assert_array_equal(hmm.align(*problem)[1], path[:-1])

    total, occupancy = oracle.score_samples(with_last_frame(features))
    assert hmm.forward(*problem) == pytest.approx(total, rel=1e-9)
    assert_allclose(hmm.posteriors(*problem, np.array(frames))[1].T, occupancy[:-1, :-1], atol=1e-8)


@given(seeds, st.integers(1, 2))
def test_a_baum_welch_step_agrees_with_hmmlearn(seed, components):
    rng = np.random.default_rng(seed)
    model, graph = random_model(rng, 4, 3, components), hmm.Graph.chain(range(4))
    utterances = [rng.normal(size=(frames, 3)) for frames in rng.integers(15, 40, 6)]
    statistics = hmm.Statistics(model)
    statistics.collect(graph, utterances)
    ours = statistics.reestimate(variance_floor=0)

    oracle = as_hmmlearn(model, graph)
    oracle._init = lambda *_: None
    if components > 1:
        oracle._init_covar_priors()
        oracle._fix_priors_shape()
    ended = [with_last_frame(utterance) for utterance in utterances]
    oracle.fit(np.concatenate(ended), [len(utterance) for utterance in ended])

    assert statistics.log_probability == pytest.approx(oracle.monitor_.history[0], rel=1e-9)
    assert_allclose(ours.means, oracle.means_[:-1].reshape(ours.means.shape), atol=1e-5)
    assert_allclose(ours.stay, np.diag(oracle.transmat_)[:-1].clip(0.01), atol=1e-6)
    if components == 1:
        assert_allclose(ours.variances[:, 0], oracle._covars_[:-1], atol=1e-5)
    else:
        assert_allclose(ours.weights, oracle.weights_[:-1], atol=1e-6)


@given(seeds, graphs)
def test_a_padded_batch_scores_as_its_members_do(seed, graph):
    rng = np.random.default_rng(seed)
    emissions = rng.normal(-50, 20, (len(graph.sources), 5, 30))
    stay, lengths = rng.uniform(0.1, 0.9, emissions.shape[:2]), rng.integers(1, 31, 5)
    for score in (hmm.viterbi, hmm.forward):
        alone = [score(graph, emissions[:, each, : lengths[each]], stay[:, each]) for each in range(5)]
        assert_allclose(score(graph, emissions, stay, lengths), alone, rtol=1e-12)


def test_too_few_frames_give_no_path_and_teach_nothing():
    rng = np.random.default_rng(0)
    model, graph, features = random_model(rng, 5, 2), hmm.Graph.chain(range(5)), rng.normal(size=(4, 2))
    score, path = hmm.align(*scored(model, graph, features))
    assert (score, len(path)) == (-np.inf, 0)
    statistics = hmm.Statistics(model)
    statistics.collect(graph, [features])
    assert_allclose(statistics.reestimate(0).means, model.means)


def test_training_from_a_flat_start_never_lowers_the_likelihood_and_finds_the_states():
    rng = np.random.default_rng(1)
    levels = np.array([[-3.0], [0.0], [4.0]])
    utterances = [rng.normal(np.repeat(levels, rng.integers(3, 15, 3), axis=0), 0.5) for _ in range(30)]
    model, history = hmm.split_components(hmm.flat_start(utterances, 3, 1e-3)), []
    for _ in range(10):
        statistics = hmm.Statistics(model)
        statistics.collect(hmm.Graph.chain(range(3)), utterances)
        history.append(statistics.log_probability)
        model = statistics.reestimate(1e-3)
    assert np.all(np.diff(history) > -1e-6)
    assert_allclose((model.weights[..., None] * model.means).sum(axis=1), levels, atol=0.15)


def test_adaptation_weighs_the_old_mean_as_so_many_frames():
    statistics = hmm.Statistics(
        hmm.Model(np.ones((1, 1)), np.zeros((1, 1, 1)), np.ones((1, 1, 1)), np.array([0.5]))
    )
    statistics.collect(hmm.Graph.chain([0]), [np.full((6, 1), 4.0)])
    assert statistics.adapt(relevance_frames=2).means.item() == pytest.approx(3.0)


@pytest.mark.parametrize("broken", [np.nan, -np.inf, -1e30])
@pytest.mark.parametrize("batch", [(), (30,)])
def test_an_emission_that_is_no_usable_number_scores_very_low(broken, batch):
    emissions = np.full((2, *batch, 500), broken, np.float32)
    assert np.all(hmm.viterbi(hmm.Graph.chain([0, 1]), emissions, np.full(2, 0.5)) < -1e9)


@given(seeds, st.sampled_from([1, 3, 5, 30]), st.integers(1, 2))
def test_many_models_at_once_agree_with_hmmlearn(seed, count, components):
    rng = np.random.default_rng(seed)
    graph, features = hmm.Graph.chain(range(5)), rng.normal(size=(rng.integers(5, 40), 3))
    models = [random_model(rng, 5, 3, components) for _ in range(count)]
    coefficients = np.stack([model.coefficients() for model in models], axis=2)
    stay = np.stack([model.stay for model in models], axis=1)
    emissions = hmm.mix(hmm.component_scores(coefficients, hmm.powers(features)))
    scores, paths = zip(
        *(as_hmmlearn(m, graph).decode(with_last_frame(features)) for m in models), strict=True
    )

    assert_allclose(hmm.viterbi(graph, emissions, stay), scores, rtol=0, atol=1e-4)
    assert np.all(hmm.viterbi(graph, emissions[..., :4], stay) == -np.inf)
    aligned = hmm.align_chains(np.moveaxis(emissions + np.log(stay)[..., None], -1, 0))
    assert_array_equal(aligned.T, np.array(paths)[:, :-1])


@given(seeds, graphs, st.sampled_from([1, 30, 1000]))
def test_a_large_batch_has_its_members_posteriors_however_far_apart_their_scores(seed, graph, spread):
    rng = np.random.default_rng(seed)
    emissions = rng.normal(-50, spread, (len(graph.sources), 50, 40))
    stay, lengths = rng.uniform(0.1, 0.9, len(emissions)), rng.integers(1, 41, 50)
    totals, occupancy, visits = hmm.posteriors(graph, emissions, stay, lengths)
    for each, length in enumerate(lengths):
        alone = hmm.posteriors(graph, emissions[:, each, :length], stay, np.array(length))
        assert totals[each] == pytest.approx(alone[0], rel=1e-9)
        assert_allclose(occupancy[:, each], np.pad(alone[1], ((0, 0), (0, 40 - length))), atol=1e-8)
        assert_allclose(visits[:, each], alone[2], atol=1e-8)
