from dataclasses import replace

import numpy as np
import pytest

from doorward.arrays import unnest
from doorward.errors import DoorwardError
from doorward.formats.pack import Pack
from doorward.voice.features import CUES
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fitting.voice import fit, fit_voice
from doorward_trainer.fitting.voice.projection import fit_projection
from doorward_trainer.fitting.voice.trials import held_out_groups
from doorward_trainer.manifest import read_manifest


@pytest.fixture(scope="module")
def arabic(data):
    rows = [row for row in read_manifest(data / "chimeric-clean.csv") if row.role == "background"]
    return [row for row in rows if row.person <= "a04" and int(row.voice.stem[-2:]) <= 5]


def test_a_new_language_builds_on_the_shipped_pack_and_tells_held_out_voices_apart(arabic, monkeypatch):
    monkeypatch.setitem(fit.RECIPES, "default", replace(fit.RECIPES["default"], staged_copies=2))
    monkeypatch.setattr(fit, "_HELD_OUT", 0)
    monkeypatch.setattr(fit, "_MOST_ANSWERS_EACH", 12)
    shipped = Pack.shipped().parts["voice"]
    fitted = fit_voice(arabic, "default", shipped)
    old, new = unnest(shipped), unnest(fitted.part)
    np.testing.assert_array_equal(new["detector"]["weights0"], old["detector"]["weights0"])
    assert not np.allclose(new["world"]["means"], old["world"]["means"], atol=0.5)
    scores, genuine = fitted.trials.scores["hmm"], fitted.trials.genuine
    assert genuine.sum() > 50
    assert eer(scores[genuine], scores[~genuine]) < 0.15


def test_too_few_speakers_are_refused(arabic):
    with pytest.raises(DoorwardError, match="need 4 background people"):
        fit_voice([row for row in arabic if row.person != "a01"], "default")


@pytest.mark.parametrize("count", [4, 5, 11, 70])
def test_everyone_is_held_out_once_and_never_alone(count):
    people = [f"p{number}" for number in range(count)]
    groups = held_out_groups(people, 5, np.random.default_rng(0))
    assert sorted(person for group in groups for person in group) == sorted(people)
    assert min(map(len, groups)) >= 2


def test_the_first_discriminant_is_the_cue_that_tells_states_apart():
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=20_000)
    cues = rng.normal(size=(len(states), CUES)).astype(np.float32)
    cues[:, 3] += 2 * states
    cues[:, 5] *= 4
    first = np.abs(fit_projection([(cues, states)], 2)[:, 0]).reshape(-1, CUES)
    assert np.unravel_index(first.argmax(), first.shape) == (len(first) // 2, 3)
