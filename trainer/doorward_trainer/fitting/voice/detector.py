"""Training the speech detector on background speech under synthetic noise."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from sklearn.neural_network import MLPRegressor
from tqdm import trange

from doorward.arrays import Arrays, Bools, Floats
from doorward.media import SAMPLE_RATE_HZ
from doorward.voice.detector import SHARE_EXPONENT, inputs_of
from doorward.voice.spectrum import DB, HOP_SAMPLES, band_levels, total_levels
from doorward_trainer.fitting.voice.scenes import sped_up, stage

_SCENES_A_ROUND = 240
_SCENE_SAMPLES = 4 * SAMPLE_RATE_HZ
# Neighbouring frames teach nearly the same, so new scenes are a better use of the time.
_FRAME_STEP = 2


def fit_detector(
    recordings: Sequence[Floats],
    noises: Sequence[Floats],
    hidden: Sequence[int],
    rounds: int,
    random: Generator,
) -> Arrays:
    labelled = [(samples, *_loud_frames(samples)) for samples in recordings]
    least_range = min(30 * DB, float(np.median([level_range for _, _, level_range in labelled])))
    clean = [(samples, speech) for samples, speech, level_range in labelled if level_range >= least_range]
    network = MLPRegressor(hidden_layer_sizes=tuple(hidden), alpha=1e-3, random_state=0)
    for index in trange(rounds, desc="Speech detector", disable=None):
        inputs, targets = zip(*(_example(clean, noises, random) for _ in range(_SCENES_A_ROUND)), strict=True)
        # Growing batches settle the weights as a falling learning rate would.
        network.set_params(batch_size=int(128 * 16 ** ((index / (rounds - 1)) ** 2)))
        network.partial_fit(np.concatenate(inputs), np.concatenate(targets))
    return {
        f"{name}{layer}": array.astype(np.float16)
        for name, arrays in (("weights", network.coefs_), ("biases", network.intercepts_))
        for layer, array in enumerate(arrays)
    }


def _loud_frames(samples: Floats) -> tuple[Bools, float]:
    """Which frames of a quiet recording are speech, and how far its peak is above its background."""
    levels = total_levels(band_levels(samples))
    floor, peak = np.quantile(levels, [0.05, 0.98])
    return levels > np.clip(floor + 9 * DB, peak - 35 * DB, peak - 20 * DB), float(peak - floor)


def _example(
    clean: Sequence[tuple[Floats, Bools]], noises: Sequence[Floats], random: Generator
) -> tuple[Floats, Floats]:
    pieces: list[Floats] = []
    labels: list[Bools] = []
    while sum(map(len, pieces)) < _SCENE_SAMPLES:
        samples, speech = clean[int(random.integers(len(clean)))]
        pause = int(random.exponential(15 if pieces else 70) * random.integers(2))
        samples = samples[: len(speech) * HOP_SAMPLES] / (samples.std() + 1e-6) * random.lognormal(-3, 0.3)
        pieces.append(np.pad(samples, (pause * HOP_SAMPLES, 0)))
        labels.append(np.pad(speech, (pause, 0)))
    speed = random.uniform(0.82, 1.2)
    voice = sped_up(np.concatenate(pieces)[:_SCENE_SAMPLES].astype(np.float32), speed)
    snr_db = random.uniform(0, 20) if random.uniform() < 0.7 else random.uniform(20, 60)
    scene = stage(
        voice, noises, random, snr_db=snr_db, room=random.uniform() < 0.3, narrow=random.uniform() < 0.08
    )
    heard = band_levels(scene.heard)
    speech = np.concatenate(labels).take((np.arange(len(heard)) * speed).astype(int), mode="clip")
    dry = np.exp(band_levels(scene.dry))
    # What is as faint as the recordings' own background is not speech.
    background = 2 * np.median(dry[~speech], axis=0) if not speech.all() else 0
    faint = background + 3e-4 * dry.mean()
    shares = np.minimum(dry**2 / (dry + faint) / np.exp(heard), 1) ** SHARE_EXPONENT
    targets = np.column_stack([shares, speech]).astype(np.float32)
    return inputs_of(heard)[::_FRAME_STEP], targets[::_FRAME_STEP]
