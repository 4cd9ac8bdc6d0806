"""Voices against each other, under models that never heard them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from doorward.arrays import Arrays, unnest
from doorward.media import Sound
from doorward.voice.experts import VoiceExperts
from doorward.voice.probe import VoiceProbe, probe_of
from doorward.voice.words import World
from doorward_trainer.fitting.voice.sittings import Heard, Sitting

# Whether it is genuine, the answer's quality, and the `sphericity` and `hmm` scores.
Trial = tuple[bool, float, float, float]


def held_out_groups(people: Sequence[str], folds: int, random: Generator) -> list[set[str]]:
    """Split everyone into `folds` groups, or into fewer that each hold a pair."""
    return [set(group) for group in np.array_split(random.permutation(people), min(folds, len(people) // 2))]


def trials_among(part: Arrays, sittings: Sequence[Sitting]) -> Iterator[Trial]:
    """Every answer against everyone who enrolled its digits in the same setting."""
    experts, world = VoiceExperts(part), World.from_arrays(unnest(part)["world"])

    def usable(recordings: Sequence[Heard]) -> list[VoiceProbe]:
        probes = [probe_of(each.words, Sound(0.0, each.samples), each.features, world) for each in recordings]
        return [probe for probe in probes if not probe.problem]

    for setting in dict.fromkeys(sitting.setting for sitting in sittings if sitting.setting.speed == 1):
        enrolled = [
            (each, probes)
            for each in sittings
            if each.setting == setting and (probes := usable(each.enrolment))
        ]
        if not enrolled:
            continue
        gallery = experts.gallery([experts.template(probes, native=True) for _, probes in enrolled])
        digits = [{word for probe in probes for word in probe.words} for _, probes in enrolled]
        for speaker, (sitting, _) in enumerate(enrolled):
            for probe in usable(sitting.answers):
                scores = experts.score(probe, gallery)
                yield from (
                    (claim == speaker, probe.quality, scores["sphericity"][claim], scores["hmm"][claim])
                    for claim, known in enumerate(digits)
                    if known.issuperset(probe.words)
                )
