"""Moduli of Gabor responses on the lattice of a straightened face."""

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Floats, Ints
from doorward.face.grid import HEIGHT_PX, LATTICE_X, LATTICE_Y, WIDTH_PX


class GaborBank:
    """A round Gaussian times a plane wave is a product of one function of x and one of y.

    So filtering is two matrix products, which yield the lattice's points alone and, unlike an FFT,
    do not wrap around the borders. Filters are ordered by wavelength, then by orientation.
    """

    def __init__(self, wavelengths_px: Floats, orientations: int, envelope_radians: float) -> None:
        """`envelope_radians` is the phase that a wave passes in one standard deviation of its Gaussian."""
        directions = np.exp(1j * np.pi * np.arange(orientations) / orientations)
        waves = np.outer(2 * np.pi / wavelengths_px, directions).ravel()  # radians a pixel, as x + iy
        sigmas_px = envelope_radians / np.abs(waves)
        self._down = _factors(waves.imag, sigmas_px, LATTICE_Y, HEIGHT_PX)
        across = _factors(waves.real, sigmas_px, LATTICE_X, WIDTH_PX)
        # Real and imaginary parts side by side: the picture is real, so a real product does half the work.
        self._across = np.ascontiguousarray(across.reshape(-1, WIDTH_PX).T).view(np.float32)

    def moduli(self, face: Floats) -> Floats:
        """From a face (HEIGHT_PX, WIDTH_PX) to its moduli (filters, y, x)."""
        centred = (face - face.mean()).astype(np.float32)
        rows = (centred @ self._across).view(np.complex64).reshape(HEIGHT_PX, -1, len(LATTICE_X))
        moduli: Floats = np.abs(self._down @ rows.transpose(1, 0, 2))
        return moduli


def _factors(waves: Floats, sigmas_px: Floats, lattice: Ints, length: int) -> NDArray[np.complex64]:
    """One axis of every filter, centred on every lattice point: (filters, points, length)."""
    offsets = np.arange(length) - lattice[:, None]
    sigmas = sigmas_px[:, None, None]
    envelopes = np.exp(-(offsets**2) / (2 * sigmas**2)) / sigmas
    # Products of the far tails would be denormal numbers, which are slow.
    envelopes[envelopes < 1e-9] = 0
    return np.asarray(envelopes * np.exp(1j * waves[:, None, None] * offsets), np.complex64)
