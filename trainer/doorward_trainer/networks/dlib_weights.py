"""The numbers in dlib's face recognition network, read from its own file format.

Only one file, known by its SHA-256, is ever read. So layers are found by their tags, and the
training settings between them are skipped.
"""

import math
from dataclasses import dataclass

import numpy as np

from doorward.arrays import Floats


@dataclass(frozen=True)
class Convolution:
    """A convolution with the affine layer that follows it folded in."""

    filters: Floats  # (outputs, inputs, side, side)
    bias: Floats  # (outputs,)
    stride: int
    padding: int


@dataclass(frozen=True)
class Weights:
    channel_means: Floats  # (3,) of red, green and blue, from 0 to 255
    convolutions: list[Convolution]  # the first, then two for each residual block
    projection: Floats  # (256, 128)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 0

    def skip_past(self, tag: bytes) -> None:
        self._position = self._content.index(tag, self._position) + len(tag)

    def integer(self) -> int:
        """A byte with the sign in its top bit and the length in its low four, then the magnitude."""
        control = self._content[self._position]
        start, self._position = self._position + 1, self._position + 1 + (control & 0x0F)
        magnitude = int.from_bytes(self._content[start : self._position], "little")
        return -magnitude if control & 0x80 else magnitude

    def real(self) -> float:
        return math.ldexp(self.integer(), self.integer())

    def tensor(self) -> Floats:
        _version, *shape = (self.integer() for _ in range(5))
        values = np.frombuffer(self._content, "<f4", math.prod(shape), self._position)
        self._position += values.nbytes
        return values


def read_weights(content: bytes) -> Weights:
    reader = _Reader(content)
    reader.skip_past(b"input_rgb_image_sized")
    channel_means = np.array([reader.real() for _ in range(3)], np.float32)
    convolutions = [_read_convolution(reader) for _ in range(content.count(b"con_4"))]
    reader.skip_past(b"fc_2")
    outputs, inputs = reader.integer(), reader.integer()
    return Weights(channel_means, convolutions, reader.tensor().reshape(inputs, outputs))


def _read_convolution(reader: _Reader) -> Convolution:
    reader.skip_past(b"con_4")
    values = reader.tensor()
    outputs, side, _, stride, _, padding = (reader.integer() for _ in range(6))
    filters, bias = values[:-outputs].reshape(outputs, -1, side, side), values[-outputs:]
    reader.skip_past(b"affine_")
    gain, offset = reader.tensor().reshape(2, outputs)
    return Convolution(filters * gain[:, None, None, None], bias * gain + offset, stride, padding)
