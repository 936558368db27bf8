"""Alpha spending: a visit's false-match rate, shared out over however many looks it takes.

Each look at the gallery is another try for a stranger. The k-th look of a series gets the share
c / ((k + c)(k + c − 1)) of that series' part. These sum to 1, so by the union bound a whole visit keeps the
rate, whatever its length and however its frames are correlated.
"""

from dataclasses import dataclass

FULL_PART = 0.75
FULL_SPREAD, QUICK_SPREAD = 0.25, 6.0
"""The c of each series. The first full look gets 60% of the rate, and the first quick look 4%."""


def share(look: int, spread: float) -> float:
    return spread / ((look + spread) * (look + spread - 1))


@dataclass
class Budget:
    """Quick looks are frequent and strict, and name clear mates early. Full ones are for the best frames."""

    quick_looks: int = 0
    full_looks: int = 0

    def spend(self, full: bool) -> float:
        """The share of the false-match rate for the next look."""
        if full:
            self.full_looks += 1
            return FULL_PART * share(self.full_looks, FULL_SPREAD)
        self.quick_looks += 1
        return (1 - FULL_PART) * share(self.quick_looks, QUICK_SPREAD)
