"""Measures of detail, from the spectrum of the visible face's Laplacian.

That spectrum is about level for a sharp face, at any exposure. Blur lowers it at short periods, shake does so
in one direction, and noise raises it. Periods and lags are in the face frame's pixels.
"""

import cv2
import numpy as np

from demiface.geometry import FRAME_EYE_DISTANCE
from demiface.quality.region import SIDE, WHOLE_AREA
from demiface.types import Floats, Pixels

DIRECTIONS = 12
COARSE_PERIOD, NOISE_PERIOD = 20.0, 3.0
PERIODS = (14.0, 10.0, 7.0, 5.0)
"""Of the bands of detail. `sharpness` reads the middle two, which carry the eyes' and lips' outlines."""
LEVEL_EDGES = 1.5
"""A face has more level edges than upright ones: this many dB above and below its mean."""
HALF_AMPLITUDE = -6.0
NYQUIST_SHARE = 1.25
"""An enlarged face's spectrum falls to half its amplitude at this multiple of its Nyquist frequency."""
ECHO_LAGS = (6.5, 24.0)
BLOCK_PERIODS = (3.8, 14.0)

_DOWN, _ACROSS = np.meshgrid(np.fft.fftfreq(SIDE), np.fft.rfftfreq(SIDE), indexing="ij")
_PERIOD = 1 / np.maximum(np.hypot(_ACROSS, _DOWN), 1e-6)
_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
_USUAL = -LEVEL_EDGES * np.cos(2 * _ANGLES)
_LAG = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2))
_ECHOES = (ECHO_LAGS[0] <= _LAG) & (ECHO_LAGS[1] > _LAG)
_RIPPLED = ((_PERIOD > 3.3) & (_PERIOD < 50)).astype(np.float32)
_BLOCKS = (BLOCK_PERIODS[0] <= _PERIOD) & (BLOCK_PERIODS[1] >= _PERIOD)


def _filters() -> Floats:
    """(bands × DIRECTIONS, frequencies): weights that each sum to one, coarse to fine."""
    wedges = np.cos(np.arctan2(_DOWN, _ACROSS) - _ANGLES[:, None, None]) ** 24
    widths = {COARSE_PERIOD: 0.3} | dict.fromkeys((*PERIODS, NOISE_PERIOD), 0.2)
    rings = np.array([np.exp(-0.5 * (np.log(_PERIOD / at) / width) ** 2) for at, width in widths.items()])
    weights = (rings[:, None] * wedges).reshape(-1, _PERIOD.size)
    weights /= weights.sum(1, keepdims=True)
    # Denormal numbers would make the product slow.
    return np.where(weights > 1e-12, weights, 0).astype(np.float32)


_FILTERS = _filters()
_LAPLACIAN_GAIN = (4 - 2 * np.cos(2 * np.pi * _ACROSS) - 2 * np.cos(2 * np.pi * _DOWN)) ** 2
_WHITE_NOISE = (_FILTERS @ _LAPLACIAN_GAIN.ravel().astype(np.float32)).reshape(-1, DIRECTIONS)


def measures(grey: Pixels, window: Floats, eye_distance: float) -> dict[str, float]:
    """`sharpness` and `noise` (dB), `resolution` (pixels between the eyes), `echo` and `blockiness`."""
    laplacian = np.asarray(cv2.Laplacian(grey, cv2.CV_32F), np.float32)
    power = np.abs(np.fft.rfft2(laplacian * window)) ** 2 + np.float32(1)
    bands = np.einsum("ij,j->i", _FILTERS, power.ravel()).reshape(-1, DIRECTIONS)
    coarse = bands[0].mean()
    # Noise would pass for detail. It is all that the emptiest direction holds at the shortest period.
    noise = _WHITE_NOISE * (bands[-1] / _WHITE_NOISE[-1]).min()
    detail = np.maximum(bands - noise, 0.1 * bands)[1:-1] / coarse
    # A peak that chance makes is higher on a smaller sample.
    certainty = float(np.sqrt(window.sum() / WHOLE_AREA))
    return {
        "sharpness": float((_decibels(detail[1:3]).mean(0) - _USUAL).min()),
        "resolution": min(eye_distance, _resolution(_decibels(detail.mean(1)))),
        "noise": float(_decibels(bands[-1].min() / coarse)),
        "echo": _echo(power) * certainty,
        "blockiness": _blockiness(laplacian, window) * certainty,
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
    cepstrum = np.fft.irfft2((logarithm - cv2.blur(logarithm, (15, 15))) * _RIPPLED)[_ECHOES]
    # A smear's peak points down, and is half as high.
    return float(max(cepstrum.max(), -2 * cepstrum.min()))


def _blockiness(laplacian: Floats, window: Floats) -> float:
    """How far the edges lie on a regular grid: the strongest wave in their locally normalised strength."""
    edges = np.abs(laplacian)
    edges = np.minimum(edges, 3 * edges.mean())
    edges = window * edges / (cv2.blur(edges, (11, 11)) + 0.5)
    area = window.sum()
    return float(np.abs(np.fft.rfft2(edges - window * (edges.sum() / area))[_BLOCKS]).max() / area)
