"""The spectrum of a region. Every array here is (SIDE, SIDE // 2 + 1), as `numpy.fft.rfft2` lays it out."""

import numpy as np

from demiface.quality.region import SIDE
from demiface.types import Floats

DOWN, ACROSS = np.meshgrid(np.fft.fftfreq(SIDE), np.fft.rfftfreq(SIDE), indexing="ij")
PERIOD = 1 / np.maximum(np.hypot(ACROSS, DOWN), 1e-6)
"""In the face frame's pixels."""
LAPLACIAN_GAIN = (4 - 2 * np.cos(2 * np.pi * ACROSS) - 2 * np.cos(2 * np.pi * DOWN)).astype(np.float32)


def amplitudes(values: Floats) -> Floats:
    """The amplitude spectra of float32 values (..., SIDE, SIDE)."""
    # Without a `norm`, NumPy takes a path that is seven times as slow.
    return np.abs(np.fft.rfft2(values, norm="forward")) * np.float32(SIDE**2)
