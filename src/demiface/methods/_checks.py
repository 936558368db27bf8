"""Checks of the crops and settings that an estimator is given."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from demiface.errors import UsageError
from demiface.types import Pixels


def as_crops(crops: Any, shape: tuple[int, ...] | None = None) -> Pixels:
    """Convert to uint8 (photos, height, width). If `shape` is given, each crop must have that shape."""
    try:
        array = np.asarray(crops)
    except ValueError:
        raise UsageError("bad_crops", "The crops differ in size. Resize them all to one.") from None
    if array.ndim != 3 or not array.size:
        raise UsageError(
            "bad_crops",
            f"Crops are grey, of shape (photos, height, width), not {array.shape}. Pass one as [crop].",
        )
    if shape is not None and array.shape[1:] != shape:
        raise UsageError("bad_crops", f"These crops are {array.shape[1:]}, but the fitted ones were {shape}.")
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "uif" or not ((array >= 0) & (array <= 255) & (array == array.round())).all():
        raise UsageError("bad_crops", "Grey levels are whole numbers from 0 to 255. Scale and round them.")
    return array.astype(np.uint8)


def require_pair(name: str, pair: Any, most: tuple[float, ...] = (np.inf, np.inf)) -> None:
    """Require a height and a width, each a whole number from 1 up to its limit in `most`."""
    if np.shape(pair) != (2,) or not all(isinstance(side, Integral) and int(side) > 0 for side in pair):
        raise UsageError("bad_setting", f"{name} is two whole numbers, down and across, not {pair!r}.")
    if pair[0] > most[0] or pair[1] > most[1]:
        raise UsageError("bad_setting", f"{name}={pair!r} does not fit in crops of {most}.")


def require_number(name: str, value: Any, least: float, most: float, kind: type = Real) -> None:
    if not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
        what = "a whole number" if kind is Integral else "a number"
        raise UsageError("bad_setting", f"{name} is {what} from {least} to {most}, not {value!r}.")
