import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from doorward.lips.mouth import LIP_LANDMARKS, WINDOW_HEIGHT, WINDOW_WIDTH, cut_mouth


def face_points():
    points = np.random.default_rng(0).uniform(-10, 10, (468, 2)) @ (1, 1j) + 45j
    points[[33, 133, 130]], points[[263, 362, 359]], points[[2, 98, 327]] = -27, 27, 25j
    return points


def as_pixels(points):
    return np.c_[points.real, points.imag]


@given(st.floats(0.8, 3.6), st.floats(-0.6, 0.6), st.floats(-20, 20))
def test_a_spot_on_the_lip_stays_under_its_contour_point_wherever_the_head_is(scale, roll, shift_px):
    landmarks = as_pixels(face_points() * scale * np.exp(1j * roll) + 200 + 60j + shift_px)
    rows, columns = np.indices((400, 400))
    x, y = landmarks[LIP_LANDMARKS[3]]
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (8 * scale**2))
    mouth = cut_mouth(0.0, np.dstack([spot.astype(np.uint8)] * 3), landmarks)

    moments = cv2.moments(mouth.window)
    assert abs(complex(moments["m10"], moments["m01"]) / moments["m00"] - mouth.network_contours[3]) < 0.1
    np.testing.assert_allclose(mouth.in_frame(mouth.network_contours), landmarks[LIP_LANDMARKS], atol=1e-6)


@given(st.complex_numbers(max_magnitude=500))
def test_a_mouth_partly_or_wholly_outside_the_frame_still_gives_a_window(place):
    mouth = cut_mouth(0.0, np.full((60, 80, 3), 90, np.uint8), as_pixels(2 * face_points() + place))
    np.testing.assert_array_equal(mouth.window, np.full((WINDOW_HEIGHT, WINDOW_WIDTH), 90))
