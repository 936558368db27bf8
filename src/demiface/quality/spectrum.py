"""The spectrum of a region. Every array here is (SIDE, SIDE // 2 + 1), as `numpy.fft.rfft2` lays it out."""

import cv2
import numpy as np

from demiface.quality.region import SIDE
from demiface.types import Floats

DOWN, ACROSS = np.meshgrid(np.fft.fftfreq(SIDE), np.fft.rfftfreq(SIDE), indexing="ij")
PERIOD = 1 / np.maximum(np.hypot(ACROSS, DOWN), 1e-6)
"""In the face frame's pixels."""
LAPLACIAN_GAIN = 4 - 2 * np.cos(2 * np.pi * ACROSS) - 2 * np.cos(2 * np.pi * DOWN)


def amplitudes(values: Floats) -> Floats:
    """The amplitude spectrum of float32 values (SIDE, SIDE). OpenCV's transform is faster than NumPy's."""
    pairs = cv2.dft(values, flags=cv2.DFT_COMPLEX_OUTPUT)
    return np.abs(pairs.view(np.complex64)[:, : SIDE // 2 + 1, 0])
