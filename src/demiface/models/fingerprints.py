"""Short names for everything that a result depends on."""

import hashlib
from pathlib import Path


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*ingredients: object) -> str:
    """Sixteen hexadecimal digits. A Path counts by its file's contents, and anything else by its `repr`."""
    texts = [sha256_of(each) if isinstance(each, Path) else repr(each) for each in ingredients]
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
