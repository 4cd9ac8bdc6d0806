"""What every fusion method must do."""

from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from doorward.errors import DoorwardError
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fusion import METHODS, to_onnx

pytestmark = pytest.mark.parametrize("method", METHODS)

SCALES, OFFSETS = np.array([1, 500, 1e-4]), np.array([0, -9000, 0.01])


def trials(seed, count=1200):
    """Three equally good experts on very different scales, each absent from a few trials."""
    random = np.random.default_rng(seed)
    genuine = np.arange(count) % 3 == 0
    scores = (random.normal(size=(count, 3)) + 2.5 * genuine[:, None]) * SCALES + OFFSETS
    scores[random.random(scores.shape) < 0.03] = np.nan
    return scores.astype(np.float32), genuine


@cache
def fitted(method):
    estimator = METHODS[method]().fit(*trials(0))
    return estimator, session(estimator)


def session(estimator):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(to_onnx(estimator), options)


def assert_agree(estimator, model, scores):
    (fused,) = model.run(["fused"], {"scores": np.asarray(scores, np.float32)})
    expected = estimator.decision_function(np.asarray(scores, np.float32))
    np.testing.assert_allclose(fused, expected.astype(np.float32), rtol=1e-5, atol=1e-6, strict=True)


def test_beats_every_expert_on_new_trials(method):
    scores, genuine = trials(1, 6000)
    fused = fitted(method)[0].decision_function(scores)
    best = min(eer(column[genuine], column[~genuine]) for column in scores.T)
    assert eer(fused[genuine], fused[~genuine]) < 0.6 * best
    assert fitted(method)[0].score(scores, genuine) > 0.93


def test_onnx_agrees_and_is_pinned(method):
    assert_agree(*fitted(method), trials(1)[0])
    model = onnx.load_from_string(to_onnx(fitted(method)[0]))
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 8
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 16)]


@given(st.lists(st.floats(-1e4, 1e4) | st.floats(-3, 6) | st.just(np.nan), min_size=3, max_size=3))
def test_onnx_agrees_on_wild_and_absent_scores(method, row):
    assert_agree(*fitted(method), [row * SCALES + OFFSETS])


def test_no_expert_gives_no_score_and_no_acceptance(method):
    estimator, model = fitted(method)
    nothing = np.full((1, 3), np.nan)
    assert np.isnan(estimator.decision_function(nothing)[0])
    assert not estimator.predict(nothing)[0]
    assert_agree(estimator, model, nothing)


def test_clear_cases_are_not_tied(method):
    clear = np.linspace(4, 8, 20)[:, None] * SCALES + OFFSETS
    (fused,) = fitted(method)[1].run(None, {"scores": clear.astype(np.float32)})
    assert np.unique(fused).size == (1 if method == "c45" else 20)


def test_a_clone_fits_the_same_model(method):
    assert to_onnx(clone(fitted(method)[0]).fit(*trials(0))) == to_onnx(fitted(method)[0])


def test_constant_empty_and_repeated_experts(method):
    genuine = np.arange(12) < 4
    scores = np.column_stack([np.ones(12), np.full(12, np.nan), genuine * 2.0, genuine * 2.0])
    estimator = METHODS[method]().fit(scores, genuine)
    np.testing.assert_array_equal(estimator.predict(scores), genuine)
    assert_agree(estimator, session(estimator), [*scores, [5, 5, 1, np.nan]])


def test_one_expert_that_knows_nothing(method):
    estimator = METHODS[method]().fit(np.ones((4, 1)), [1, 1, 0, 0])
    assert np.isfinite(estimator.decision_function([[1.0], [2.0]])).all()
    assert_agree(estimator, session(estimator), [[1.0], [2.0]])


def test_too_few_trials(method):
    with pytest.raises(DoorwardError, match="there are 1 and 2"):
        METHODS[method]().fit([[1], [np.nan], [0], [0]], [1, 1, 0, 0])
