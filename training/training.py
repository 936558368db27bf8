"""What the small networks share: building blocks, the training loop and the way out to ONNX."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, stride: int = 1, size: int = 3, dilation: int = 1
) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def images(batch: np.ndarray | list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.asarray(batch)).contiguous(memory_format=torch.channels_last)


def seed(rng: np.random.Generator) -> None:
    torch.manual_seed(int(rng.integers(2**31)))


def train(model: nn.Module, loss_of_batch: Callable[[], Tensor], steps: int, rate: float) -> None:
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload, unused-ignore]
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of_batch()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % max(1, steps // 10) == 0:
            print(f"  step {step} of {steps}: loss {np.mean(losses):.4f}", flush=True)
            losses.clear()
    model.eval()


def exported(model: nn.Module, **examples: Tensor) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload, unused-ignore]
            tuple(example.float().contiguous() for example in examples.values()),
            file,  # type: ignore[arg-type, unused-ignore]
            input_names=list(examples),
            output_names=["output"],
            dynamo=False,
        )
    return file.getvalue()
