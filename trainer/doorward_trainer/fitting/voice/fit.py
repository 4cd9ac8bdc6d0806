"""The voice part of a pack, and trials of people held out of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from doorward.arrays import Arrays, Floats, Ints, nest, unnest
from doorward.errors import DoorwardError
from doorward.formats.pack import Recipe
from doorward.voice.detector import Detector
from doorward.voice.features import Features, features_of, in_context
from doorward.voice.words import World
from doorward_trainer.fitting.fitted import Fitted, Trials
from doorward_trainer.fitting.voice.corpus import read_recordings, require_speakers
from doorward_trainer.fitting.voice.detector import fit_detector
from doorward_trainer.fitting.voice.metrics import Measured, fit_offsets, fit_sphericity
from doorward_trainer.fitting.voice.noises import noise_bank
from doorward_trainer.fitting.voice.projection import first_projection
from doorward_trainer.fitting.voice.scenes import sped_up, stage
from doorward_trainer.fitting.voice.sittings import Setting, Sitting, sit
from doorward_trainer.fitting.voice.speakers import Recording, speakers_of, strung
from doorward_trainer.fitting.voice.trials import held_out_groups, trials_among
from doorward_trainer.fitting.voice.world import Utterance, discriminants, fit_world, segment
from doorward_trainer.manifest import Row

_MOST_SPEAKERS = 150
_ANSWERS = 720
_MOST_ANSWERS_EACH = 48
# People are regrouped until this many have been held out, so that a few speakers still meet most others.
_HELD_OUT = 60


@dataclass(frozen=True)
class Settings:
    features: str  # "mel" or "lpcc"
    digit_scores: str  # "offsets"; or likelihood ratios, by "average" (Ben-Yacoub) or "product" (Jourlin)
    states: tuple[int, int]  # a digit's least and most, by its length
    components: int
    staged_copies: int  # of each recording, for the world models; with none they hear it as it is
    other_settings: tuple[Setting, ...]  # in which each background person also enrols and answers
    folds: int
    detector_layers: tuple[int, ...]
    detector_rounds: int


_OTHER_SETTINGS = (Setting(0.9), Setting(1.1), Setting(door_seed=1), Setting(door_seed=2, narrow=True))
RECIPES: dict[Recipe, Settings] = {
    "default": Settings("mel", "offsets", (8, 8), 4, 5, _OTHER_SETTINGS, 5, (256, 192), 60),
    "paper": Settings("lpcc", "average", (2, 7), 1, 0, (), 2, (64, 64), 8),
}

Extractor = Callable[[Floats], Features]


def fit_voice(rows: Sequence[Row], recipe: Recipe, earlier: Arrays | None = None) -> Fitted:
    """`earlier` is a voice part to build on. Raises DoorwardError if too few people say the digits."""
    settings, random = RECIPES[recipe], np.random.default_rng(0)
    known = unnest(earlier or {})
    recordings = read_recordings(rows, random)
    speech = [recording.samples for recording in recordings]
    noises = noise_bank(speech, 270 if earlier else 900, random)
    # Telling speech from noise is the same in any language, and takes more voices than most corpora have.
    detector = known.get("detector") or fit_detector(
        speech, noises, settings.detector_layers, settings.detector_rounds, random
    )
    projection = first_projection() if settings.features == "mel" else None
    extractor = partial(features_of, Detector(detector), projection)
    spans = segment(list(map(extractor, speech)), [recording.words for recording in recordings])
    speakers = speakers_of(recordings, spans)[:_MOST_SPEAKERS]
    require_speakers(len(speakers))
    spoken = _utterances(strung(recordings, spans, random), settings, extractor, noises, random)
    fixed = {"detector": detector, "settings": {"digit_scores": np.array(settings.digit_scores)}}
    if projection is not None:
        projection = discriminants([utterance for _, utterance in spoken])
        fixed["settings"] = {**fixed["settings"], "projection": projection}
        extractor = partial(features_of, Detector(detector), projection)
        spoken = [(person, _projected(utterance, projection)) for person, utterance in spoken]

    answers = min(_MOST_ANSWERS_EACH, _ANSWERS // len(speakers))
    counts = {Setting(): answers, **dict.fromkeys(settings.other_settings, answers // 6 + 1)}
    sittings = [
        sit(speaker, setting, count, extractor, noises, random)
        for speaker in tqdm(speakers, desc="Simulated answers", disable=None)
        for setting, count in counts.items()
    ]
    part_without = _fitter(settings, fixed, known, spoken, sittings)
    people = [speaker.person for speaker in speakers]
    return Fitted(part_without(set()), _held_out_trials(part_without, people, sittings, settings, random))


def _projected(utterance: Utterance, projection: Floats) -> Utterance:
    frames = in_context(utterance.features.cues) @ projection
    return replace(utterance, features=replace(utterance.features, frames=frames))


def _utterances(
    strings: Sequence[tuple[Recording, Ints]],
    settings: Settings,
    extractor: Extractor,
    noises: Sequence[Floats],
    random: Generator,
) -> list[tuple[str, Utterance]]:
    """What the world's models learn from, each with its speaker."""
    spoken = []
    for recording, spans in tqdm(strings, desc="Simulated streets", disable=None):
        copies = [] if settings.staged_copies else [(recording.samples, 1.0)]
        for copy in range(settings.staged_copies):
            speed, snr_db = random.uniform(0.83, 1.2), random.uniform(3, 22) if copy % 3 else 50.0
            room, narrow = random.uniform() < 0.25, random.uniform() < 0.15
            faster = sped_up(recording.samples, speed)
            copies.append(
                (stage(faster, noises, random, snr_db=snr_db, room=room, narrow=narrow).heard, speed)
            )
        spoken += [
            (
                recording.person,
                Utterance(extractor(samples), recording.words, np.round(spans / speed).astype(int)),
            )
            for samples, speed in copies
        ]
    return spoken


