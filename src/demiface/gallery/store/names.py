"""People's names: what is allowed, and when two spellings are one person."""

import unicodedata
import zlib

from demiface.errors import UsageError

MAX_NAME_LENGTH = 200
# These reorder the text around them, so that a name could pose as another.
_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_APOSTROPHES = str.maketrans("’‘ʼ", "'''")


def tidy(name: str, what: str = "name") -> str:
    """A name or a label as it is stored: in Unicode's NFC form, with single spaces. Raises UsageError."""
    if not isinstance(name, str):
        raise UsageError(f"bad_{what}", f"A {what} is text, not {type(name).__name__}.")
    name = " ".join(name.split())
    # Composing never shortens a name more than fourfold, and is slow on a very long one.
    if len(name) > 4 * MAX_NAME_LENGTH or len(name := unicodedata.normalize("NFC", name)) > MAX_NAME_LENGTH:
        raise UsageError(f"bad_{what}", f"The {what} is over the limit of {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(letter) == "Cs" for letter in name):
        raise UsageError(f"bad_{what}", f"The {what} {name!r} is not valid UTF-8. Type it again.")
    if any(unicodedata.category(letter) == "Cc" or letter in _DIRECTION_OVERRIDES for letter in name):
        raise UsageError(f"bad_{what}", f"The {what} {name!r} holds a control character. Take it out.")
    if not key(name):
        raise UsageError(f"bad_{what}", f"The {what} is empty.")
    return name


def key(name: str) -> str:
    """Equal for names that differ only in case, spacing, invisible marks or how letters are encoded."""
    shown = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", shown).casefold())
    return " ".join(folded.translate(_APOSTROPHES).split())


def bucket(name: str) -> int:
    """Sixteen bits to index a name by. An index may keep stale copies, so it must not hold the name."""
    return zlib.crc32(key(name).encode()) & 0xFFFF
