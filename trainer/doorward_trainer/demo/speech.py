"""A formant synthesiser that says digits, and reports how the mouth moves meanwhile."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorward.arrays import Floats
from doorward.media import SAMPLE_RATE_HZ, Words
from doorward_trainer.demo.phones import PHONES, PRONUNCIATIONS, Phone

STEP_S = 0.005  # between the rows of every track
_STEP_SAMPLES = round(STEP_S * SAMPLE_RATE_HZ)
_FFT_SAMPLES = 8 * _STEP_SAMPLES  # leaves room for the formants to ring
_FREQUENCIES_HZ = np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE_HZ)
_VOWEL_LEVEL = 0.07
_ROOM_NOISE_LEVEL = 0.0006


@dataclass(frozen=True)
class Voice:
    pitch_hz: float
    tract_scale: float  # of the formants: 1 for a typical man, about 1.17 for a woman
    brightness_hz: float  # above this the glottal pulse's spectrum falls away
    breathiness: float
    tempo: float  # above 1 is faster
    seed: int  # fixes the accent and the timbre


@dataclass(frozen=True)
class Speech:
    samples: Floats  # (samples,) at SAMPLE_RATE_HZ
    tracks: dict[str, Floats]  # each field of Phone, (steps,), a row every STEP_S


def say(voice: Voice, words: Words, rng: np.random.Generator) -> Speech:
    """No two sayings are alike: timing, pitch, loudness and every target vary a little."""
    tracks, pitch_hz = _articulate(voice, words, rng)
    length = len(pitch_hz) * _STEP_SAMPLES

    def shaped(source: Floats, response: Floats, amplitude: Floats) -> Floats:
        """Filter the source, and give it the loudness that the track asks for."""
        sound = _filter(source, response)
        power = _smooth((sound**2).reshape(-1, _STEP_SAMPLES).mean(axis=1), 0.012)
        return sound * _per_sample(amplitude / np.sqrt(power))

    timbre_db = _timbre_db(voice)
    tract_db = _tract_db(voice, tracks) + timbre_db
    glottis_db = -10 * np.log10(1 + (_FREQUENCIES_HZ / voice.brightness_hz) ** 2)
    breath_db = -10 * np.log10(1 + (1200 / (_FREQUENCIES_HZ + 1)) ** 4)
    edge = _FREQUENCIES_HZ / (tracks["friction_hz"][:, None] * voice.tract_scale)
    hiss_db = 20 * np.log10(0.02 + edge**5 / (1 + edge**5.7)) + timbre_db
    breath = tracks["aspiration"] + voice.breathiness * tracks["voicing"]
    samples = _VOWEL_LEVEL * (
        shaped(_pulses(_per_sample(pitch_hz)), tract_db + glottis_db, tracks["voicing"])
        + shaped(rng.standard_normal(length), tract_db + breath_db, breath)
        + shaped(rng.standard_normal(length), hiss_db, tracks["friction"])
    )
    room_db = -10 * np.log10(1 + _FREQUENCIES_HZ / 200) + np.zeros_like(tract_db)
    samples += shaped(rng.standard_normal(length), room_db, np.full(len(pitch_hz), _ROOM_NOISE_LEVEL))
    return Speech(samples.astype(np.float32), tracks)


def _articulate(voice: Voice, words: Words, rng: np.random.Generator) -> tuple[dict[str, Floats], Floats]:
    """Return the tracks of every field of Phone, and the pitch."""
    habits = np.random.default_rng(voice.seed)
    accent = {name: habits.normal(1, 0.035, 3) for name in PHONES}
    targets: list[Phone] = []
    pitch: list[Floats] = []

    def rest(duration_s: float) -> None:
        steps = round(duration_s / STEP_S)
        targets.extend([PHONES["rest"]] * steps)
        pitch.append(np.ones(steps))

    rest(rng.uniform(0.45, 0.6))
    for word in words:
        start = len(targets)
        effort, haste = rng.normal(1, 0.06), voice.tempo * rng.normal(1, 0.05)
        for name, length_ms in PRONUNCIATIONS[word]:
            phone = PHONES[name]
            f1_hz, f2_hz, f3_hz = phone[:3] * accent[name] * rng.normal(1, 0.012, 3) * voice.tract_scale
            phone = phone._replace(
                f1_hz=f1_hz, f2_hz=f2_hz, f3_hz=f3_hz, jaw=phone.jaw * effort, voicing=phone.voicing * effort
            )
            targets.extend([phone] * round(length_ms / 1000 / haste * rng.normal(1, 0.06) / STEP_S))
        pitch.append(np.linspace(1.08, 0.9, len(targets) - start) * rng.normal(1, 0.025))
        rest(rng.uniform(0.12, 0.22))
    rest(0.35)

    tracks = dict(zip(Phone._fields, np.array(targets).T, strict=True))
    # A pause has no sound of its own, so the tract moves straight from one word to the next.
    steps = np.arange(len(targets))
    spoken = np.array([phone is not PHONES["rest"] for phone in targets])
    for name in ("f1_hz", "f2_hz", "f3_hz", "nasality"):
        tracks[name] = np.interp(steps, steps[spoken], tracks[name][spoken])
    # The sources switch quickly; tongue, jaw and lips have mass.
    inertia_s = {"voicing": 0.012, "aspiration": 0.006, "friction": 0.007, "nasality": 0.01}
    tracks = {name: _smooth(track, inertia_s.get(name, 0.024)) for name, track in tracks.items()}
    jitter = 1 + _smooth(rng.normal(0, 0.02, len(steps)), 0.008)
    return tracks, voice.pitch_hz * _smooth(np.concatenate(pitch), 0.03) * jitter


def _tract_db(voice: Voice, tracks: dict[str, Floats]) -> Floats:
    """The vocal tract's response, (steps, frequencies): resonances in cascade."""
    nasality = tracks["nasality"][:, None]
    response_db = np.zeros((len(nasality), len(_FREQUENCIES_HZ)))
    for name, bandwidth_hz in (("f1_hz", 80), ("f2_hz", 100), ("f3_hz", 150)):
        response_db += _resonance_db(tracks[name][:, None], bandwidth_hz * (1 + 1.5 * nasality))
    # The higher resonances of a tube, which barely move but differ between people.
    upper_hz = np.arange(3500, 8000 / voice.tract_scale, 1000) * voice.tract_scale
    for centre_hz in upper_hz + np.random.default_rng(voice.seed).normal(0, 130, len(upper_hz)):
        response_db += _resonance_db(centre_hz, centre_hz**2 / 50_000)
    return response_db


