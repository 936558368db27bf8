"""The kernel between two of SFace's 1×1 convolutions, against its plain twin."""

import numba
import numpy as np
import pytest

from demiface.embedding import depthwise, sface_graphs
from demiface.embedding.depthwise import ZERO, Depthwise, Layers
from demiface.models import weights


def plain(layers, values):
    def prelu(x, slopes):
        return np.where(x > 0, x, x * slopes)

    side, stride = values.shape[1], layers.stride
    inputs = prelu(values.astype(float).clip(0, 255) - ZERO, layers.slopes_before)
    padded = np.pad(inputs, ((0, 0), (1, 1), (1, 1), (0, 0)))
    sums = layers.biases + sum(
        padded[:, y : y + side : stride, x : x + side : stride] * layers.weights[y, x]
        for y, x in np.ndindex(3, 3)
    )
    return (prelu(sums, layers.slopes_after) + ZERO).clip(0, 255)


def random_layers(rng, channels, stride):
    before, after = rng.uniform(-1, 1, (2, channels))
    before[:2] = after[2:4] = -1, 1
    return Layers(before, rng.normal(0, 0.5, (3, 3, channels)), rng.normal(0, 9, channels), after, stride)


@pytest.mark.parametrize(("side", "channels", "stride"), [(16, 32, 1), (6, 32, 1), (8, 64, 2), (7, 1024, 1)])
@pytest.mark.parametrize("in_bytes", [True, False])
def test_it_is_within_one_step_of_the_exact_layers(side, channels, stride, in_bytes):
    rng = np.random.default_rng(side)
    layers, values = random_layers(rng, channels, stride), rng.normal(ZERO, 60, (3, side, side, channels))
    values = values.clip(0, 255).astype(np.uint8) if in_bytes else values.astype(np.float32)
    errors = Depthwise(layers, side)(values) - plain(layers, values)
    assert np.abs(errors).max() < 1.2
    assert abs(errors.mean()) < 0.1


def test_no_input_overflows_with_sfaces_weights(models):
    for _, layers in sface_graphs.trunk(weights.find(weights.SFACE)):
        assert np.abs(layers.weights).max() < 8
        assert (ZERO * np.abs(layers.weights).sum((0, 1)) + np.abs(layers.biases)).max() < 4096
        assert np.abs([layers.slopes_before, layers.slopes_after]).max() <= 1


@pytest.mark.slow
def test_numba_vectorises_the_convolution(monkeypatch):
    """Otherwise it is thirty times as slow, and SFace three times."""
    compiled = numba.njit(depthwise._apply._function, error_model="numpy")
    monkeypatch.setattr(depthwise, "_apply", compiled)
    Depthwise(random_layers(np.random.default_rng(0), 32, 1), 8)(np.zeros((1, 8, 8, 32), np.uint8))
    (code,) = compiled.inspect_llvm().values()
    assert sum(" mul " in line and " x i32>" in line for line in code.splitlines()) >= 9
