"""Measures of detail, from the spectrum of the visible face's Laplacian.

For a sharp face that spectrum is roughly flat, at any exposure. Blur lowers it at short periods, shake
lowers it in one direction, and noise raises it. Periods and lags are in the face frame's pixels.
"""

import cv2
import numpy as np

from demiface.geometry import FRAME_EYE_DISTANCE
from demiface.quality.region import SIDE, Region
from demiface.quality.spectrum import ACROSS, DOWN, LAPLACIAN_GAIN, PERIOD, amplitudes
from demiface.types import Floats

DIRECTIONS = 12
COARSE_PERIOD, NOISE_PERIOD = 20.0, 3.0
PERIODS = (14.0, 10.0, 7.0, 5.0)
"""The periods at which detail is measured. `sharpness` uses the middle two, which outline eyes and lips."""
HORIZONTAL_EXCESS = 1.5
"""A face's horizontal edges are this many dB above its mean, and its vertical edges as many below."""
HALF_AMPLITUDE = -6.0
NYQUIST_SHARE = 1.25
"""An enlarged face's spectrum falls to half its amplitude at this multiple of its Nyquist frequency."""
ECHO_LAGS = (6.5, 24.0)

_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
_USUAL = -HORIZONTAL_EXCESS * np.cos(2 * _ANGLES)
_LAG = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2))
_ECHOES = (ECHO_LAGS[0] <= _LAG) & (ECHO_LAGS[1] > _LAG)
_ECHO_PERIODS = ((PERIOD > 3.3) & (PERIOD < 50)).astype(np.float32)


def _flattened(weights: Floats) -> Floats:
    # Denormal numbers would make the products slow.
    return np.where(weights > 1e-9, weights, 0).astype(np.float32).reshape(len(weights), -1)


_WIDTHS = {COARSE_PERIOD: 0.3} | dict.fromkeys((*PERIODS, NOISE_PERIOD), 0.2)
_RINGS = _flattened(
    np.exp([-0.5 * (np.log(PERIOD / period) / width) ** 2 for period, width in _WIDTHS.items()])
)
_WEDGES = _flattened(np.cos(np.arctan2(DOWN, ACROSS) - _ANGLES[:, None, None]) ** 24)
_AREAS = _RINGS @ _WEDGES.T


def _bands(power: Floats) -> Floats:
    """(rings, DIRECTIONS): the mean power at each period, coarse to fine, in each direction."""
    return (_RINGS * power.ravel()) @ _WEDGES.T / _AREAS


_WHITE_NOISE = _bands(LAPLACIAN_GAIN**2)


def measures(region: Region, eye_distance: float) -> dict[str, float]:
    """`sharpness` and `noise` (dB), `resolution` (pixels between the eyes) and `echo`."""
    power = amplitudes(region.laplacian * region.window) ** 2 + np.float32(1)
    bands = _bands(power)
    coarse = bands[0].mean()
    # Subtract noise, which looks like detail. The weakest direction at the shortest period is only noise.
    noise = _WHITE_NOISE * (bands[-1] / _WHITE_NOISE[-1]).min()
    detail = np.maximum(bands - noise, 0.1 * bands)[1:-1] / coarse
    return {
        "sharpness": float((_decibels(detail[1:3]).mean(0) - _USUAL).min()),
        "resolution": min(eye_distance, _resolution(_decibels(detail.mean(1)))),
        "noise": float(_decibels(bands[-1].min() / coarse)),
        "echo": _echo(power) * region.certainty,
    }


def _decibels(ratios: Floats) -> Floats:
    return 10 * np.log10(ratios)


def _resolution(levels: Floats) -> float:
    """The eye distance of a sharp photo with as little detail, from the level in dB at each of PERIODS."""
    falling = np.minimum.accumulate(levels)
    if falling[-1] > HALF_AMPLITUDE:
        return np.inf
    period = np.interp(HALF_AMPLITUDE, falling[::-1], PERIODS[::-1])
    return float(2 * FRAME_EYE_DISTANCE / (NYQUIST_SHARE * period))


def _echo(power: Floats) -> float:
    """The highest peak of the cepstrum. A double image gives one at its shift, and a smear at its length."""
    logarithm = np.log(power)
    cepstrum = np.fft.irfft2((logarithm - cv2.blur(logarithm, (15, 15))) * _ECHO_PERIODS)[_ECHOES]
    # A smear's peak points down, and is half as high.
    return float(max(cepstrum.max(), -2 * cepstrum.min()))
