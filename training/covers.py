"""Fits each recipe's clues, and the network that turns them into an outline."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demiface.models import assets
from training import training
from training.banks import clean_bank
from training.training import convolution
from training.workshop import Workshop
from demiface.methods import texture
from demiface.models.runtime import standardised
from demiface.occlusion import segmenter, parts
from demiface.occlusion.distance_maps import MiddleLayerClues, CleanFaces, colour_cells, unit_cells
from demiface.types import Floats, Integers

AXES = 96
BATCH = 32
DEEP_STEPS, CLASSIC_STEPS = 4_000, 5_000


def fit_deep(shop: Workshop) -> None:
    middle, rng = shop.array("views-middle"), shop.rng("deep covers")
    some = np.concatenate(
        [unit_cells(middle[row].astype(np.float32)) for row in rng.integers(len(middle), size=1000)]
    )
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    axes = axes[:, -AXES:] / np.sqrt(variances[-AXES:].mean()) / 2
    clues = MiddleLayerClues(
        axes, clean_bank(shop, lambda row: unit_cells(middle[row].astype(np.float32)) @ axes)
    )
    assets.save(clues, shop.out / "deep-clues.npz")
    model = _outliner(
        shop, rng, lambda row: clues(clues.reduced(middle[row].astype(np.float32))), DEEP_STEPS, width=40
    )
    (shop.out / "deep-segmenter.onnx").write_bytes(model)


def fit_classic(shop: Workshop) -> None:
    blocks, heads = shop.array("views-blocks"), shop.array("views-head")
    clues = CleanFaces(
        clean_bank(shop, blocks.__getitem__), clean_bank(shop, lambda row: colour_cells(heads[row]))
    )
    assets.save(clues, shop.out / "classic-clues.npz")
    model = _outliner(
        shop,
        shop.rng("classic covers"),
        lambda row: clues(blocks[row], texture.BLOCKS_TO_FRAME, heads[row]),
        CLASSIC_STEPS,
        width=48,
    )
    (shop.out / "classic-segmenter.onnx").write_bytes(model)


class _Outliner(nn.Module):
    def __init__(self, clues: int, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(3, 16, 2), convolution(16, 16, 2))
        self.down = convolution(16, 32, 2)
        self.join = convolution(32 + clues, width, size=1)
        self.place = nn.Parameter(torch.zeros(1, width, segmenter.GRID, segmenter.GRID))
        self.near = convolution(width, width)
        self.far = nn.Sequential(
            convolution(width, width, 2), convolution(width, width), convolution(width, width, dilation=2)
        )
        self.narrow = convolution(width, 16)
        # Each pixel here gives four of the outline's.
        self.edge = nn.Sequential(convolution(16, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))

    def forward(self, view: Tensor, clues: Tensor) -> Tensor:
        fine = self.fine(view)
        near = self.near(
            self.join(torch.cat([self.down(fine), clues.to(fine.dtype)], 1)) + self.place.to(fine.dtype)
        )
        whole = self.narrow(near + functional.interpolate(self.far(near), scale_factor=2))
        return self.edge(fine + functional.interpolate(whole, scale_factor=2))


def _outliner(
    shop: Workshop, rng: np.random.Generator, clues_of: Callable[[int], Floats], steps: int, width: int
) -> bytes:
    heads, hidden, seen, landmarks = (
        np.asarray(shop.array(f"views-{name}")) for name in ("head", "hidden", "seen", "landmarks")
    )
    clues = np.empty((len(heads), len(clues_of(0)) + 1, segmenter.GRID, segmenter.GRID), np.float16)
    weights = np.empty(seen.shape, np.uint8)
    for row in range(len(heads)):
        clues[row] = segmenter.with_seen(clues_of(row), seen[row].astype(np.float32))
        # What a user is told rests on the parts, so their pixels count most.
        features = sum(
            area
            for part, areas in parts.regions(landmarks[row]).items()
            if part != "forehead"
            for area in areas
        )
        weights[row] = seen[row] * (1 + 3 * parts.FACE + 12 * features)
    training.seed(rng)
    model = _Outliner(clues.shape[1], width)

    def inputs(rows: Integers) -> tuple[Tensor, Tensor]:
        return training.images([standardised(heads[row]) for row in rows]), training.images(
            clues[rows]
        ).float()

    def loss() -> Tensor:
        rows = rng.integers(len(heads), size=BATCH)
        view, hints = inputs(rows)
        # Drawn covers have tell-tale pixels that real ones lack. Without the pixels, the clues must do.
        view *= torch.from_numpy(rng.random((BATCH, 1, 1, 1)) > (0.3 if hints.shape[1] > 8 else 0.03))
        truth, weight = torch.from_numpy(hidden[rows]) / 255, torch.from_numpy(weights[rows]) / 4
        return functional.binary_cross_entropy_with_logits(model(view, hints)[:, 0].float(), truth, weight)

    training.train(model, loss, steps, 6e-3)
    view, hints = inputs(np.arange(1))
    return training.exported(model, view=view, clues=hints)
