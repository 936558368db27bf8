"""Fits the threshold to one site, and measures the gain on people who were left out of that fit."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from demiface.types import Template

Photos = Sequence[Template]


@dataclass(frozen=True)
class Calibration:
    scoring: str

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | None, scoring: str) -> Calibration | None:
        return None
