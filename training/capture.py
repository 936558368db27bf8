"""Trains the capture network by contrast: two people through one random camera are a positive pair."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demiface import geometry
from demiface.synthetic import covers
from training import cameras, networks
from training.cameras import DEVICE, Camera, X, Y, normal, uniform
from training.networks import convolution
from training.run import Run
from training.samples import SCENES_EACH, Samples

STEPS, PAIRS = 4400, 1024
"""Nine million pictures. With a fiftieth of them, twice as many strangers pass under unseen flaws."""
COVER_STYLES = 85
SHARED, ALONE = 0.8, 0.25
"""Factors on each step's probability: that a pair shares the step, and that one picture has it alone."""
INVERSE_TEMPERATURE = 16

Steps = list[tuple[Callable[[int], Camera], float]]


class _CaptureNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(3, 16, 2), convolution(16, 32, 2))
        self.coarse = nn.Sequential(
            convolution(32, 48, 2), convolution(48, 48), convolution(48, 64, 2), convolution(64, 64)
        )
        self.embedding = nn.Sequential(
            nn.Linear(64 * 64 + 32 + 64, 384), nn.BatchNorm1d(384), nn.ReLU(), nn.Linear(384, 96)
        )

    def forward(self, heads: Tensor) -> Tensor:
        """From RGB (n, 3, 128, 128), between 0 and 1. The means over all places describe grain and blur."""
        fine = self.fine(heads * 2 - 1)
        coarse = self.coarse(fine)
        return self.embedding(torch.cat([coarse.flatten(1), fine.mean((2, 3)), coarse.mean((2, 3))], 1))


def train(run: Run) -> None:
    torch.manual_seed(int(run.rng("capture").integers(2**31)))
    # The first samples are the photos as they are.
    samples = Samples.load(run)
    heads = _on_device(samples.head[: len(samples) // SCENES_EACH])
    steps, pairs, camera_steps = run.scaled(STEPS), min(PAIRS, len(heads)), _camera_steps(run)
    model = _CaptureNetwork().to(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(20 * step / steps + 0.01, 1) * (1 - step / steps)
    )
    partners = torch.arange(pairs, device=DEVICE)
    for step in range(1, steps + 1):
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            embeddings = model(_pairs(heads, pairs, camera_steps))
        first, second = functional.normalize(embeddings.float()).chunk(2)
        logits = INVERSE_TEMPERATURE * first @ second.T
        loss = (functional.cross_entropy(logits, partners) + functional.cross_entropy(logits.T, partners)) / 2
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % max(1, steps // 10) == 0:
            print(f"  step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    example = heads[:2].cpu() / 255
    (run.out / "capture.onnx").write_bytes(networks.exported(model.cpu(), ["embeddings"], heads=example))


def _on_device(pictures: np.ndarray) -> Tensor:
    return torch.tensor(pictures, device=DEVICE).permute(0, 3, 1, 2).contiguous()


def _camera_steps(run: Run) -> Steps:
    """The steps of a camera, each with its probability, in the order in which light passes them."""
    sheets = [
        geometry.head_of(covers.sheet_of(kind, style)[0], geometry.FRAME_TO_CROP)
        for kind in ("sunglasses", "mirrored-sunglasses", "mask", "scarf", "hand", "cap")
        for style in range(run.scaled(COVER_STYLES))
    ]
    return [
        (cameras.backdrop, 0.3),
        (partial(cameras.cover, _on_device(np.array(sheets))), 0.3),
        (cameras.marks, 0.2),
        (cameras.light, 0.2),
        (cameras.stripes, 0.1),
        (cameras.ripple, 0.15),
        (cameras.bulge, 0.15),
        (cameras.perspective, 0.08),
        (cameras.blur, 0.15),
        (cameras.tone, 0.25),
        (cameras.colour, 0.3),
        (cameras.sharpening, 0.1),
        (cameras.coarse_pixels, 0.05),
        (cameras.grain, 0.1),
        (cameras.few_levels, 0.03),
        (cameras.jpeg, 0.08),
        (cameras.surround, 0.12),
    ]


@torch.no_grad()
@torch.autocast(DEVICE, enabled=False)
def _pairs(heads: Tensor, count: int, steps: Steps) -> Tensor:
    """`count` pictures, followed by the partner of each: someone else, through the same camera."""
    pictures = heads[torch.randint(len(heads), (2 * count,), device=DEVICE)] / 255
    pictures = torch.where(uniform(2 * count) < 0.5, pictures.flip(3), pictures)

    def some(share: float) -> Tensor:
        return torch.randperm(count, device=DEVICE)[: max(1, int(share * count))]

    for step, probability in steps:
        shared = some(SHARED * probability)
        camera = step(len(shared))
        for side in pictures.chunk(2):
            side[shared] = camera(side[shared]).clamp(0, 1)
            alone = some(ALONE * probability)
            side[alone] = step(len(alone))(side[alone]).clamp(0, 1)
    # No two photos are aligned or exposed exactly alike.
    n = len(pictures)
    scale, tilt = 1 + 0.03 * normal(n), 0.04 * normal(n)
    x, y = scale * (X + tilt * Y) + 0.02 * normal(n), scale * (Y - tilt * X) + 0.02 * normal(n)
    exposed = cameras.sampled(pictures, x, y) * torch.exp(0.08 * normal(n))
    return (exposed + 0.004 * normal(n, 3, geometry.HEAD_SIDE)).clamp(0, 1)
