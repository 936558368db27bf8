"""What an explanation says and shows, the same in a picture and in HTML."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from PIL import Image

from demiface.explain import panels
from demiface.results import Clearance, PhotoResult, Result, Results, in_words, printable
from demiface.types import Evidence, Occlusion, Outcome, Problem

Tone = Literal["yes", "no", "doubt", "fault"]

VERDICTS: dict[str, tuple[str, Tone]] = {
    "Inconclusive": ("?", "doubt"),
    "Failed": ("✕", "doubt"),
    "Covered": ("!", "doubt"),
    "Not used": ("!", "fault"),
    "No match": ("✕", "no"),
    "Match": ("✓", "yes"),
    "Passed": ("✓", "yes"),
    "Clear": ("✓", "yes"),
}
_OUTCOMES = {Outcome.MATCH: "Match", Outcome.NO_MATCH: "No match", Outcome.INCONCLUSIVE: "Inconclusive"}


@dataclass(frozen=True)
class Panel:
    image: Image.Image
    caption: str


@dataclass(frozen=True)
class Scale:
    score: float
    threshold: float

    def place(self, value: float) -> float:
        """From 0 to 1. The threshold stands at the same place on every scale, unless a score is far out."""
        low = min(self.score, -0.5 * abs(self.threshold), -1.0)
        high = max(self.score, 4 * self.threshold, 1.0)
        return (value - low) / (high - low)

    @property
    def labels(self) -> tuple[str, str]:
        """The score and the threshold, with digits enough to tell them apart."""
        digits = 1 if abs(self.score - self.threshold) > 0.1 else 3
        return f"score {_number(self.score, digits)}", f"threshold {_number(self.threshold, digits)}"


@dataclass(frozen=True)
class Card:
    """One face. `verdict` is a key of VERDICTS. `box` is in shares of the photo's width and height.

    `sums` are the terms for, the terms against and the baseline, which add up to the score but for rounding.
    """

    verdict: str
    title: str
    notes: tuple[str, ...] = ()
    panels: tuple[Panel, ...] = ()
    scale: Scale | None = None
    sums: tuple[str, str, str] | None = None
    box: tuple[float, ...] | None = None
    tag: str = ""

    @property
    def tone(self) -> Tone:
        return VERDICTS[self.verdict][1]

    @property
    def badge(self) -> str:
        return f"{VERDICTS[self.verdict][0]} {self.verdict}"


@dataclass(frozen=True)
class Sheet:
    """One photo, with a card for each face, or one that says why there are none."""

    label: str
    photo: Image.Image | None
    cards: tuple[Card, ...]


def sheet_of(shown: PhotoResult | Results | Result) -> Sheet:
    faces = [shown] if isinstance(shown, Result) else shown if isinstance(shown, Results) else shown.faces
    cards = [_card(face) for face in faces]
    if len(cards) > 1:
        cards = [
            replace(card, title=f"{number}. {card.title}", tag=f"{number}. {card.tag}")
            for number, card in enumerate(cards, 1)
        ]
    if not isinstance(shown, PhotoResult):
        return Sheet("", None, tuple(cards) or (Card("Not used", "No face"),))
    if shown.error:
        cards.insert(0, _unused(shown.error))
    elif isinstance(shown, Clearance):
        cards = [_gated(card, shown.reason) for card in cards]
    photo = None if shown.preview is None else Image.fromarray(shown.preview)
    return Sheet(printable(shown.path), photo, tuple(cards))


def _unused(error: Problem) -> Card:
    return Card("Not used", error.code.replace("_", " ").capitalize(), (printable(error.message),))


def _gated(card: Card, reason: Problem | None) -> Card:
    if reason is None:
        return replace(card, verdict="Passed", tag="Passed")
    return replace(card, verdict="Failed", tag="Failed", notes=(reason.message,))


def _card(face: Result) -> Card:
    seen = _seen(face.occlusion)
    if face.outcome is None:
        verdict = "Covered" if face.occlusion.covered else "Clear"
        card = Card(verdict, seen, tag=verdict)
        seen = f"{face.occlusion.fraction:.0%} of the face is covered"
    else:
        verdict = _OUTCOMES[face.outcome]
        unnamed = "Not recognised" if face.outcome is Outcome.NO_MATCH else "Cannot tell"
        card = Card(
            verdict,
            unnamed if face.person is None else printable(face.person),
            (printable(face.reason.message),) if face.reason else (),
            tag=verdict if face.person is None else printable(face.person),
        )
        best = face.support or next(iter(face.candidates), None)
        if best and face.threshold is not None and math.isfinite(best.score + face.threshold):
            card = replace(card, scale=Scale(best.score, face.threshold))
    if face.crop is None:
        return replace(card, notes=(*card.notes, f"{seen}."))
    shown = [Panel(panels.cover(face.crop, face.occlusion.outline), seen)]
    if face.support and card.scale:
        support, threshold = face.support, card.scale.threshold
        card = replace(card, sums=_sums(support.evidence))
        shown.append(Panel(panels.regions(face.crop, support.evidence, threshold), "For and against"))
        # A name beside a stranger's face must not read as an answer.
        role = "Enrolled" if face.person is not None else "Closest, not named"
        shown.append(Panel(panels.plain(support.enrolled), f"{role}: {printable(support.person)}"))
    box = tuple(edge / span for edge, span in zip(face.box, face.crop.photo_size * 2, strict=True))
    return replace(card, panels=tuple(shown), box=box)


def _seen(occlusion: Occlusion) -> str:
    facts = [
        f"{in_words(parts)} {state}"
        for parts, state in ((occlusion.parts, "covered"), (occlusion.unseen, "outside the photo"))
        if parts
    ]
    return "; ".join(facts).capitalize() or "Nothing covered"


def _sums(evidence: Evidence) -> tuple[str, str, str]:
    terms = evidence.regions
    return (
        f"for {_number(terms[terms > 0].sum(), sign='+')}",
        f"against {_number(terms[terms < 0].sum())}",
        f"baseline {_number(evidence.baseline, sign='+')}",
    )


def _number(value: float, digits: int = 1, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}".replace("-", "−")
