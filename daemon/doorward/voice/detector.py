"""Speech detection: a small network says, as sound arrives, which frames and which bands hold speech."""

from dataclasses import dataclass

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.voice.spectrum import BANDS, DB, total_levels

BLOCK_FRAMES = 8
LOOK_AHEAD_FRAMES = 4
# The network gives a band's share of speech raised to this power, which spreads out the small shares.
SHARE_EXPONENT = 1 / 3

_LOOK_BACK_FRAMES = 12
_MEMORY_BLOCKS = 16
_RANGE = 60 * DB
# The first and last frame, counted from the present one, of each stretch whose mean the network sees.
_STRETCHES = ((-12, -7), (-6, -3), (-2, -1), (0, 0), (1, 2), (3, 4))


@dataclass(frozen=True)
class Detection:
    levels: Floats  # (frames, BANDS) log power, as heard
    shares: Floats  # (frames, BANDS) how much of that power is speech, to the power of SHARE_EXPONENT
    speech: Floats  # (frames,) from 0 to 1


class Context:
    """Turns band levels into the network's inputs, which do not depend on the microphone's gain."""

    def __init__(self, first_block: Floats) -> None:
        self._frames = np.repeat(first_block[:1], _LOOK_BACK_FRAMES + LOOK_AHEAD_FRAMES, axis=0)
        self._blocks = np.repeat(first_block.mean(axis=0, keepdims=True), _MEMORY_BLOCKS - 1, axis=0)

    def push(self, levels: Floats) -> Floats:
        """Take whole blocks of frames. Return as many rows, for the frames LOOK_AHEAD_FRAMES earlier."""
        count = len(levels) // BLOCK_FRAMES
        frames = np.concatenate([self._frames, levels])
        blocks = np.concatenate([self._blocks, levels.reshape(count, BLOCK_FRAMES, BANDS).mean(axis=1)])
        self._frames, self._blocks = frames[len(levels) :], blocks[count:]
        starts = np.arange(count)[:, None]
        memory = blocks[starts + np.arange(_MEMORY_BLOCKS)]
        peak = total_levels(memory).max(axis=1)[:, None, None]
        floor = np.maximum(memory.min(axis=1, keepdims=True), peak - _RANGE)
        around = frames[starts * BLOCK_FRAMES + np.arange(_AVERAGING.shape[1])]
        stretches = (_AVERAGING @ np.maximum(around, peak - _RANGE)).reshape(count, BLOCK_FRAMES, -1, BANDS)
        inputs = np.empty((count, BLOCK_FRAMES, len(_STRETCHES) + 3, BANDS), np.float32)
        np.subtract(stretches, floor[:, None] + 10 * DB, out=inputs[:, :, :-3])
        inputs[:, :, -3] = stretches[:, :, _STRETCHES.index((0, 0))] - (peak - 30 * DB)
        inputs[:, :, -2] = floor - peak + 40 * DB
        inputs[:, :, -1] = np.maximum(memory.mean(axis=1, keepdims=True) - floor, 0) - 10 * DB
        inputs *= np.float32(1 / (15 * DB))
        return inputs.reshape(len(levels), -1)


def _averaging() -> Floats:
    """(BLOCK_FRAMES x stretches, frames around a block): each row takes one stretch's mean."""
    offsets = np.arange(-_LOOK_BACK_FRAMES, BLOCK_FRAMES + LOOK_AHEAD_FRAMES)
    rows = [
        ((offsets >= frame + first) & (offsets <= frame + last)) / (last - first + 1)
        for frame in range(BLOCK_FRAMES)
        for first, last in _STRETCHES
    ]
    return np.array(rows, np.float32)


_AVERAGING = _averaging()


def flushed(levels: Floats) -> Floats:
    """Repeat the last frame, up to whole blocks that bring the network's look-ahead past the end."""
    padding = LOOK_AHEAD_FRAMES + -(len(levels) + LOOK_AHEAD_FRAMES) % BLOCK_FRAMES
    return np.concatenate([levels, np.repeat(levels[-1:], padding, axis=0)])


def inputs_of(levels: Floats) -> Floats:
    """The network's input for each frame of a whole recording."""
    padded = flushed(levels)
    return Context(padded[:BLOCK_FRAMES]).push(padded)[LOOK_AHEAD_FRAMES:][: len(levels)]


class Detector:
    def __init__(self, arrays: Arrays) -> None:
        self._layers = [
            (arrays[f"weights{layer}"].astype(np.float32), arrays[f"biases{layer}"].astype(np.float32))
            for layer in range(len(arrays) // 2)
        ]

    def outputs(self, inputs: Floats) -> Floats:
        """(frames, BANDS + 1): the shares, then whether the frame is speech."""
        for weights, biases in self._layers:
            inputs = inputs @ weights
            inputs += biases
            np.maximum(inputs, 0, out=inputs)
        return np.minimum(inputs, 1)

    def detect(self, levels: Floats) -> Detection:
        """A whole recording at once. A stream gives the same."""
        outputs = self.outputs(inputs_of(levels))
        return Detection(levels, outputs[:, :-1], outputs[:, -1])
