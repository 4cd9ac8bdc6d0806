"""Trials among held-out people. Everyone in a trial stands before the same camera, as at one door."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.face.egm import EgmExpert
from doorward.face.experts import FaceExperts
from doorward.face.networks import Networks
from doorward.face.stream import FaceProbe
from doorward_trainer.fitting.face.shots import PICTURES_EACH, Shot
from doorward_trainer.fitting.fitted import Trials

# Under a light or lens that training never saw, all faces differ from the mean face in one common way,
# and so strangers look more alike. Simulated cameras show too little of that. So at each door the mean
# face is moved towards some training picture, by one of these shares.
UNFAMILIARITY = (0.15, 0.35, 0.5)


def held_out_trials(
    part: Arrays,
    shots: Sequence[Shot],
    training_jets: Floats,
    networks: Networks,
    random: np.random.Generator,
) -> Iterator[Trials]:
    """`part` was learnt from `training_jets` (shots, NODES, filters), of other people than `shots` show."""
    departures = training_jets - training_jets.mean(axis=0)
    for camera in sorted({shot.camera for shot in shots}):
        # The paper's recipe subtracts no mean face.
        share = random.choice(UNFAMILIARITY) if part["mean"].any() else 0.0
        at_door = {**part, "mean": part["mean"] + share * random.choice(departures)}
        yield from _at_one_door(at_door, [shot for shot in shots if shot.camera == camera], networks)


def _at_one_door(part: Arrays, shots: Sequence[Shot], networks: Networks) -> Iterator[Trials]:
    """Score each shot against templates that were made from everyone's other picture."""
    experts, egm = FaceExperts(part, networks), EgmExpert(part)
    probes = [
        FaceProbe(None, shot.clarity.quality, graph=egm.describe(shot.portrait), embedding=shot.embedding)
        for shot in shots
    ]
    for enrolled_picture in range(PICTURES_EACH):
        enrolments = defaultdict(list)
        for shot, probe in zip(shots, probes, strict=True):
            if shot.picture == enrolled_picture:
                enrolments[shot.person].append(probe)
        if not enrolments:
            continue
        gallery = experts.gallery([experts.enrol(enrolment) for enrolment in enrolments.values()])
        for shot, probe in zip(shots, probes, strict=True):
            if shot.picture != enrolled_picture:
                genuine = np.array(list(enrolments)) == shot.person
                yield Trials(genuine, np.full(len(genuine), probe.quality), experts.score(probe, gallery))


def joined(pieces: Sequence[Trials]) -> Trials:
    return Trials(
        np.concatenate([piece.genuine for piece in pieces]),
        np.concatenate([piece.quality for piece in pieces]),
        {expert: np.concatenate([piece.scores[expert] for piece in pieces]) for expert in pieces[0].scores},
    )
