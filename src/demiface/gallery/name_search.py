"""Sorting people and finding them by a part of their name, however it is typed."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from demiface.gallery.store import people
from demiface.gallery.store.records import Store

# Letters that Unicode does not decompose into a plain letter and an accent.
_OWN_LETTERS = {"æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "ı": "i", "ə": "e", "ʼ": "", "ʻ": ""}
# How people type these letters on a keyboard that lacks them: Müller is also Mueller.
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_WORD = re.compile(r"[^\W_]+")


class _Listing(NamedTuple):
    """`order` is a person's sort key, and `letters` has every spelling by which they can be found."""

    order: str
    letters: str


class NameSearch:
    """Keeps everyone's id, sorted by label or else by name, until the gallery changes."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._revision: int | None = None
        self._listings: dict[tuple[str, str | None], _Listing] = {}
        self._sorted: list[tuple[_Listing, int]] = []

    def find(self, store: Store, search: str = "") -> list[int]:
        """The ids of those whose name or label contains every word of `search`. Call it in a transaction."""
        if (revision := store.state().revision) != self._revision:
            keys = {(row.name, row.label): row.id for row in people.everyone(store)}
            self._listings = {key: self._listings.get(key) or _listing(*key) for key in keys}
            self._sorted = sorted((self._listings[key], person) for key, person in keys.items())
            self._revision = revision
        wanted = set(words_of(search)) or set(search.split())
        return [person for listing, person in self._sorted if all(word in listing.letters for word in wanted)]


def words_of(text: str) -> list[str]:
    """The words without case, accents or punctuation: "Łukasz O’Brien" gives lukasz, o and brien."""
    return _WORD.findall("".join(map(_plain, unicodedata.normalize("NFKD", text).casefold())))


def _listing(name: str, label: str | None) -> _Listing:
    texts = [text for text in (label, name) if text]
    order = " ".join(word.rjust(20, "0") if word.isdecimal() else word for word in words_of(texts[0]))
    spellings = {spelt for text in texts for spelt in (text, text.casefold().translate(_SPELT_OUT))}
    return _Listing(order, " ".join([*sorted("".join(words_of(spelt)) for spelt in spellings), *texts]))


@cache
def _plain(letter: str) -> str:
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return ""
    # Unicode does not decompose a stroke, as in ł and ø, but the letter's name gives the base.
    stroked = re.fullmatch(r"LATIN SMALL LETTER (\w) WITH .*", unicodedata.name(letter, ""))
    return stroked[1].lower() if stroked else _OWN_LETTERS.get(letter, letter)
