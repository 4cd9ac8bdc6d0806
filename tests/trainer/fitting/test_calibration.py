"""Calibration, fusion and thresholds on made-up scores whose true error rates are known."""

import numpy as np
import pytest

from doorward.formats.pack import Pack
from doorward.verify.calibration import log_ratios
from doorward.verify.evidence import EXPERTS, EXPERTS_OF_TRAIT
from doorward.verify.fusion import Fusion
from doorward_trainer.commands._options import FUSION_METHODS
from doorward_trainer.fitting.calibration import Panel, store_trials
from doorward_trainer.fitting.fitted import Trials
from doorward_trainer.fitting.pack import calibrate
from doorward_trainer.fusion import METHODS


def draw(rng, trait, genuine, quality):
    """A trait's experts are correlated. In a poor capture strangers score higher, and residents lower."""
    shared = rng.normal(size=len(genuine))
    return {
        expert: 10.0**scale
        * (
            0.7 * shared
            + 0.7 * rng.normal(size=len(genuine))
            + 2 * (1 - quality)
            + genuine * (1 + 5 * quality)
        )
        for scale, expert in enumerate(EXPERTS_OF_TRAIT[trait])
    }


def attempts(count, genuine, quality, seed=1):
    rng, scores = np.random.default_rng(seed), {}
    for trait in EXPERTS_OF_TRAIT:
        scores |= draw(rng, trait, np.full(count, genuine), quality[trait])
    return np.stack([scores[expert] for expert in EXPERTS], axis=1)


@pytest.fixture(scope="module")
def parts():
    rng, genuine, made = np.random.default_rng(0), np.arange(22_000) < 2_000, {}
    for trait in EXPERTS_OF_TRAIT:
        quality = rng.uniform(size=len(genuine))
        made[f"{trait}-trials"] = store_trials(Trials(genuine, quality, draw(rng, trait, genuine, quality)))
    return made


@pytest.fixture(scope="module")
def calibrated(parts):
    return calibrate("default", parts)


def rates(calibrated, scores, quality):
    fusion = Fusion(Pack.decode(calibrated.pack.encode(), "pack").parts["fusion"])
    ratios = log_ratios(*calibrated.calibration.standardise(scores, quality))
    return 10 ** fusion.log_impostor_rates(fusion.fuse(ratios), ~np.isnan(ratios))


@pytest.mark.parametrize("absent", [(), ("embedding",), ("egm", "embedding", "lips"), ("sphericity", "hmm")])
@pytest.mark.parametrize(("face", "voice"), [(0.9, 0.9), (0.1, 0.9), (0.9, 0.1), (0.1, 0.1), (0.4, 0.4)])
def test_no_quality_and_no_absent_expert_lets_in_more_strangers_than_the_rate(
    calibrated, absent, face, voice
):
    quality = {"face": face, "voice": voice, "lips": 0.5}
    scores = np.where(np.isin(EXPERTS, absent), np.nan, attempts(100_000, False, quality))
    reached = rates(calibrated, scores, quality)
    assert (reached <= 1e-3).sum() <= 130
    assert (reached <= 1e-4).sum() <= 18


def test_residents_pass_in_good_captures_and_are_refused_more_in_poor_ones(calibrated):
    good, poor = (dict.fromkeys(EXPERTS_OF_TRAIT, level) for level in (0.9, 0.1))
    assert (rates(calibrated, attempts(2_000, True, good), good) <= 1e-4).mean() > 0.99
    assert (rates(calibrated, attempts(2_000, True, poor), poor) <= 1e-4).mean() < 0.6


def test_a_poor_capture_counts_for_less(calibrated):
    quality = {"face": 0.9, "voice": 0.1, "lips": 0.9}
    ratios = log_ratios(*calibrated.calibration.standardise(attempts(2_000, True, quality), quality)).mean(
        axis=0
    )
    assert ratios[EXPERTS.index("egm")] > 5 * ratios[EXPERTS.index("hmm")] > 0


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_traits_floor_is_a_rate_at_any_quality(calibrated, level):
    quality = dict.fromkeys(EXPERTS_OF_TRAIT, level)
    rows = zip(*calibrated.calibration.standardise(attempts(5_000, False, quality), quality), strict=True)
    passed = sum(calibrated.calibration.trait_impostor_rate("voice", *row) <= 0.02 for row in rows)
    assert 60 <= passed <= 150


def test_no_scores_at_all_are_a_certain_stranger(calibrated):
    assert rates(calibrated, np.full((1, len(EXPERTS)), np.nan), {}).item() == 1


def test_development_trials_replace_the_packs_for_the_experts_that_they_have(parts, calibrated):
    quality = dict.fromkeys(EXPERTS_OF_TRAIT, 0.5)
    scores = np.concatenate([attempts(100, True, quality), attempts(2_000, False, quality)]) + 50
    panel = Panel(np.arange(2_100) < 100, scores, dict.fromkeys(quality, np.full(2_100, 0.5))).keeping(
        ["egm"]
    )
    centres = calibrate("default", parts, development=panel).calibration.impostor_centres
    assert centres[0] == pytest.approx(51, abs=0.1)
    assert np.array_equal(centres[1:], calibrated.calibration.impostor_centres[1:])


@pytest.mark.parametrize("method", FUSION_METHODS)
def test_every_fusion_holds_the_rate_or_admits_nobody(parts, method):
    fitted = calibrate("default", parts, method=method, experts=("egm", "hmm"))
    quality = dict.fromkeys(EXPERTS_OF_TRAIT, 0.4)
    assert (rates(fitted, attempts(100_000, False, quality), quality) <= 1e-4).sum() <= 18
    assert fitted.genuine_passing() > 0 or method == "c45"


def test_the_command_line_offers_every_fusion():
    assert set(FUSION_METHODS) == set(METHODS)
