import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorward.face import grid
from doorward.face.gabor import GaborBank

Y, X = np.indices((grid.HEIGHT_PX, grid.WIDTH_PX))


def plain_modulus(face, wavelength_px, angle, envelope, x, y):
    """One filter at one point, straight from its definition."""
    wave = 2 * np.pi / wavelength_px
    sigma = envelope / wave
    gaussian = np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * sigma**2)) / sigma**2
    phase = wave * ((X - x) * np.cos(angle) + (Y - y) * np.sin(angle))
    return abs(np.sum((face - face.mean()) * gaussian * np.exp(1j * phase)))


@settings(max_examples=15)
@given(
    st.lists(st.floats(3, 16), min_size=1, max_size=3), st.integers(1, 8), st.floats(2, 5), st.integers(0, 99)
)
def test_the_bank_agrees_with_the_definition(wavelengths_px, orientations, envelope, seed):
    random = np.random.default_rng(seed)
    face = random.uniform(0, 255, X.shape)
    moduli = GaborBank(np.array(wavelengths_px), orientations, envelope).moduli(face)
    assert moduli.shape == (len(wavelengths_px) * orientations, len(grid.LATTICE_Y), len(grid.LATTICE_X))
    for row, column in [(0, 0), (-1, -1), *random.integers(moduli.shape[1:], size=(3, 2))]:
        x, y = grid.LATTICE_X[column], grid.LATTICE_Y[row]
        expected = [
            plain_modulus(face, wavelength_px, np.pi * turn / orientations, envelope, x, y)
            for wavelength_px in wavelengths_px
            for turn in range(orientations)
        ]
        np.testing.assert_allclose(moduli[:, row, column], expected, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(("scale", "turn"), [(0, 0), (1, 2), (2, 5)])
def test_stripes_excite_the_filter_of_their_own_width_and_direction(scale, turn):
    wavelengths_px, angle = np.array([5.0, 7.0, 10.0]), np.pi * turn / 6
    stripes = np.cos(2 * np.pi / wavelengths_px[scale] * (X * np.cos(angle) + Y * np.sin(angle)))
    assert np.all(GaborBank(wavelengths_px, 6, 4.5).moduli(stripes).argmax(axis=0) == 6 * scale + turn)


def test_each_node_reaches_the_lattice_points_that_its_moves_name():
    places_px = np.stack(np.meshgrid(grid.LATTICE_X, grid.LATTICE_Y), axis=-1)
    reached = grid.within_reach(places_px)
    np.testing.assert_array_equal(reached, grid.HOMES_PX[:, None] + grid.STEP_PX * grid.MOVES)
    np.testing.assert_array_equal(reached[:, grid.STAY], grid.at_home(places_px))
