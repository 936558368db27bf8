"""Evaluations on the user's own protocol or folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from demiface.errors import UsageError
from demiface.evaluation import crops, detection_report, method_searches, recipe_searches, recognition_report
from demiface.evaluation.detector_runs import DetectionProtocol, detect, read_covers, with_face_frame
from demiface.evaluation.estimators import methods_of
from demiface.evaluation.protocols import Fold, Protocol, Split, random_split, read_protocol
from demiface.evaluation.report import Evaluation, failures_of
from demiface.evaluation.scores import Trial, read_scores
from demiface.evaluation.setup import Setup
from demiface.methods import LocalDistanceDetector
from demiface.types import Pixels

DETECTORS = ("detector-single", "detector")
Alteration = Callable[[Fold, Mapping[Path, Pixels]], Mapping[Path, Pixels]]


def protocol(
    file: Path | str | None, setup: Setup | None = None, root: Path | None = None, scores: Path | None = None
) -> Evaluation:
    """Run the protocol in a CSV `file`, whose paths start at `root`.

    `scores` is a CSV of scores from another program. It may be given with or without a protocol.
    """
    setup = setup or Setup()
    if file is None and (scores is None or setup.methods or setup.recipes):
        raise UsageError("bad_option", "Give a protocol CSV or a folder of people, or --scores FILE alone.")
    listed = Protocol([]) if file is None else read_protocol(Path(file), root and Path(root))
    if scores is None:
        return recognise(str(file), listed, with_default(setup))
    given = read_scores(Path(scores), listed if listed.folds else None)
    return replace(recognise(str(file or scores), listed, setup, given=given), given_scores=Path(scores))


def split(folder: Path | str, setup: Setup | None = None, how: Split | None = None) -> Evaluation:
    """Run seeded random splits of a folder that has a subfolder for each person."""
    return recognise(str(folder), random_split(Path(folder), how or Split()), with_default(setup or Setup()))


def detection(
    file: Path | str, setup: Setup | None = None, root: Path | None = None, seed: int = 0
) -> Evaluation:
    """Measure the block accuracy of cover detectors, on a CSV of photos and their true masks."""
    return find_covers(str(file), read_covers(Path(file), root and Path(root), seed), setup or Setup())


def with_default(setup: Setup) -> Setup:
    """If the setup names no method or recipe, use DICW for ready-made crops, or else the default recipe."""
    if setup.methods or setup.recipes:
        return setup
    if setup.aligned:
        return replace(setup, methods=["dicw"])
    return replace(setup, recipes=[setup.recipe(None).name])


def recognise(
    title: str,
    listed: Protocol,
    setup: Setup,
    patch: tuple[int, int] | None = None,
    altered: Alteration = lambda fold, crops: crops,
    given: Sequence[Trial] = (),
) -> Evaluation:
    """Run every method and recipe on the protocol, and report on them.

    `altered` may change the crops that the methods get in a fold. `given` are scores from another program,
    which are reported too.
    """
    methods, recipes = methods_of(setup.methods, patch), list(dict.fromkeys(setup.recipes))
    if clash := {trial.method for trial in given} & {*recipes, *(method.name for method in methods)}:
        raise UsageError(
            "bad_method", f"The scores are named {clash.pop()}, as is a method to run. Rename them."
        )
    for method in methods:
        if isinstance(method.estimator, LocalDistanceDetector):
            raise UsageError(
                "bad_method", f"{method.name} recognises nobody. Use `evaluate detection` for it."
            )
    for name in recipes:
        setup.recipe(name)  # A missing model is then reported before any long work.

    trials, notes, failures = list(given), list(listed.notes), []
    if methods:
        loaded, problems = crops.load(listed.paths, setup)
        pixels = {path: crop.pixels for path, crop in loaded.items()}
        trials += method_searches.with_methods(
            methods, listed.folds, lambda fold: altered(fold, pixels), problems, setup
        )
        notes.append(crops.description(setup, loaded))
        failures += failures_of("methods", problems)
    for name in recipes:
        searched, problems = recipe_searches.with_recipe(name, listed, setup)
        trials += searched
        if network := setup.recipe(name).spec.network:
            notes.append(f"{name} runs the network {network.path}, with the input {network.scaling}.")
        failures += failures_of(name, problems)
    return recognition_report.report_of(title, trials, notes, failures)


def find_covers(title: str, listed: DetectionProtocol, setup: Setup) -> Evaluation:
    if setup.recipes:
        raise UsageError("bad_method", "Cover detection is evaluated for detectors, and no recipe.")
    methods = methods_of(setup.methods or DETECTORS)
    sizes = {tuple(getattr(method.estimator, "size", None) or ()) for method in methods}
    size = sizes.pop() if len(sizes) == 1 else ()
    loaded, problems = crops.load(listed.paths, replace(setup, size=setup.size or size or None))
    loaded = with_face_frame(listed, loaded, setup)
    notes = [*listed.notes, crops.description(setup, loaded)]
    photos = {method.name: detect(method, listed, loaded) for method in methods}
    return detection_report.report_of(title, photos, notes, failures_of("methods", problems))
