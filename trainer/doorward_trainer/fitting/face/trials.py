"""Trials among held-out people. Everyone in a trial stands before the same camera, as at one door."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from doorward.arrays import Arrays
from doorward.face.egm import EgmExpert
from doorward.face.experts import FaceExperts
from doorward.face.networks import Networks
from doorward.face.stream import FaceProbe
from doorward_trainer.fitting.face.shots import PICTURES_EACH, Shot
from doorward_trainer.fitting.fitted import Trials


def held_out_trials(part: Arrays, shots: Sequence[Shot], networks: Networks) -> Iterator[Trials]:
    """Score each shot against templates that were made from everyone's other picture."""
    experts, egm = FaceExperts(part, networks), EgmExpert(part)
    for camera in sorted({shot.camera for shot in shots}):
        probes = [
            (
                shot,
                FaceProbe(
                    None, shot.clarity.quality, graph=egm.describe(shot.portrait), embedding=shot.embedding
                ),
            )
            for shot in shots
            if shot.camera == camera
        ]
        for enrolled_picture in range(PICTURES_EACH):
            # Half of the galleries hold one careful shot of each person, and the others two shots.
            careful_only = (camera + enrolled_picture) % 2 == 0
            enrolments = defaultdict(list)
            for shot, probe in probes:
                if shot.picture == enrolled_picture and (shot.careful or not careful_only):
                    enrolments[shot.person].append(probe)
            if not enrolments:
                continue
            gallery = experts.gallery([experts.enrol(enrolment) for enrolment in enrolments.values()])
            for shot, probe in probes:
                if shot.picture != enrolled_picture:
                    genuine = np.array(list(enrolments)) == shot.person
                    yield Trials(genuine, np.full(len(genuine), probe.quality), experts.score(probe, gallery))


def joined(pieces: Sequence[Trials]) -> Trials:
    return Trials(
        np.concatenate([piece.genuine for piece in pieces]),
        np.concatenate([piece.quality for piece in pieces]),
        {expert: np.concatenate([piece.scores[expert] for piece in pieces]) for expert in pieces[0].scores},
    )
