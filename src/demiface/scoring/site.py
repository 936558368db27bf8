"""A calibration to one site's camera. It holds means over many people, and nothing about any one."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from demiface.types import Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """The `means` (covers, length) and `conditions` of so many `people`, for the scoring of this fingerprint.

    Their impostors' scores have the standard deviation `std`, and the threshold must rise by `offset`.
    """

    fingerprint: str
    people: int
    means: Floats
    conditions: Floats
    std: float = 1.0
    offset: float = 0.0

    def to_json(self) -> str:
        return json.dumps(vars(self), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str | None, fingerprint: str) -> Calibration | None:
        """None if there is none, or if it was made for another scoring."""
        values = json.loads(text) if text else {}
        if values.get("fingerprint") != fingerprint:
            return None
        return cls(**values | {name: np.array(values[name], np.float32) for name in ("means", "conditions")})
