"""What one site's own photos have shown about its camera: a few numbers, and nothing of any face."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace

from demiface.decision.judge import Judge
from demiface.decision.strangers import StrangerModel


@dataclass(frozen=True)
class Site:
    """How strangers score here by one opinion: their lift, its scatter, and how much wider they spread."""

    shift: float
    doubt: float
    log_spread: float

    def applied_to(self, model: StrangerModel) -> StrangerModel:
        log_spread = model.log_spread.copy()
        log_spread[0, 0] += self.log_spread
        return replace(model, site_shift=self.shift, site_doubt=self.doubt, log_spread=log_spread)


@dataclass(frozen=True)
class Calibration:
    first: Site
    second: Site
    weight: float
    tail: float

    def applied_to(self, judge: Judge) -> Judge:
        first, second = self.first.applied_to(judge.first), self.second.applied_to(judge.second)
        return replace(judge, first=first, second=second, weight=self.weight, tail=self.tail)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Calibration:
        values = json.loads(text)
        return cls(Site(**values["first"]), Site(**values["second"]), values["weight"], values["tail"])
