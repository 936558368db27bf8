"""Runs ONNX networks with onnxruntime, from any number of threads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

# onnxruntime reads this when it is imported. Without it, onnxruntime sends usage events to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from demiface.errors import UsageError
from demiface.types import Floats

onnxruntime.disable_telemetry_events()

CPU = "CPUExecutionProvider"
_ERRORS_ONLY = 3
SMALL_BATCH = 4
"""The most small pictures that a network takes at once. More would need more memory, and gain no speed."""


def providers() -> list[str]:
    """The execution providers that DEMIFACE_PROVIDERS names, separated by commas, and then the CPU."""
    named = [name.strip() for name in os.environ.get("DEMIFACE_PROVIDERS", "").split(",") if name.strip()]
    # Azure's provider calls a remote endpoint.
    available = [name for name in onnxruntime.get_available_providers() if not name.startswith("Azure")]
    if missing := [name for name in named if name not in available]:
        raise UsageError(
            "bad_option",
            f"DEMIFACE_PROVIDERS names {missing[0]}, but this onnxruntime has only {', '.join(available)}.",
        )
    return list(dict.fromkeys([*named, CPU]))


class Network:
    """One ONNX graph. Each call runs in the caller's thread, because a batch already has a thread per core.

    Set `small` if every input picture is small. onnxruntime then reuses its buffers between calls, which is
    faster, but it never frees them. So a long batch is run in pieces, to keep those buffers small.
    """

    def __init__(self, model: bytes | Path, small: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        options.enable_cpu_mem_arena = small
        self._session = onnxruntime.InferenceSession(model, options, providers())
        self.inputs, self.outputs = self._session.get_inputs(), self._session.get_outputs()
        self._names = [each.name for each in self.inputs]
        batch = self.inputs[0].shape[0] if self.inputs and self.inputs[0].shape else None
        self._fixed_batch = batch if isinstance(batch, int) and batch > 0 else None
        self._most_at_once = SMALL_BATCH if small else None

    def __call__(self, *batches: np.ndarray) -> list[Floats]:
        """Run the graph. The first axis of each input and output is the batch, of any length above zero."""
        count = len(batches[0])
        size = self._fixed_batch or min(count, self._most_at_once or count)
        if size == count:
            return self._run(batches)
        if self._fixed_batch:  # fill the last piece with copies of the last row
            batches = tuple(batch.take(range(count + -count % size), 0, mode="clip") for batch in batches)
        pieces = [
            self._run([batch[start : start + size] for batch in batches]) for start in range(0, count, size)
        ]
        return [np.concatenate(outputs)[:count] for outputs in zip(*pieces, strict=True)]

    def _run(self, batches: Sequence[np.ndarray]) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self._names, batches, strict=True))))