def _fitter(
    settings: Settings,
    fixed: Mapping[str, Arrays],
    known: Mapping[str, Arrays],
    spoken: Sequence[tuple[str, Utterance]],
    sittings: Sequence[Sitting],
) -> Callable[[set[str]], Arrays]:
    """A function that fits the part without some people."""

    def world_without(people: set[str]) -> World:
        kept = [utterance for person, utterance in spoken if person not in people]
        return fit_world(kept, settings.states, settings.components)

    if settings.digit_scores != "offsets":
        plain = {"ridge": np.array(1e-6)}
        return lambda people: nest({**fixed, "world": world_without(people).to_arrays(), "sphericity": plain})

    # Offsets take only the segmentation from the world's models, so one set of those serves every fold.
    world = world_without(set())
    measured = [Measured.of(world, sitting) for sitting in sittings]

    def part_without(people: set[str]) -> Arrays:
        kept = [index for index, sitting in enumerate(sittings) if sitting.person not in people]
        experts = {
            "offsets": fit_offsets(world, [measured[index] for index in kept], known.get("offsets")),
            "sphericity": fit_sphericity([sittings[index] for index in kept], known.get("sphericity")),
        }
        return nest({**fixed, "world": world.to_arrays(), **experts})

    return part_without


def _held_out_trials(
    part_without: Callable[[set[str]], Arrays],
    people: Sequence[str],
    sittings: Sequence[Sitting],
    settings: Settings,
    random: Generator,
) -> Trials:
    rounds = [held_out_groups(people, settings.folds, random) for _ in range(_HELD_OUT // len(people) + 2)]
    groups = [(number, group) for number, grouping in enumerate(rounds) for group in grouping]
    trials = [
        trial
        for number, group in tqdm(groups, desc="Held-out voices", disable=None)
        for trial in trials_among(part_without(group), [each for each in sittings if each.person in group])
        # Later rounds bring new strangers, but the same genuine answers.
        if not (trial[0] and number)
    ]
    if all(genuine for genuine, *_ in trials):
        raise DoorwardError("Too few background voices are clear enough to enrol. Check their recordings.")
    genuine, quality, sphericity, hmm = (np.array(column) for column in zip(*trials, strict=True))
    return Trials(genuine, quality, {"sphericity": sphericity, "hmm": hmm})
