"""Random cameras for the capture network, in PyTorch, so that a GPU can make its own training pictures.

Each function below draws the settings of `n` cameras, and gives the function that takes `n` pictures through
them. Pictures have shape (n, 3, 128, 128), and values from 0 to 1. Keep the ranges far wider than any real
camera's: the network can only learn the kinds of likeness that it has seen.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from demiface.geometry import HEAD_SIDE as SIDE

Camera = Callable[[Tensor], Tensor]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Y, X = torch.meshgrid(*[torch.linspace(-1, 1, SIDE, device=DEVICE)] * 2, indexing="ij")
_DOWN, _ACROSS = torch.meshgrid(
    torch.fft.fftfreq(SIDE, device=DEVICE), torch.fft.rfftfreq(SIDE, device=DEVICE), indexing="ij"
)


def uniform(n: int, low: float = 0, high: float = 1) -> Tensor:
    return low + (high - low) * torch.rand(n, 1, 1, 1, device=DEVICE)


def normal(n: int, channels: int = 1, side: int = 1) -> Tensor:
    return torch.randn(n, channels, side, side, device=DEVICE)


def sampled(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    places = torch.stack([x[:, 0], y[:, 0]], -1)
    return functional.grid_sample(pictures, places, padding_mode="border", align_corners=True)


def _field(n: int, channels: int, fewest: int = 2, most: int = 9) -> Tensor:
    """Smooth noise, with between `fewest` and `most` bumps along each side."""
    parts = [
        torch.randn(len(part), channels, *torch.randint(fewest, most, (2,)).tolist(), device=DEVICE)
        for part in torch.arange(n).chunk(4)
    ]
    fields = [functional.interpolate(part, SIDE, mode="bicubic", align_corners=True) for part in parts]
    return torch.cat(fields)[torch.randperm(n, device=DEVICE)]


def _filtered(pictures: Tensor, gain: Tensor) -> Tensor:
    return torch.fft.irfft2(torch.fft.rfft2(pictures) * gain, s=(SIDE, SIDE))


def _gaussian(sigma: Tensor) -> Tensor:
    return torch.exp(-2 * math.pi**2 * sigma**2 * (_ACROSS**2 + _DOWN**2))


def backdrop(n: int) -> Camera:
    wall = uniform(n) + 0.08 * normal(n, 3) + _field(n, 3) * uniform(n, 0, 0.08)

    def take(pictures: Tensor) -> Tensor:
        across, down = (X - 0.05 * normal(n)) / uniform(n, 0.7, 0.9), (Y + 0.1) / uniform(n, 1, 1.3)
        return torch.lerp(pictures, wall, torch.sigmoid((across**2 + down**2 - 1) * 25))

    return take


def cover(sheets: Tensor, n: int) -> Camera:
    """`sheets` are drawn covers, as premultiplied RGBA bytes with shape (styles, 4, 128, 128)."""
    chosen = sheets[torch.randint(len(sheets), (n,), device=DEVICE)] / 255

    def take(pictures: Tensor) -> Tensor:
        worn = sampled(chosen, X + 0.03 * normal(n), Y + 0.03 * normal(n))
        return pictures * (1 - worn[:, 3:]) + worn[:, :3] * uniform(n, 0.85, 1.1)

    return take


def marks(n: int) -> Camera:
    """Lines or blots, as of a watermark or a dirty lens."""
    noise = _field(n, 1, 3, 24)
    lines = torch.exp(-((noise / uniform(n, 0.05, 0.3)) ** 2))
    blots = torch.sigmoid((noise - uniform(n, 0.3, 1.5)) * uniform(n, 3, 30))
    region = torch.sigmoid((_field(n, 1, 2, 5) + uniform(n, -0.5, 2)) * 6)
    opacity = torch.where(uniform(n) < 0.55, lines, blots) * region * uniform(n, 0.25, 1)
    ink = (uniform(n, -0.3, 1.3) + 0.25 * normal(n, 3)).clamp(0, 1)
    return lambda pictures: torch.lerp(
        pictures, ink, sampled(opacity, X + 0.025 * normal(n), Y + 0.025 * normal(n))
    )


def light(n: int) -> Camera:
    gain = torch.exp(_field(n, 1, 2, 10) * uniform(n, 0.1, 0.5))
    return lambda pictures: pictures * gain


def stripes(n: int) -> Camera:
    angle = uniform(n, 0, math.pi) * (uniform(n) < 0.6) + math.pi / 2
    bend = _field(n, 1) * uniform(n, 0, 3) * (uniform(n) < 0.4)
    phase = (X * angle.cos() + Y * angle.sin()) * torch.exp(uniform(n, 1.7, 4.8)) + uniform(n, 0, 6.3) + bend
    depth, squareness = uniform(n, 0.08, 0.4), uniform(n, 1, 5)
    return lambda pictures: pictures * (1 + depth * (squareness * (phase + 0.4 * normal(n)).sin()).tanh())


def ripple(n: int) -> Camera:
    shift = _field(n, 2, 3, 10) * uniform(n, 0.02, 0.08)
    return lambda pictures: sampled(pictures, X + shift[:, :1], Y + shift[:, 1:])


def bulge(n: int) -> Camera:
    x, y, width = 0.15 * normal(n), uniform(n, -0.4, 0.5), uniform(n, 0.3, 1.3)
    strength = uniform(n, 0.15, 0.55) * torch.sign(normal(n) - 0.4)
    stretch = 1 + strength * torch.exp(-((X - x) ** 2 + (Y - y) ** 2) / width**2)
    return lambda pictures: sampled(pictures, x + (X - x) * stretch, y + (Y - y) * stretch)


def perspective(n: int) -> Camera:
    aspect, shear, depth = 0.13 * normal(n), 0.12 * normal(n), 1 + 0.13 * normal(n) * Y
    return lambda pictures: sampled(
        pictures, (X * (1 + aspect) + shear * Y) / depth, Y * (1 - aspect) / depth
    )


def blur(n: int) -> Camera:
    angle, smear = uniform(n, 0, math.pi), uniform(n, 2, 14) * (uniform(n) < 0.5)
    defocus = _gaussian(uniform(n, 0.4, 2.8) * torch.where(smear > 0, 0.4, 1))
    gain = defocus * torch.sinc(smear * (_ACROSS * angle.cos() + _DOWN * angle.sin()))
    return lambda pictures: _filtered(pictures, gain)


def tone(n: int) -> Camera:
    gamma, gain, lift = torch.exp(0.5 * normal(n)), torch.exp(0.45 * normal(n)), 0.12 * normal(n)
    is_negative = uniform(n) < 0.04
    return lambda pictures: torch.where(
        is_negative, 1 - pictures, pictures.clamp(1e-3) ** gamma * gain + lift
    )


def colour(n: int) -> Camera:
    saturation, tint = uniform(n, -0.6, 1.5).clamp(0), torch.exp(0.25 * normal(n, 3) * (uniform(n) < 0.6))
    return lambda pictures: torch.lerp(pictures.mean(1, keepdim=True), pictures, saturation) * tint


def sharpening(n: int) -> Camera:
    gain = 1 + uniform(n, 0.7, 4) * (1 - _gaussian(uniform(n, 0.8, 7)))
    return lambda pictures: _filtered(pictures, gain)


def coarse_pixels(n: int) -> Camera:
    cells = uniform(n, 8, 26)

    def take(pictures: Tensor) -> Tensor:
        x, y = ((each * cells + uniform(n)).floor() / cells for each in (X, Y))
        return sampled(_filtered(pictures, _gaussian(16 / cells)), x, y)

    return take


def grain(n: int) -> Camera:
    strength, is_grey = uniform(n, 0.015, 0.14), uniform(n) < 0.5
    return lambda pictures: pictures + strength * torch.where(is_grey, normal(n, 1, SIDE), normal(n, 3, SIDE))


def few_levels(n: int) -> Camera:
    levels = uniform(n, 2, 9).floor()
    return lambda pictures: (pictures * levels).round() / levels


def jpeg(n: int) -> Camera:
    """Each block of 8×8 pixels is rounded in its cosine transform."""
    index = torch.arange(8, device=DEVICE)
    basis = torch.cos(math.pi * (2 * index + 1) * index[:, None] / 16)
    basis /= basis.norm(dim=1, keepdim=True)
    steps = uniform(n, 0.08, 0.5)[..., None, None] * (1 + 0.4 * (index + index[:, None]))

    def take(pictures: Tensor) -> Tensor:
        transformed = basis @ pictures.reshape(n, 3, 16, 8, 16, 8).transpose(3, 4) @ basis.T
        blocks = basis.T @ ((transformed / steps).round() * steps) @ basis
        return blocks.transpose(3, 4).reshape(pictures.shape)

    return take


def surround(n: int) -> Camera:
    """A tight oval or square frame."""
    power, shade = torch.where(uniform(n) < 0.5, 2.0, 16.0), uniform(n, -0.5, 1.3).clamp(0, 1)
    width, height = uniform(n, 0.5, 0.95), uniform(n, 0.6, 1.05)

    def take(pictures: Tensor) -> Tensor:
        across, down = (X + 0.03 * normal(n)) / width, (Y + 0.03 * normal(n)) / height
        return torch.where(across.abs() ** power + down.abs() ** power > 1, shade, pictures)

    return take
