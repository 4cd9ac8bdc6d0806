import numpy as np
import pytest

from doorward.errors import DoorwardError
from doorward.face import grid
from doorward.face.experts import FaceExperts
from doorward.face.gabor import GaborBank
from doorward.formats.archive import decode_arrays, encode_arrays
from doorward_trainer.demo.cast import ADA, BO
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fitting.face import fit_face
from doorward_trainer.fitting.face.fit import fit_shots
from doorward_trainer.fitting.face.learning import mirrored
from doorward_trainer.fitting.face.shots import MIN_PEOPLE, take_shots
from doorward_trainer.public_data import face_rows
from tests.doorward.face.scenes import photographed, scene


@pytest.fixture(scope="module")
def shots(data, networks):
    return take_shots(face_rows(data)[: 2 * MIN_PEOPLE], networks, with_embedding=True)


@pytest.mark.parametrize(
    ("recipe", "limits"), [("default", {"egm": 0.2, "embedding": 0.1}), ("paper", {"egm": 0.35})]
)
def test_the_fewest_people_give_a_part_that_works_on_others(shots, networks, recipe, limits):
    fitted = fit_shots(shots, recipe, networks)
    trials = fitted.trials
    assert trials.scores.keys() == limits.keys()
    for expert, scores in trials.scores.items():
        assert eer(scores[trials.genuine], scores[~trials.genuine]) < limits[expert]
    assert 0 < trials.quality.min() < 0.5 < 0.8 < trials.quality.max() <= 1

    experts = FaceExperts(decode_arrays(encode_arrays(fitted.part), "part"), networks)
    gallery = experts.gallery([experts.enrol([photographed(experts, scene(each))]) for each in (ADA, BO)])
    probe = photographed(experts, scene(BO, scale=0.7, degrees=10))
    assert all(bo > ada for ada, bo in experts.score(probe, gallery).values())


def test_too_few_people_are_refused_with_the_cure(data, networks):
    with pytest.raises(DoorwardError, match=r"needs 12 background people.*there are 1\. Add people"):
        fit_face(face_rows(data)[:3], "default", networks)


def test_mirrored_jets_are_those_of_the_mirrored_face():
    face = np.random.default_rng(0).random((grid.HEIGHT_PX, grid.WIDTH_PX))
    bank = GaborBank(np.array([4.0, 8.0]), 8, 4.0)
    plain, flipped = (grid.at_home(bank.moduli(each).transpose(1, 2, 0)) for each in (face, face[:, ::-1]))
    np.testing.assert_allclose(mirrored(plain[None], 8)[0], flipped, atol=1e-5)
