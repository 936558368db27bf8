"""Resizes a crop to the size that a paper uses."""

import cv2
import numpy as np

from demiface.types import Pixels


def resized(crop: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to (height, width). Pixels are averaged when shrinking, and interpolated when enlarging."""
    height, width = size
    smooth = cv2.INTER_AREA if height <= crop.shape[0] and width <= crop.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(crop, (int(width), int(height)), interpolation=smooth))
