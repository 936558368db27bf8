"""The fitted files that ship with the package, and functions to save and load their arrays."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np

SHIPPED = Path(__file__).parent
# Arrays of more values than this are kept in half precision.
_LARGE = 10_000

Asset = TypeVar("Asset")


def save(asset: Any, file: Path) -> None:
    """Save a dataclass whose fields are arrays, numbers or further such dataclasses."""
    arrays: dict[str, Any] = _flattened(asset)
    np.savez(file, **arrays)


def load(kind: type[Asset], file: Path) -> Asset:
    with np.load(file) as arrays:
        return _built(kind, arrays)


def _flattened(value: Any, name: str = "") -> dict[str, np.ndarray]:
    if not is_dataclass(value):
        return {name: np.asarray(value, np.float16 if np.size(value) > _LARGE else np.float32)}
    parts = (_flattened(getattr(value, field.name), f"{name}.{field.name}") for field in fields(value))
    return {key: array for part in parts for key, array in part.items()}


def _built(kind: Any, arrays: Any, name: str = "") -> Any:
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return float(arrays[name]) if kind is float else arrays[name].astype(np.float32)
    return kind(
        **{field: _built(inner, arrays, f"{name}.{field}") for field, inner in get_type_hints(kind).items()}
    )
