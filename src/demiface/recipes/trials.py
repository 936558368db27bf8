"""Searches among templates in memory, for fitting and calibrating."""

from collections.abc import Sequence

import numpy as np

from demiface.decision.people import People
from demiface.decision.strangers import Comparison
from demiface.recipes import opinions
from demiface.recipes.roster import Matcher, Roster
from demiface.types import Floats, Integers, Template

Photos = Sequence[Template]
"""Of one person."""


def roster_of(matcher: Matcher, people: Sequence[Photos]) -> Roster:
    photos = [photo for own in people for photo in own]
    return Roster(matcher, *_stacked(people), lambda rows: [photos[row].cells for row in rows])


def comparisons(
    matcher: Matcher, attempts: Sequence[Photos], people: Sequence[Photos]
) -> tuple[list[Comparison], list[Comparison]]:
    """Each attempt against all these people, by the first opinion and by the second."""
    second = matcher.second
    everyone = People.of(*_stacked(people))
    chosen = [own[: second.most_photos] for own in people]
    closely = [second.person([photo.cells for photo in own], opinions.conditions_of(own)) for own in chosen]
    return (
        [everyone.compared_with(_as_one(frames)) for frames in attempts],
        [second.compared(frames, closely) for frames in attempts],
    )


def _stacked(people: Sequence[Photos]) -> tuple[Floats, Integers]:
    """Every photo's vector, and whose it is."""
    owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
    return np.array([photo.vector for own in people for photo in own]), owners


def _as_one(photos: Photos) -> People:
    return People.one(np.array([photo.vector for photo in photos]))