def _resonance_db(centre_hz: Floats, bandwidth_hz: Floats) -> Floats:
    """A two-pole digital resonator with unit gain at 0 Hz."""
    radius = np.exp(-np.pi * bandwidth_hz / SAMPLE_RATE_HZ)
    centre = 2 * np.pi * centre_hz / SAMPLE_RATE_HZ

    def distance(angle: Floats | float) -> Floats:
        """The squared magnitude of the resonator's denominator."""
        real = (1 + radius**2) * np.cos(angle) - 2 * radius * np.cos(centre)
        return np.asarray(real**2 + ((1 - radius**2) * np.sin(angle)) ** 2)

    return np.asarray(10 * np.log10(distance(0.0) / distance(2 * np.pi * _FREQUENCIES_HZ / SAMPLE_RATE_HZ)))


def _timbre_db(voice: Voice) -> Floats:
    """The fixed peaks and dips that sinuses and side cavities give a voice, (frequencies,)."""
    knots_hz = np.linspace(0, SAMPLE_RATE_HZ / 2, 17)
    gains_db = np.random.default_rng(voice.seed).normal(0, 3, len(knots_hz))
    return np.asarray(np.interp(_FREQUENCIES_HZ, knots_hz, gains_db))


def _pulses(pitch_hz: Floats) -> Floats:
    """Equal harmonics up to the Nyquist frequency, summed in closed form."""
    half_phase = np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ
    harmonics = np.floor(SAMPLE_RATE_HZ / 2 / pitch_hz)
    return np.asarray(np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1)


def _filter(source: Floats, response_db: Floats) -> Floats:
    """Apply a response that changes at every step, with minimum phase as a real tract has."""
    cepstrum = np.fft.irfft(response_db * np.log(10) / 20)[:, : _FFT_SAMPLES // 2]
    cepstrum[:, 1:] *= 2
    pieces = np.lib.stride_tricks.sliding_window_view(np.pad(source, (0, _STEP_SAMPLES)), 2 * _STEP_SAMPLES)
    pieces = pieces[::_STEP_SAMPLES] * np.hanning(2 * _STEP_SAMPLES + 1)[:-1]
    spectra = np.fft.rfft(pieces, _FFT_SAMPLES) * np.exp(np.fft.rfft(cepstrum, _FFT_SAMPLES))
    blocks = np.fft.irfft(spectra).reshape(len(pieces), -1, _STEP_SAMPLES)
    sound = np.zeros((len(pieces), _STEP_SAMPLES))
    for delay in range(blocks.shape[1]):
        sound[delay:] += blocks[: len(pieces) - delay, delay]
    return sound.ravel()


def _smooth(track: Floats, width_s: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(track[None], (0, 1), width_s / STEP_S)[0], np.float64)


def _per_sample(track: Floats) -> Floats:
    positions = np.arange(len(track) * _STEP_SAMPLES) / _STEP_SAMPLES
    return np.interp(positions, np.arange(len(track)), track)
