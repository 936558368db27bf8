"""The algorithms of the two papers, as scikit-learn estimators that take aligned grey crops.

Each estimator is imported on first use, so that the recipes can use the kernels without the slow import of
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from demiface.methods.holistic import SRC, NearestNeighbour
    from demiface.methods.lbph import LocalDistanceDetector, MaskedLBPH
    from demiface.methods.sequences import DICW, DTW, NBNN

__all__ = ["DICW", "DTW", "NBNN", "SRC", "LocalDistanceDetector", "MaskedLBPH", "NearestNeighbour"]

_MODULES = {
    "DICW": "sequences",
    "DTW": "sequences",
    "NBNN": "sequences",
    "SRC": "holistic",
    "NearestNeighbour": "holistic",
    "LocalDistanceDetector": "lbph",
    "MaskedLBPH": "lbph",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
