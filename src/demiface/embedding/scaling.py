"""The pixel values that a face network expects, which an ONNX file does not say."""

from collections.abc import Callable

import numpy as np

from demiface.errors import UsageError
from demiface.types import Floats, Integers, Pixels

_IMAGENET = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
_RANGES: dict[str, Callable[[Floats], Floats]] = {
    "signed": lambda values: values / 127.5 - 1,
    "bytes": lambda values: values,
    "unit": lambda values: values / 255,
    "imagenet": lambda values: (values - _IMAGENET[0]) / _IMAGENET[1],
    "centred": lambda values: values - 127.5,
}
SCALINGS = tuple(f"{order}-{name}" for order in ("rgb", "bgr") for name in _RANGES)


def require_known(scaling: str) -> None:
    if scaling not in SCALINGS:
        raise UsageError(
            "bad_option", f"A network's scaling is one of {', '.join(SCALINGS)}, not {scaling!r}."
        )


def scaled(frames: Pixels, scaling: str) -> Floats:
    """Convert RGB bytes (..., 3) to the colour order and range of one of SCALINGS."""
    order, name = scaling.split("-")
    values = _RANGES[name](frames.astype(np.float32))
    return values if order == "rgb" else values[..., ::-1]


def separation(embeddings: Floats, people: Integers) -> float:
    """The sensitivity index d′ between the cosines of mates and impostors, or zero if it is undefined."""
    with np.errstate(all="ignore"):
        directions = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
        directions -= directions.mean(0)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        first, second = np.triu_indices(len(people), 1)
        cosines, mated = (directions @ directions.T)[first, second], people[first] == people[second]
        mates, impostors = cosines[mated], cosines[~mated]
        index = (mates.mean() - impostors.mean()) / np.sqrt((mates.var() + impostors.var()) / 2)
    return float(index) if np.isfinite(index) else 0.0
