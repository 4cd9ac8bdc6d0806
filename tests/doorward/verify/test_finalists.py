"""On a large site the voice is scored for the likeliest faces alone, which must change no evidence."""

import numpy as np
import pytest

from doorward.formats.pack import Pack
from doorward.verify import verifier as verifying
from doorward_trainer.demo.cast import ADA
from doorward_trainer.demo.show import enrolment_clips
from tests.benchmarks.crowd import strangers

WORDS = tuple("4729")


def test_the_resident_and_every_claim_score_as_in_a_full_search(networks, monkeypatch):
    rng, pack = np.random.default_rng(0), Pack.shipped()
    empty = verifying.Verifier(pack, networks, {})
    ada = empty.enrol([empty.observe(clip.items(), clip.words) for clip in enrolment_clips(ADA)])
    crowd = {str(number): each for number, each in enumerate(strangers(ada, 150, rng))}
    verifier = verifying.Verifier(pack, networks, {**crowd, "ada": ada, "faceless": {"voice": ada["voice"]}})
    probe, claims = verifier.observe(ADA.say(WORDS, rng), WORDS), list(crowd)[::5]

    quick = verifier.judge(probe, claims)
    monkeypatch.setattr(verifying, "FINALISTS", 1000)
    full = verifier.judge(probe, claims)

    assert [each.person for each in quick.candidates[:2]] == ["ada", "faceless"]
    assert quick.searched == full.searched == 152
    for person in ("ada", "faceless", *claims):
        assert quick.candidate(person).scores == pytest.approx(full.candidate(person).scores, abs=1e-5)
