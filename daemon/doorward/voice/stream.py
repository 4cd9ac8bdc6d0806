"""Listening to one answer as it arrives, and deciding when it is over."""

from copy import copy

import numpy as np

from doorward.arrays import Floats
from doorward.media import Sound, Words
from doorward.voice.challenge import leads
from doorward.voice.detector import BLOCK_FRAMES, LOOK_AHEAD_FRAMES, Context, Detection, Detector, flushed
from doorward.voice.features import SPEECH_THRESHOLD, Features, extract
from doorward.voice.probe import VoiceProbe, probe_of
from doorward.voice.spectrum import BANDS, FRAME_SAMPLES, FRAMES_PER_S, HOP_SAMPLES, band_levels, frames_of
from doorward.voice.words import World, forms

# All in frames. After a pause this long, the world models are asked whether every digit has been heard.
_SHORT_PAUSE = 12
# Otherwise the speaker may hesitate for this long.
_LONG_PAUSE = 150
# And for this long after a sound too short to be more than a stray word or the first digit.
_FIRST_PAUSE = 250
_SHORTEST_BURST = 6
_SHORTEST_WORD = 15
_LONGEST_WORD = 120
_LONGEST_WAIT = 30 * FRAMES_PER_S

# In nats. The world models need not be sure of a digit to stop listening, only that it is there.
_RIVAL_ALLOWANCE = 120.0
_LEAST_PRESENCE = 50.0

_BLOCK_SAMPLES = BLOCK_FRAMES * HOP_SAMPLES


class VoiceStream:
    def __init__(self, words: Words, detector: Detector, world: World, projection: Floats | None) -> None:
        self.speaking_started = False
        self.answered = False  # and False again if speech resumes, for a door that chose to wait
        self._words, self._detector, self._world = words, detector, world
        self._projection = projection
        self._start_s = 0.0
        self._pieces: list[Floats] = []
        self._unframed: Floats = np.empty(0, np.float32)
        self._context: Context | None = None
        self._levels: list[Floats] = []
        self._outputs: list[Floats] = []
        self._frames = self._burst = self._pause = self._speech_frames = 0
        self._complete: bool | None = None  # whether every digit came before this pause, once asked

    def push(self, sound: Sound) -> None:
        if not self._pieces:
            self._start_s = sound.time_s
        samples = np.asarray(sound.samples, np.float32)
        if not np.abs(samples).max(initial=0) <= 1:
            samples = np.nan_to_num(samples).clip(-1, 1)
        self._pieces.append(samples)
        self._unframed = np.concatenate([self._unframed, samples])
        whole = (len(self._unframed) - FRAME_SAMPLES + HOP_SAMPLES) // _BLOCK_SAMPLES * _BLOCK_SAMPLES
        if whole > 0:
            self._detect(band_levels(self._unframed[: whole + FRAME_SAMPLES - HOP_SAMPLES]))
            self._unframed = self._unframed[whole:]
            self._follow(self._outputs[-1][:, -1])
        self._decide_if_answered()

    def finish(self) -> VoiceProbe:
        """Call it once, after the last sound."""
        levels = np.concatenate([*self._levels, band_levels(self._unframed)])
        if not len(levels):
            levels = band_levels(np.zeros(FRAME_SAMPLES, np.float32))
        self._detect(flushed(levels)[sum(map(len, self._levels)) :])
        samples = np.concatenate([np.empty(0, np.float32), *self._pieces])
        return probe_of(
            self._words, Sound(self._start_s, samples), self._features(samples, len(levels)), self._world
        )

    def _detect(self, levels: Floats) -> None:
        self._context = self._context or Context(levels[:BLOCK_FRAMES])
        self._levels.append(levels)
        self._outputs.append(self._detector.outputs(self._context.push(levels)))

    def _features(self, samples: Floats, frames: int) -> Features:
        outputs = np.concatenate(self._outputs)[LOOK_AHEAD_FRAMES:][:frames]
        detection = Detection(np.concatenate(self._levels)[:frames], outputs[:, :BANDS], outputs[:, BANDS])
        return extract(samples, detection, self._projection)

    def _follow(self, speech: Floats) -> None:
        self._frames += len(speech)
        for is_speech in (speech > SPEECH_THRESHOLD).tolist():
            self._burst = self._burst + 1 if is_speech else 0
            self._pause += 1
            if self._burst >= _SHORTEST_BURST:
                self._speech_frames += _SHORTEST_BURST if self._burst == _SHORTEST_BURST else 1
                self._pause, self._complete = 0, None
        self.speaking_started = self._speech_frames >= _SHORTEST_WORD

    def _decide_if_answered(self) -> None:
        could_be_all = self._speech_frames >= _SHORTEST_WORD * len(self._words)
        # Room for a stray word and a cough, but not for chatter without end.
        too_much = self._speech_frames > _LONGEST_WORD * (len(self._words) + 2)
        patience = _LONG_PAUSE if could_be_all else _FIRST_PAUSE
        too_long = self._frames > max(_LONGEST_WAIT, (_LONGEST_WORD + _LONG_PAUSE) * len(self._words))
        given_up = too_much or too_long or (self.speaking_started and self._pause >= patience)
        if could_be_all and not given_up and self._complete is None and self._in_pause():
            # An early no is not final.
            self._complete = self._all_heard() or (False if self._pause >= _SHORT_PAUSE else None)
        self.answered = given_up or bool(self._complete)

    def _in_pause(self) -> bool:
        """A block's end is not awaited, if the frames that it has so far make the pause long enough."""
        frames = len(frames_of(self._unframed))
        if self._context is None or self._burst or self._pause + frames < _SHORT_PAUSE:
            return False
        if self._pause >= _SHORT_PAUSE:
            return True
        block = flushed(band_levels(self._unframed))[:BLOCK_FRAMES]
        speech = self._detector.outputs(copy(self._context).push(block))[:frames, -1]
        return bool(speech.max() <= SPEECH_THRESHOLD)

    def _all_heard(self) -> bool:
        if not self._words or not all(map(forms, self._words)):
            return False
        features = self._features(np.concatenate(self._pieces), self._frames - LOOK_AHEAD_FRAMES)
        found = leads(self._world, self._world.fits(features), self._words)
        return bool(
            found.over_rivals.min() > -_RIVAL_ALLOWANCE and found.over_nothing.min() > _LEAST_PRESENCE
        )
