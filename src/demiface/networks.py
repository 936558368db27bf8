"""Runs an ONNX network through OpenCV, from any number of threads."""

import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import cv2
import numpy as np

from demiface.types import Floats, Pixels

Tool = TypeVar("Tool")


class Pool(Generic[Tool]):
    """Tools that hold their own working memory: one is made for each caller at a time, and kept."""

    def __init__(self, make: Callable[[], Tool]) -> None:
        self._make = make
        self._idle: queue.LifoQueue[Tool] = queue.LifoQueue()

    @contextmanager
    def borrowed(self) -> Iterator[Tool]:
        try:
            tool = self._idle.get_nowait()
        except queue.Empty:
            tool = self._make()
        yield tool
        self._idle.put(tool)


class Network:
    def __init__(self, model: bytes, outputs: tuple[str, ...]) -> None:
        self._nets = Pool(lambda: cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8)))
        self._outputs = list(outputs)

    def __call__(self, **inputs: Floats | Pixels) -> list[Floats]:
        """Inputs and outputs are those of one image, without the batch axis."""
        with self._nets.borrowed() as net:
            for name, value in inputs.items():
                net.setInput(np.ascontiguousarray(value, np.float32)[None], name)
            return [np.asarray(result[0], np.float32) for result in net.forward(self._outputs)]


def standardised(view: Pixels) -> Floats:
    """Channels first, and scaled by the middle of the view: neither exposure nor skin tone should count."""
    quarter = len(view) // 4
    means, deviations = cv2.meanStdDev(view[quarter:-quarter, quarter:-quarter])
    planes = np.ascontiguousarray(view.transpose(2, 0, 1), np.float32)
    planes -= np.float32(means.sum() / 3)
    planes *= np.float32(1 / (deviations.sum() / 3 + 12))
    return planes
