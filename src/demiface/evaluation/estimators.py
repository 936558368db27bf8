"""Makes an estimator from a method's name, and gets a table of scores from any estimator."""

from __future__ import annotations

import ast
import importlib
import re
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from demiface import methods
from demiface.errors import UsageError
from demiface.types import Floats, Integers, Pixels

_BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "nn": ("NearestNeighbour", {}),
    "src": ("SRC", {}),
    "dtw": ("DTW", {}),
    "dtw-plain": ("DTW", {"difference": False}),
    "dtw-normalised": ("DTW", {"normalise": True}),
    "nbnn": ("NBNN", {}),
    "nbnn-plain": ("NBNN", {"difference": False}),
    "nbnn-normalised": ("NBNN", {"normalise": True, "position": 0.2}),
    "dicw": ("DICW", {}),
    "dicw-normalised": ("DICW", {"normalise": True}),
    "lbph": ("MaskedLBPH", {}),
    "detector": ("LocalDistanceDetector", {}),
    "detector-single": ("LocalDistanceDetector", {"per_block": False}),
}
_CLASSES: dict[str, tuple[str, dict[str, Any]]] = {name.casefold(): (name, {}) for name in methods.__all__}
_SPECIFICATION = re.compile(r"(?P<name>[\w.:-]+)\s*(?:\((?P<settings>.*)\))?", re.DOTALL)


@dataclass(frozen=True)
class Method:
    name: str
    estimator: Any

    @property
    def is_ours(self) -> bool:
        """Our estimators fit quickly and deterministically, so several workers can each fit a copy."""
        return type(self.estimator).__module__.startswith("demiface.methods.")

    @property
    def probes_at_once(self) -> int:
        """How many probes take one of our estimators a few seconds. That is the size of a saved piece."""
        return 64 if isinstance(self.estimator, methods.SRC) else 1024

    def failure(self, error: Exception) -> UsageError:
        cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        failure = UsageError("method_failed", f"The method {self.name} failed: {cause}")
        return failure if self.is_ours else _with_traceback(failure, error)

    def scores(self, gallery: Pixels, owners: Integers, probes: Pixels) -> tuple[Integers, Floats]:
        """Fit on the gallery. Return the people that the estimator knows, and scores (probes, people)."""
        try:
            estimator = clone(self.estimator, safe=False)
            try:
                estimator.fit(gallery.copy(), owners)
            except ValueError as refusal:
                if self.is_ours:
                    raise
                # Most of scikit-learn needs one row for each sample, which only this error reveals.
                gallery, probes = (crops.reshape(len(crops), -1) for crops in (gallery, probes))
                estimator = _fitted_on_rows(clone(self.estimator, safe=False), gallery, owners, refusal)
            people = np.asarray(getattr(estimator, "classes_", np.unique(owners)))
            return people, _scores_of(estimator, people, probes.copy())
        except Exception as error:
            raise self.failure(error) from error


def methods_of(given: Sequence[Any], patch: tuple[int, int] | None = None) -> list[Method]:
    """Methods from names or estimators. `patch` is the default for our own that are given by name."""
    found = [
        Method(one.strip(), _estimator(one.strip(), patch))
        if isinstance(one, str)
        else Method(" ".join(repr(one).split()), one)
        for one in given
    ]
    if len({method.name for method in found}) < len(found):
        raise UsageError("bad_method", "A method is given twice.")
    return found


def _estimator(specification: str, patch: tuple[int, int] | None) -> Any:
    parts = _SPECIFICATION.fullmatch(specification)
    name = parts["name"] if parts else ""
    ours = (_CLASSES | _BUILT_IN).get(name.casefold().replace("normalized", "normalised"))
    if not parts or not (ours or ":" in name):
        raise UsageError(
            "bad_method",
            f"There is no method {specification!r}. Use {', '.join(_BUILT_IN)} or module:Class; "
            "for deep and classic, use --recipe.",
        )
    settings = _settings(specification, parts["settings"] or "")
    try:
        if not ours:
            return _imported(name)(**settings)
        estimator = getattr(methods, ours[0])(**ours[1])
        if patch and hasattr(estimator, "patch"):
            estimator.set_params(patch=patch)
        return estimator.set_params(**settings)
    except Exception as error:
        failure = UsageError("bad_method", f"Cannot make {specification}: {type(error).__name__}: {error}")
        raise (failure if ours else _with_traceback(failure, error)) from error


def _with_traceback(failure: UsageError, error: BaseException) -> UsageError:
    """Attach the traceback through the user's own code, if there is any.

    It is attached as a note, because an exception's cause is lost when it is sent back from a worker.
    """
    if isinstance(error, UsageError) and error.__cause__:
        error = error.__cause__
    trace = traceback.TracebackException.from_exception(error)
    our_files = __file__, importlib.__file__, "<frozen "
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(our_files)]
    if trace.stack or isinstance(error, SyntaxError):
        failure.add_note("".join(trace.format()).rstrip())
    return failure


def _settings(specification: str, text: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"method({text})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and isinstance(call.func, ast.Name):
            return {str(setting.arg): ast.literal_eval(setting.value) for setting in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise UsageError(
        "bad_method",
        f"Cannot read the settings of {specification}. Write them as in dicw(patch=(6, 5), window=0.2).",
    )


def _imported(name: str) -> Any:
    """Import `module:attribute`. The working folder is searched last, so it hides no installed module."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return getattr(importlib.import_module(module.removesuffix(".py")), attribute)


def _fitted_on_rows(estimator: Any, rows: Pixels, owners: Integers, refusal: ValueError) -> Any:
    try:
        estimator.fit(rows.copy(), owners)
    except Exception as error:
        raise UsageError("method_failed", f"on crops, {refusal}; on rows of pixels, {error}") from error
    return estimator


def _scores_of(estimator: Any, people: Integers, probes: Pixels) -> Floats:
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(probes), float)
        if scores.ndim == 1 and len(people) == 2:
            scores = np.column_stack([-scores, scores])
    elif hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(probes), float)
    else:
        scores = (np.asarray(estimator.predict(probes))[:, None] == people).astype(float)
    if scores.shape != (len(probes), len(people)):
        raise ValueError(
            f"its scores have shape {scores.shape}, not (probes, people) = {len(probes), len(people)}"
        )
    return scores
