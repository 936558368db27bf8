"""The part of a spreadsheet's number format that makes an identifier: its zeros and its fixed text.

The format `"E-"0000` shows 42 as E-0042, which is the staff number that people know. Formats for quantities,
such as decimals, thousands and percentages, are ignored, so that a number keeps its full value.
"""

from __future__ import annotations

import operator
import re
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_DIGITS = ("0", "#", "?")


def format_number(number: int, code: str) -> str:
    tokens = next((section for section in _sections(code) if _applies(section, number)), [])
    if number < 0 or re.search(r"[,%]|\.[0#?]|[Ee][+-]|\?/", "".join(one for one in tokens if len(one) == 1)):
        return str(number)
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return _filled_in(tokens, str(number))
    shown, digits = [_literal(token) for token in tokens], str(number)
    # Digits fill the placeholders from the right, and the first placeholder takes all that remain.
    for place in reversed(places):
        taken = digits if place == places[0] else digits[-1:]
        shown[place], digits = taken or ("0" if tokens[place] == "0" else ""), digits[:-1]
    return "".join(shown)


def format_text(text: str, code: str) -> str:
    section = _sections(code)[-1]
    return _filled_in(section, text) if text and "@" in section else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _applies(section: list[str], number: int) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, section))
    return all(_COMPARISONS[condition[1]](number, float(condition[2])) for condition in conditions)


def _filled_in(tokens: list[str], value: str) -> str:
    """A section with no place for the value, which would hide it, gives the value itself."""
    places = [token.lower() in ("@", "general") for token in tokens]
    shown = (value if is_place else _literal(token) for token, is_place in zip(tokens, places, strict=True))
    return "".join(shown) if any(places) else value


def _literal(token: str) -> str:
    """What a token prints. Colours, conditions, locales and padding print nothing."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "[": "", "_": "", "*": ""}.get(token[0], token)
