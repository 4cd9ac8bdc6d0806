"""From background rows to the lips' part, and to trials of people whom its models never saw."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from doorward.arrays import Arrays, nest
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Recipe
from doorward.lips.experts import LipExperts, Utterance
from doorward.lips.stream import LipStream
from doorward.media import DIGITS
from doorward.voice.experts import VoiceExperts
from doorward_trainer.fitting.fitted import Fitted, Trials
from doorward_trainer.fitting.lips.recordings import Recording, by_person, read_recordings, training_mouths
from doorward_trainer.fitting.lips.shape import fit_lip_model, fit_search
from doorward_trainer.fitting.lips.world import fit_world
from doorward_trainer.manifest import Row

MIN_TALKERS = 4
_FOLDS = 2
_PROBES_PER_PERSON = 4
_PROBE_LIGHTS = 3  # beside the light it was filmed in


def fit_lips(rows: Sequence[Row], recipe: Recipe, networks: Networks, voice: VoiceExperts) -> Fitted:
    """Rows may hold photos, and videos with sound and words. Raises DoorwardError if there are too few."""
    return fit_recordings(read_recordings(rows, networks, voice), recipe)


def fit_recordings(recordings: Sequence[Recording], recipe: Recipe) -> Fitted:
    talkers = by_person([each for each in recordings if set(each.words) & set(DIGITS)])
    if len(talkers) < MIN_TALKERS or max(map(len, talkers.values())) < 2:
        raise DoorwardError(
            f"Fitting the lips needs background videos of {MIN_TALKERS} people or more saying digits, and "
            f"two of at least one of them; {len(talkers)} people have a usable one. Add videos with sound."
        )
    random = np.random.default_rng(0)
    most_filmed_first = sorted(talkers, key=lambda person: -len(talkers[person]))
    trials: list[tuple[bool, float, float]] = []
    for fold in range(_FOLDS):
        held_out = most_filmed_first[fold::_FOLDS]
        part = _fit_part([each for each in recordings if each.person not in held_out], recipe, random)
        trials.extend(_trials(LipExperts(part), [talkers[person] for person in held_out], random))
    genuine, quality, scores = (np.array(column) for column in zip(*trials, strict=True))
    return Fitted(_fit_part(recordings, recipe, random), Trials(genuine, quality, {"lips": scores}))


def _fit_part(recordings: Sequence[Recording], recipe: Recipe, random: np.random.Generator) -> Arrays:
    mouths = training_mouths(recordings, random)
    model = fit_lip_model(mouths)
    groups: dict[str, Arrays] = {"model": asdict(model)}
    steps = None
    if recipe == "paper":
        steps = fit_search(model, mouths, random)
        groups["search"] = {"steps": steps}
    else:
        # What another light does to the features must count as one person's own variation.
        recordings = [*recordings, *(recording.relit(random) for recording in recordings)]
    people = [
        [each.utterance(LipStream(model, steps)) for each in own] for own in by_person(recordings).values()
    ]
    groups["digits"] = {name: np.asarray(value) for name, value in asdict(fit_world(people, recipe)).items()}
    return nest(groups)


def _trials(
    experts: LipExperts, talkers: Sequence[Sequence[Recording]], random: np.random.Generator
) -> Iterator[tuple[bool, float, float]]:
    """Yield (genuine, quality, score). Half of a talker's videos enrol them, and the rest claim everyone."""

    def heard(recording: Recording) -> Utterance:
        # Sentences hold few digits, so each other word stands in for one, always the same.
        words = tuple(
            word if word in DIGITS else DIGITS[zlib.crc32(word.encode()) % len(DIGITS)]
            for word in recording.words
        )
        return replace(recording.utterance(experts.stream()), words=words)

    halves = [(len(own) + 1) // 2 for own in talkers]
    gallery = experts.gallery(
        [
            experts.enrol([heard(each) for each in own[:half]])
            for own, half in zip(talkers, halves, strict=True)
        ]
    )
    for talker, (own, half) in enumerate(zip(talkers, halves, strict=True)):
        for recording in own[half:][:_PROBES_PER_PERSON] or own:
            for version in (recording, *(recording.relit(random) for _ in range(_PROBE_LIGHTS))):
                utterance = heard(version)
                for claim, score in enumerate(experts.score(utterance, gallery).get("lips", ())):
                    # Someone filmed once is only an impostor.
                    if claim != talker or len(own) > 1:
                        yield claim == talker, utterance.lips.quality, float(score)
