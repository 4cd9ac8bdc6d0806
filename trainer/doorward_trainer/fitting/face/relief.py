"""A face mesh as a smooth map of depth."""

import cv2
import numpy as np

from doorward.arrays import Floats


def depth_map(mesh: Floats, size: tuple[int, int]) -> Floats:
    """The depth (height, width) in px under each pixel of a picture of `size`, for a mesh (468, 3) on it.

    Beyond the face it stays level with the face's outline.
    """
    width, height = size
    spread_px = np.ptp(mesh[:, 0]) / 22
    # The kernel's long tail carries the outline's depth outwards.
    across = (np.arange(width)[:, None] - mesh[:, 0]) ** 2
    down = (np.arange(height)[:, None] - mesh[:, 1]) ** 2
    total, weight = np.zeros((2, height, width))
    for widening, share in ((1, 1.0), (2.5, 1e-3)):
        rows, columns = (np.exp(-squares / (2 * (widening * spread_px) ** 2)) for squares in (down, across))
        total += share * (rows * mesh[:, 2]) @ columns.T
        weight += share * rows @ columns.T
    outline = np.percentile(mesh[:, 2], 95)
    depth = (total + 1e-5 * outline) / (weight + 1e-5)
    return np.asarray(cv2.GaussianBlur(depth, (0, 0), spread_px / 2), np.float32)
