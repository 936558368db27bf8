"""Fingerprints: short hashes of everything that a result depends on."""

import hashlib
import importlib
import pkgutil
from pathlib import Path

import numpy as np

_PLAIN = (int, float, tuple, dict, slice, np.ndarray)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*ingredients: object) -> str:
    """Sixteen hexadecimal digits. A Path counts by its file's contents, and anything else by its `repr`."""
    texts = [sha256_of(each) if isinstance(each, Path) else repr(each) for each in ingredients]
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def constants_of(*packages: str) -> list[tuple[str, object]]:
    """The public constants of these modules, and of the modules inside them.

    Arrays are rounded, because a computed one may differ in its last digits from one processor to the next.
    """
    modules = [
        importlib.import_module(name) for package in packages for name in (package, *_submodules(package))
    ]
    return [
        (name, np.round(value.astype(float), 4).tolist() if isinstance(value, np.ndarray) else value)
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and not name.startswith("_") and type(value) in _PLAIN
    ]


def _submodules(package: str) -> list[str]:
    folders = getattr(importlib.import_module(package), "__path__", [])
    return [module.name for module in pkgutil.iter_modules(folders, f"{package}.")]
