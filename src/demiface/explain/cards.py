"""The words and images of an explanation. A picture and the HTML both show these."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from PIL import Image

from demiface.explain import panels
from demiface.results import Clearance, PhotoResult, Result, Results, in_words, printable
from demiface.types import Evidence, Occlusion, Outcome, Problem

Tone = Literal["yes", "no", "doubt", "fault"]

# The sign and the tone of each verdict, in the order that a report's filters list them.
VERDICTS: dict[str, tuple[str, Tone]] = {
    "Inconclusive": ("?", "doubt"),
    "Failed": ("✕", "doubt"),
    "Covered": ("!", "doubt"),
    "Poor photo": ("!", "doubt"),
    "Not used": ("!", "fault"),
    "No match": ("✕", "no"),
    "Match": ("✓", "yes"),
    "Passed": ("✓", "yes"),
    "Clear": ("✓", "yes"),
}
_OUTCOMES = {Outcome.MATCH: "Match", Outcome.NO_MATCH: "No match", Outcome.INCONCLUSIVE: "Inconclusive"}
CLOSE_CALL = "Close call"
CLOSE_MARGIN = 1.0
"""How near the threshold a score must be to count as a close call, in impostors' standard deviations."""


@dataclass(frozen=True)
class Panel:
    image: Image.Image
    caption: str


@dataclass(frozen=True)
class Scale:
    """A horizontal bar that shows a score and the threshold."""

    score: float
    threshold: float

    def place(self, value: float) -> float:
        """A value's position on the bar, from 0 to 1. Unless a score is extreme, all bars are alike."""
        low = min(self.score, -0.5 * abs(self.threshold), -1.0)
        high = max(self.score, 4 * self.threshold, 1.0)
        return (value - low) / (high - low)

    @property
    def margin(self) -> float:
        return abs(self.score - self.threshold)

    @property
    def labels(self) -> tuple[str, str]:
        """The labels of the score and the threshold, with enough digits to tell the two apart."""
        digits = 1 if self.margin > 0.1 else 3
        return f"score {_number(self.score, digits)}", f"threshold {_number(self.threshold, digits)}"


@dataclass(frozen=True)
class Card:
    """The explanation of one face.

    `verdict` is a key of VERDICTS, and `flags` are shown beside it. `box` is the face's position, as shares
    of the photo's width and height, and `tag` is written under that box. `person` is the key of the person
    who is named.

    `sums` are the evidence for, the evidence against and the baseline. Apart from rounding, they add up to
    the score.
    """

    verdict: str
    title: str
    notes: tuple[str, ...] = ()
    panels: tuple[Panel, ...] = ()
    scale: Scale | None = None
    sums: tuple[str, str, str] | None = None
    box: tuple[float, ...] | None = None
    tag: str = ""
    subtitle: str = ""
    flags: tuple[str, ...] = ()
    person: str | None = None

    @property
    def tone(self) -> Tone:
        return VERDICTS[self.verdict][1]

    @property
    def badge(self) -> str:
        return f"{VERDICTS[self.verdict][0]} {self.verdict}"


@dataclass(frozen=True)
class Sheet:
    """The explanation of one photo: a card for each face, or one card that says why there is no face."""

    path: str
    photo: Image.Image | None
    cards: tuple[Card, ...]

    @property
    def marked(self) -> bool:
        """Whether any face is drawn with marks, which the key then has to explain."""
        return any(card.panels for card in self.cards)

    @property
    def scored(self) -> bool:
        return any(card.scale for card in self.cards)


def sheet_of(shown: PhotoResult | Results | Result) -> Sheet:
    faces = [shown] if isinstance(shown, Result) else shown if isinstance(shown, Results) else shown.faces
    cards = [_card(face) for face in faces]
    if len(cards) > 1:
        cards = [replace(card, title=f"{number}. {card.title}") for number, card in enumerate(cards, 1)]
    if not isinstance(shown, PhotoResult):
        return Sheet("", None, tuple(cards) or (Card("Not used", "No face"),))
    if shown.error:
        cards.insert(0, _error_card(shown.error))
    elif isinstance(shown, Clearance):
        cards = [_with_clearance(card, shown.reason) for card in cards]
    photo = None if shown.preview is None else Image.fromarray(shown.preview)
    return Sheet(printable(shown.path), photo, tuple(cards))


def _error_card(error: Problem) -> Card:
    return Card("Not used", _code_in_words(error.code), (printable(error.message),))


def _with_clearance(card: Card, reason: Problem | None) -> Card:
    if reason is None:
        return replace(card, verdict="Passed", tag="Passed")
    return replace(card, verdict="Failed", tag="Failed", notes=(printable(reason.message),))


def _card(face: Result) -> Card:
    card, seen = _search_card(face) if face.outcome else _check_card(face), _cover_in_words(face.occlusion)
    card = replace(card, flags=(*card.flags, *map(_code_in_words, face.quality.problems)))
    if face.outcome is None:
        seen = f"{face.occlusion.fraction:.0%} of the face is covered"
    if face.crop is None:
        return replace(card, notes=(*card.notes, f"{seen}."))
    shown = [Panel(panels.cover(face.crop, face.occlusion.outline), seen)]
    if face.support and card.scale:
        support, threshold = face.support, card.scale.threshold
        card = replace(card, sums=_sums(support.evidence))
        shown.append(Panel(panels.regions(face.crop, support.evidence, threshold), "For and against"))
        name = printable(support.label or support.person)
        shown.append(Panel(panels.plain(support.enrolled), f"{_role(face)}: {name}"))
    box = tuple(edge / span for edge, span in zip(face.box, face.crop.photo_size * 2, strict=True))
    return replace(card, panels=tuple(shown), box=box)


def _check_card(face: Result) -> Card:
    poor = face.quality.reason
    verdict = "Covered" if face.occlusion.covered else "Poor photo" if poor else "Clear"
    return Card(verdict, _cover_in_words(face.occlusion), (poor.message,) if poor else (), tag=verdict)


def _search_card(face: Result) -> Card:
    assert face.outcome is not None
    verdict, notes = _OUTCOMES[face.outcome], (printable(face.reason.message),) if face.reason else ()
    if face.person is not None:
        name, key = printable(face.label or face.person), printable(face.person)
        card = Card(verdict, name, notes, tag=name, subtitle=key if face.label else "", person=key)
    elif face.outcome is Outcome.NO_MATCH:
        card = Card(verdict, "Not confirmed" if face.claimed else "Not recognised", notes, tag=verdict)
    else:
        card = Card(verdict, "Cannot tell", notes, tag=verdict)
    best = face.support or next(iter(face.candidates), None)
    if best is None or face.threshold is None or not math.isfinite(best.score + face.threshold):
        return card
    scale = Scale(best.score, face.threshold)
    close = scale.margin < CLOSE_MARGIN and face.outcome is not Outcome.INCONCLUSIVE
    return replace(card, scale=scale, flags=(CLOSE_CALL,) * close)


def _role(face: Result) -> str:
    """How to caption the enrolled photo. A name beside a stranger's face must not look like a match."""
    if face.claimed:
        return "Claimed, not confirmed" if face.person is None else "Claimed"
    return "Closest, not named" if face.person is None else "Enrolled"


def _code_in_words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def _cover_in_words(occlusion: Occlusion) -> str:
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
