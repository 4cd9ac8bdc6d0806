"""The voice part of a pack, and trials of people held out of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from doorward.arrays import Arrays, Floats, nest, unnest
from doorward.capture.files import read_sound
from doorward.errors import DoorwardError
from doorward.formats.pack import Recipe
from doorward.media import DIGITS, SAMPLE_RATE_HZ, Sound
from doorward.voice.detector import Detector
from doorward.voice.experts import VoiceExperts
from doorward.voice.features import Features, extract
from doorward.voice.probe import VoiceProbe, probe_of
from doorward.voice.spectrum import band_levels
from doorward.voice.words import World
from doorward_trainer.fitting.fitted import Fitted, Trials
from doorward_trainer.fitting.voice.detector import fit_detector
from doorward_trainer.fitting.voice.metrics import fit_offsets, fit_sphericity
from doorward_trainer.fitting.voice.noises import noise_bank
from doorward_trainer.fitting.voice.scenes import sped_up, stage
from doorward_trainer.fitting.voice.sittings import Heard, Sitting, sit
from doorward_trainer.fitting.voice.speakers import PROMPT_DIGITS, Recording, digit_of, speakers_of, strung
from doorward_trainer.fitting.voice.world import Utterance, fit_world, segment
from doorward_trainer.manifest import Row

LEAST_SPEAKERS = 4
LEAST_SPEAKERS_A_DIGIT = 3

# The models are small, so more than this costs memory and time and teaches them nothing.
_MOST_RECORDINGS = 6000
_MOST_SPEAKERS = 150
_SHORTEST_WORD_SAMPLES = SAMPLE_RATE_HZ // 7
_FOLDS = 2
_ANSWERS = 720
_MOST_ANSWERS_EACH = 60


@dataclass(frozen=True)
class Settings:
    features: str  # "mel" or "lpcc"
    digit_scores: str  # "offsets"; or likelihood ratios, by "average" (Ben-Yacoub) or "product" (Jourlin)
    states: tuple[int, int]  # a digit's least and most, by its length
    components: int
    staged_copies: int  # of each recording, for the world models; with none they hear it as it is
    speeds: tuple[float, ...]  # each makes another speaker of a background person
    detector_layers: tuple[int, ...]
    detector_rounds: int


RECIPES: dict[Recipe, Settings] = {
    "default": Settings("mel", "offsets", (8, 8), 4, 3, (1, 0.9, 1.1), (256, 192), 12),
    "paper": Settings("lpcc", "average", (2, 7), 1, 0, (1,), (64, 64), 8),
}


def fit_voice(rows: Sequence[Row], recipe: Recipe) -> Fitted:
    """Raises DoorwardError if too few people say the digits."""
    settings, random = RECIPES[recipe], np.random.default_rng(0)
    recordings = _recordings(rows, random)
    speech = [recording.samples for recording in recordings]
    noises = noise_bank(speech, 270, random)
    detector = fit_detector(speech, noises, settings.detector_layers, settings.detector_rounds, random)
    return fit_with_detector(recordings, noises, detector, settings, random)


def fit_with_detector(
    recordings: Sequence[Recording],
    noises: Sequence[Floats],
    detector: Arrays,
    settings: Settings,
    random: Generator,
) -> Fitted:
    network = Detector(detector)

    def features_of(samples: Floats) -> Features:
        return extract(
            samples, network.detect(band_levels(samples)), linear_prediction=settings.features == "lpcc"
        )

    plain = [features_of(recording.samples) for recording in recordings]
    spans = segment(plain, [recording.words for recording in recordings])
    utterances: list[tuple[str, Utterance]] = []
    for recording, word_spans in strung(recordings, spans, random):
        copies = [] if settings.staged_copies else [(features_of(recording.samples), word_spans)]
        for copy in range(settings.staged_copies):
            samples, speed = _staged(recording.samples, noises, random, noisy=copy > 0)
            copies.append((features_of(samples), np.round(word_spans / speed).astype(int)))
        utterances += [(recording.person, Utterance(each.frames, recording.words, at)) for each, at in copies]

    speakers = speakers_of(recordings, spans)[:_MOST_SPEAKERS]
    _require_speakers(len(speakers))
    answers = min(_MOST_ANSWERS_EACH, _ANSWERS // len(speakers))
    sittings = [
        sit(speaker, speed, answers if speed == 1 else answers // 4 + 1, features_of, noises, random)
        for speaker in tqdm(speakers, desc="Simulated answers", disable=None)
        for speed in settings.speeds
    ]

    def part_without(people: set[str]) -> Arrays:
        kept = [utterance for person, utterance in utterances if person not in people]
        world = fit_world(kept, settings.states, settings.components)
        return _part(
            settings, detector, world, [each for each in sittings if each.speaker.person not in people]
        )

    folds = [{speaker.person for speaker in speakers[fold::_FOLDS]} for fold in range(_FOLDS)]
    trials = [
        trial
        for fold in tqdm(folds, desc="Held-out voices", disable=None)
        for trial in _trials(
            part_without(fold), [s for s in sittings if s.speed == 1 and s.speaker.person in fold]
        )
    ]
    genuine, quality, sphericity, hmm = (np.array(column) for column in zip(*trials, strict=True))
    return Fitted(part_without(set()), Trials(genuine, quality, {"sphericity": sphericity, "hmm": hmm}))


def _recordings(rows: Sequence[Row], random: Generator) -> list[Recording]:
    spoken = [(row, row.voice) for row in rows if row.voice and any(map(digit_of, row.words))]
    # Those who repeat the most digits come first, since only they can be enrolled and tested.
    sayings = Counter((row.person, digit) for row, _ in spoken for digit in map(digit_of, row.words) if digit)
    repeats = Counter(person for (person, _), count in sayings.items() if count > 1)
    people_of_digit = Counter(digit for _, digit in sayings)
    if rare := [digit for digit in DIGITS if people_of_digit[digit] < LEAST_SPEAKERS_A_DIGIT]:
        raise DoorwardError(
            f"Fewer than {LEAST_SPEAKERS_A_DIGIT} background people say {', '.join(rare)}. Add background rows "
            "with a `voice` file and its `words`, or remove them all to use the shipped voice models."
        )
    _require_speakers(sum(count >= PROMPT_DIGITS for count in repeats.values()))
    if len(spoken) > _MOST_RECORDINGS:
        spoken = [spoken[index] for index in np.sort(random.permutation(len(spoken))[:_MOST_RECORDINGS])]
    recordings = []
    for row, path in tqdm(spoken, desc="Reading speech", disable=None):
        samples = read_sound(path).samples
        if len(samples) < _SHORTEST_WORD_SAMPLES * len(row.words) or not samples.any():
            raise DoorwardError(
                f"{path} (row {row.number}) is silent, or too short for its words. Remove the row."
            )
        recordings.append(Recording(row.person, row.words, samples))
    return recordings


def _require_speakers(count: int) -> None:
    if count < LEAST_SPEAKERS:
        raise DoorwardError(
            f"The voice models need {LEAST_SPEAKERS} background people who each say {PROMPT_DIGITS} or more "
            f"digits at least twice, and there are {count}. Add background rows with a `voice` file and its `words`."
        )


def _staged(
    samples: Floats, noises: Sequence[Floats], random: Generator, *, noisy: bool
) -> tuple[Floats, float]:
    speed = random.uniform(0.87, 1.15)
    snr_db = random.uniform(5, 25) if noisy else 50.0
    room, narrow = random.uniform() < 0.25, random.uniform() < 0.1
    return stage(
        sped_up(samples, speed), noises, random, snr_db=snr_db, room=room, narrow=narrow
    ).heard, speed


def _part(settings: Settings, detector: Arrays, world: World, sittings: Sequence[Sitting]) -> Arrays:
    groups = {
        "settings": {
            "features": np.array(settings.features),
            "digit_scores": np.array(settings.digit_scores),
        },
        "detector": detector,
        "world": world.to_arrays(),
        "sphericity": {"ridge": np.array(1e-6)} if settings.features == "lpcc" else fit_sphericity(sittings),
    }
    return nest(
        {**groups, "offsets": fit_offsets(world, sittings)} if settings.digit_scores == "offsets" else groups
    )


def _trials(part: Arrays, sittings: Sequence[Sitting]) -> list[tuple[bool, float, float, float]]:
    """Every answer against everyone who enrolled its digits: genuine or not, quality and the two scores."""
    experts, world = VoiceExperts(part), World.from_arrays(unnest(part)["world"])

    def usable(recordings: Sequence[Heard]) -> list[VoiceProbe]:
        probes = [probe_of(each.words, Sound(0.0, each.samples), each.features, world) for each in recordings]
        return [probe for probe in probes if not probe.problem]

    enrolments = [(sitting, probes) for sitting in sittings if (probes := usable(sitting.enrolment))]
    if len(enrolments) < 2:
        raise DoorwardError("Too few background voices are clear enough to enrol. Check their recordings.")
    gallery = experts.gallery([experts.template(probes, native=True) for _, probes in enrolments])
    digits = [{word for probe in probes for word in probe.words} for _, probes in enrolments]
    trials = []
    for speaker, (sitting, _) in enumerate(enrolments):
        for probe in usable(sitting.answers):
            scores = experts.score(probe, gallery)
            trials += [
                (claim == speaker, probe.quality, scores["sphericity"][claim], scores["hmm"][claim])
                for claim, enrolled in enumerate(digits)
                if enrolled.issuperset(probe.words)
            ]
    return trials
