"""Trains the segmenter: from a head and its distances to clean faces, to the occlusion mask."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demiface import geometry
from demiface.models import assets
from demiface.occlusion import parts
from demiface.occlusion.distance_maps import GRID, CleanFaces
from demiface.types import Floats, Pixels
from training import networks, scenes
from training.networks import Residual, convolution, doubled
from training.run import Run
from training.samples import Samples

STEPS, BATCH = 12_000, 32


class _Segmenter(nn.Module):
    """A U-Net. The distance maps join it at their own size."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = networks.Stem(geometry.HEAD_SIDE, 32)
        self.down = convolution(32, 48, 2)
        self.hints = nn.Conv2d(3, 48, 1)
        self.place = nn.Parameter(torch.zeros(1, 48, GRID, GRID))
        self.near = convolution(48, 48)
        self.far = nn.Sequential(convolution(48, 64, 2), Residual(convolution(64, 64)))
        self.whole = nn.Sequential(
            convolution(64, 96, 2), Residual(convolution(96, 96)), convolution(96, 64, size=1)
        )
        self.far_up = convolution(64, 48)
        self.near_up = convolution(48, 32)
        # Each pixel here gives four of the mask's.
        self.edge = nn.Sequential(
            convolution(32, 16, size=1), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, heads: Tensor, distances: Tensor) -> Tensor:
        """Whether each pixel (n, 64, 64) is covered: a logit in training, else a probability."""
        fine = self.fine(heads)
        near = self.near(self.down(fine) + self.hints(distances) + self.place.to(fine.dtype))
        far = self.far(near)
        far = self.far_up(far + doubled(self.whole(far)))
        logits = self.edge(fine + doubled(self.near_up(near + doubled(far))))[:, 0]
        return logits.float() if self.training else logits.sigmoid()


def train(run: Run) -> None:
    samples, rng = Samples.load(run), run.rng("segmenter")
    clean_faces = assets.load(CleanFaces, run.out / "clean-faces.npz")
    distances, weights = _distances(clean_faces, samples), _weights(samples)
    torch.manual_seed(int(rng.integers(2**31)))
    model = _Segmenter()

    def losses() -> dict[str, Tensor]:
        rows = rng.integers(len(samples), size=BATCH)
        heads = [samples.head[row] for row in rows]
        maps, truth, weight = distances[rows], samples.hidden[rows], weights[rows]
        mirrored = BATCH // 2
        heads[:mirrored] = [cv2.flip(head, 1) for head in heads[:mirrored]]
        for each in (maps, truth, weight):
            each[:mirrored] = each[:mirrored, ..., ::-1]
        logits = model(
            networks.recoloured(heads, rng),
            torch.from_numpy(maps).contiguous(memory_format=torch.channels_last),
        )
        return {
            "mask": functional.binary_cross_entropy_with_logits(
                logits, torch.from_numpy(truth) / 255, torch.from_numpy(weight) / 4
            )
        }

    networks.train(model, losses, run.scaled(STEPS))
    _report(model, clean_faces, Samples.load(run, "held-out"))
    examples = {"heads": torch.tensor(samples.head[:2]), "distances": torch.tensor(distances[:2])}
    (run.out / "segmenter.onnx").write_bytes(networks.exported(model, ["covered"], **examples))


def _distances(clean_faces: CleanFaces, samples: Samples) -> Floats:
    batches = (np.s_[start : start + 64] for start in range(0, len(samples), 64))
    return np.concatenate(
        [
            clean_faces.distance_maps(
                clean_faces.texture.distances(samples.blocks[rows]),
                samples.colours[rows],
                samples.inside[rows].astype(np.float32),
            )
            for rows in batches
        ]
    )


def _weights(samples: Samples) -> Pixels:
    """(samples, 64, 64). A verdict rests on the eyes, nose and mouth, so their pixels count most."""
    weights = np.empty(samples.inside.shape, np.uint8)
    for row, landmarks in enumerate(samples.landmarks):
        features = parts.ovals_of([landmarks])[0, 1:].sum(0)
        weights[row] = samples.inside[row] * (1 + 3 * parts.FACE + 12 * features)
    return weights


def _report(model: nn.Module, clean_faces: CleanFaces, held_out: Samples) -> None:
    inputs = (torch.tensor(each).split(64) for each in (held_out.head, _distances(clean_faces, held_out)))
    with torch.no_grad():
        found = torch.cat(list(map(model, *inputs))).numpy() > 0.5
    wrong = (found != (held_out.hidden > 127)) & held_out.inside
    for number, cover in enumerate(scenes.COVERS):
        if (rows := held_out.cover == number).any():
            print(f"  held out, {cover}: {wrong[rows][:, parts.FACE].mean():.1%} of the face is wrong")
