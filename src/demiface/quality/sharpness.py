"""Measures of detail, from the spectrum of the visible face's Laplacian.

For a sharp face that spectrum is roughly flat, at any exposure. Blur lowers it at short periods, shake
lowers it in one direction, and noise raises it. Periods and lags are in the face frame's pixels.
"""

import numpy as np

from demiface.geometry import FRAME_EYE_DISTANCE
from demiface.quality.region import SIDE, VISIBLE, Regions, local_means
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
    """(faces, rings, DIRECTIONS): the mean power at each period, coarse to fine, in each direction."""
    return (_RINGS * power.reshape(len(power), 1, -1)) @ _WEDGES.T / _AREAS


_WHITE_NOISE = _bands(LAPLACIAN_GAIN[None] ** 2)[0]


def measures(regions: Regions, eye_distances: Floats) -> dict[str, Floats]:
    """`sharpness` and `noise` (dB), `resolution` (pixels between the eyes) and `echo`."""
    power = amplitudes(regions.laplacian * regions.windows[:, VISIBLE]) ** 2 + np.float32(1)
    bands = _bands(power)
    bands /= bands[:, :1].mean(2, keepdims=True)
    # Subtract noise, which looks like detail. The weakest direction at the shortest period is only noise.
    noise = _WHITE_NOISE * (bands[:, -1:] / _WHITE_NOISE[-1]).min(2, keepdims=True)
    detail = np.maximum(bands - noise, 0.1 * bands)[:, 1:-1]
    return {
        "sharpness": (_decibels(detail[:, 1:3]).mean(1) - _USUAL).min(1),
        "resolution": np.minimum(eye_distances, [_resolution(each) for each in _decibels(detail.mean(2))]),
        "noise": _decibels(bands[:, -1].min(1)),
        "echo": _echoes(power) * regions.certainty,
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


def _echoes(power: Floats) -> Floats:
    """The highest peak of the cepstrum. A double image gives one at its shift, and a smear at its length."""
    logarithm = np.log(power)
    cepstra = np.fft.irfft2((logarithm - local_means(logarithm, 15)) * _ECHO_PERIODS) * _ECHOES
    # A smear's peak points down, and is half as high.
    return np.maximum(cepstra.max((1, 2)), -2 * cepstra.min((1, 2)))
