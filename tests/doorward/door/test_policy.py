from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.door.policy import decide
from doorward.reasons import Reason
from doorward.verify.evidence import Candidate, Evidence

RESIDENT = Candidate("ann", {}, {}, 30.0, 1e-9, 1e-7, 1e-5, said_prompt=True, live=True)
OTHER = Candidate("bob", {}, {}, -30.0, 0.5, 0.5, 0.5, said_prompt=True, live=False)
GOOD = Evidence((), has_video=True, has_sound=True, quality={}, searched=2, candidates=(RESIDENT, OTHER))


def reason_for(evidence, claim=None, **options):
    return decide(evidence, claim=claim, rules=lambda _: None, **options).reason


def resident_with(**changes):
    return replace(GOOD, candidates=(replace(RESIDENT, **changes), OTHER))


@pytest.mark.parametrize("claim", [None, "ann"])
def test_good_evidence_is_granted(claim):
    decision = decide(GOOD, claim=claim, rules=lambda _: None)
    assert (decision.granted, decision.person) == (True, "ann")


@pytest.mark.parametrize("claim", [None, "ann"])
@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (replace(GOOD, problems=(Reason.TOO_DARK, Reason.CLIPPED)), Reason.TOO_DARK),
        (replace(GOOD, has_video=False), Reason.NO_VIDEO),
        (replace(GOOD, has_sound=False), Reason.NO_SOUND),
        (replace(GOOD, searched=0, candidates=()), Reason.NOT_ENROLLED),
        (resident_with(voice_impostor_rate=None), Reason.NOT_ENROLLED),
        (resident_with(face_impostor_rate=None), Reason.NOT_ENROLLED),
        (resident_with(impostor_rate=2e-4), Reason.NO_MATCH),
        (resident_with(impostor_rate=float("nan")), Reason.NO_MATCH),
        (resident_with(face_impostor_rate=0.1), Reason.FACE_MISMATCH),
        (resident_with(voice_impostor_rate=0.1), Reason.VOICE_MISMATCH),
        (resident_with(voice_impostor_rate=float("nan")), Reason.VOICE_MISMATCH),
        (resident_with(said_prompt=False), Reason.WRONG_DIGITS),
        (resident_with(said_prompt=None), Reason.WRONG_DIGITS),
        (resident_with(live=False), Reason.NOT_LIVE),
        (resident_with(live=None), Reason.NOT_LIVE),
    ],
)
def test_each_shortfall_alone_refuses_and_names_nobody(evidence, reason, claim):
    decision = decide(evidence, claim=claim, rules=lambda _: None)
    assert (decision.reason, decision.granted, decision.person) == (reason, False, None)


def test_a_claim_is_judged_against_that_person_alone():
    assert reason_for(GOOD, "bob") is Reason.NO_MATCH
    assert reason_for(GOOD, "nobody") is Reason.NOT_ENROLLED


def test_rules_refuse_a_recognised_person_by_name():
    decision = decide(GOOD, claim=None, rules={"ann": Reason.OUTSIDE_HOURS}.get)
    assert (decision.reason, decision.person) == (Reason.OUTSIDE_HOURS, "ann")


def test_a_close_second_makes_a_search_ambiguous_but_not_a_claim():
    twins = replace(GOOD, candidates=(RESIDENT, replace(OTHER, impostor_rate=5e-9)))
    assert reason_for(twins) is Reason.AMBIGUOUS
    assert reason_for(twins, "ann") is Reason.GRANTED


@given(st.floats(-9, -2), st.integers(1, 1000), st.sampled_from([1e-3, 1e-4, 1e-6]))
def test_a_search_shares_the_owners_rate_among_everyone(log_rate, searched, allowed):
    evidence = replace(resident_with(impostor_rate=10**log_rate), searched=searched)
    granted = reason_for(evidence, false_accept_rate=allowed) is Reason.GRANTED
    assert granted == (10**log_rate <= allowed / searched)
