"""What the two networks share: building blocks, the training loop and the export to ONNX."""

import io
import warnings
from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from demiface.types import Pixels

RATE = 6e-3
_LUMA = np.array([0.299, 0.587, 0.114])


def convolution(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0)


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Stem(nn.Module):
    """From RGB bytes (n, side, side, 3) to features at a quarter of the size.

    The picture is standardised by its middle, so that exposure and skin tone do not count.
    """

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.middle = slice(side // 4, side - side // 4)
        self.layer = convolution(3, width, stride=4, size=6)

    def forward(self, pixels: Tensor) -> Tensor:
        values = pixels.float()
        middle = values[:, self.middle, self.middle].flatten(1)
        mean = middle.mean(1, keepdim=True)
        gain = 1 / (1.25 * (middle - mean).abs().mean(1, keepdim=True) + 12)
        return self.layer(((values - mean[..., None, None]) * gain[..., None, None]).permute(0, 3, 1, 2))


def recoloured(pictures: list[Pixels], rng: np.random.Generator) -> Tensor:
    """A batch of RGB bytes, each picture with a saturation and a white balance of its own."""
    count = len(pictures)
    saturation = (rng.uniform(0.7, 1.25, count) * (rng.random(count) > 0.08))[:, None, None]
    gains = np.exp(rng.normal(0, 0.05, (count, 1, 3)) + rng.normal(-0.05, 0.1, (count, 1, 1)))
    mixings = (saturation * np.eye(3) + (1 - saturation) * _LUMA) * gains
    return torch.from_numpy(np.array([cv2.transform(*pair) for pair in zip(pictures, mixings, strict=True)]))


def train(model: nn.Module, losses_of_batch: Callable[[], dict[str, Tensor]], steps: int) -> None:
    """Minimise the sum of the losses: inner weights by Muon (Jordan et al., 2024), the rest by AdamW."""
    model.to(memory_format=torch.channels_last).train()
    inner = [
        layer[0].weight
        for layer in model.modules()
        if isinstance(layer, nn.Sequential)
        and isinstance(layer[0], nn.Conv2d | nn.Linear)
        and layer[0].bias is None
    ]
    rest = [weight for weight in model.parameters() if not any(weight is each for each in inner)]
    matrices = [_matrix(weight.detach()) for weight in inner]
    optimisers = [
        torch.optim.Muon(matrices, RATE, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, RATE, weight_decay=0.01, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1 - step / steps))
        for each in optimisers
    ]
    recent = []
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16):
            losses = losses_of_batch()
        model.zero_grad()
        terms = torch.stack(list(losses.values()))
        terms.sum().backward()
        for matrix, weight in zip(matrices, inner, strict=True):
            matrix.grad = _matrix(weight.grad)
        for each in (*optimisers, *schedules):
            each.step()
        recent.append(terms.tolist())
        if step % max(1, steps // 10) == 0:
            means = ", ".join(
                f"{name} {mean:.4f}" for name, mean in zip(losses, np.mean(recent, 0), strict=True)
            )
            print(f"  step {step} of {steps}: {means}", flush=True)
            recent.clear()
    model.eval()


def _matrix(weight: Tensor) -> Tensor:
    """A view with a row for each output, since Muon takes only matrices."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1) if weight.ndim == 4 else weight


def exported(model: nn.Module, outputs: list[str], **examples: Tensor) -> bytes:
    """The model as an ONNX file that takes a batch of any size."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.to(memory_format=torch.contiguous_format).eval(),
            tuple(examples.values()),
            file,
            input_names=list(examples),
            output_names=outputs,
            dynamic_axes={name: {0: "faces"} for name in [*examples, *outputs]},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()
