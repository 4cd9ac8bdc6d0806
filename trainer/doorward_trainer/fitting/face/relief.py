"""A face mesh as a map of depth."""

import cv2
import numpy as np
from scipy.interpolate import griddata

from doorward.arrays import Floats


def depth_map(mesh: Floats, size: tuple[int, int]) -> Floats:
    """The depth (height, width) in px under each pixel of a picture of `size`, for a mesh (468, 3) on it.

    Beyond the face it levels out at the depth of the temples, which stands in for hair and ears.
    """
    width, height = size
    rim = np.percentile(mesh[:, 2], 95)
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    low, high = mesh[:, :2].min(axis=0), mesh[:, :2].max(axis=0)
    ring = (low + high) / 2 + 0.8 * (high - low) * np.column_stack([np.cos(angles), np.sin(angles)])
    points, depths = np.vstack([mesh[:, :2], ring]), np.append(mesh[:, 2], np.full(len(ring), rim))
    pixels = tuple(np.meshgrid(np.arange(width), np.arange(height)))
    depth = np.asarray(griddata(points, depths, pixels, fill_value=rim), np.float32)
    # The long triangles between the face and the ring would show as rays.
    outline = cv2.convexHull(np.round(mesh[:, :2]).astype(np.int32))
    inside = smoothed(np.asarray(cv2.fillConvexPoly(np.zeros_like(depth), outline, (1,)), np.float32), 1)
    return inside * depth + (1 - inside) * smoothed(depth, (high - low)[0] / 20)


def smoothed(depth: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(depth, (0, 0), sigma_px), np.float32)
