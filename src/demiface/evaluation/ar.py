"""The AR face database: its file names, and the sets that the two papers take from it."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from demiface.errors import UsageError
from demiface.evaluation.detector_runs import DetectionFold, DetectionProtocol
from demiface.evaluation.protocols import Fold, Protocol, Sample, require_folder
from demiface.io import sources

# The numbers of the evenly lit shots, from both sessions.
BARE = (1, 2, 3, 4, 14, 15, 16, 17)
SUNGLASSES = (8, 21)
SCARF = (11, 24)
_NAME = re.compile(r"([mw])-(\d{3})-(\d{1,2})(\.\w+)*", re.IGNORECASE)
# The shots to enrol and the shots to search with, in each condition of the DICW paper's table 2.
CONDITIONS = {
    "bare gallery, sunglasses": (BARE, SUNGLASSES),
    "bare gallery, scarf": (BARE, SCARF),
    "covered gallery, bare": (SUNGLASSES + SCARF, BARE),
    "scarf gallery, sunglasses": (SCARF, SUNGLASSES),
    "sunglasses gallery, scarf": (SUNGLASSES, SCARF),
}
Index = dict[tuple[str, int], Sample]


def index(folder: Path, but_not: Path | None = None) -> Index:
    """Find AR's photos anywhere under the folder, except under `but_not`. The key is (person, shot)."""
    require_folder(folder)
    found: Index = {}
    for source in sources.gather(folder):
        path = Path(source.name)
        parts = _NAME.fullmatch(path.name)
        if parts and not (but_not and path.resolve().is_relative_to(but_not.resolve())):
            shot = Sample(source.under, path, f"{parts[1].lower()}-{parts[2]}")
            if (earlier := found.setdefault((shot.person, int(parts[3])), shot)) is not shot:
                raise UsageError("bad_folder", f"{earlier.path} and {path} are the same AR shot. Keep one.")
    if not found:
        raise UsageError("bad_folder", f"{folder} has no image named as in AR, such as m-001-01.bmp.")
    return found


def people_in(shots: Index) -> int:
    return len({person for person, _ in shots})


def table_two(shots: Index) -> Protocol:
    """The DICW paper's table 2. It has no strangers, so a person who cannot be enrolled is left out."""
    folds, notes = [], []
    for condition, (to_enrol, to_search) in CONDITIONS.items():
        enrolled, searched = _numbered(shots, to_enrol), _numbered(shots, to_search)
        people = {shot.person for shot in enrolled}
        probes = [shot for shot in searched if shot.person in people]
        if probes:
            folds.append(Fold("1", enrolled, probes, condition))
        left_out = f" Probes of other people, left out: {len(searched) - len(probes)}." * (probes != searched)
        notes.append(
            f"{condition}: {len(people)} people, {len(enrolled)} enrolled, {len(probes)} probes.{left_out}"
        )
    if not folds:
        raise UsageError("too_few_photos", "No person has the shots for any row of the table.")
    return Protocol(folds, notes)


def detection_sets(shots: Index, masks: Index | None) -> DetectionProtocol:
    """Train on the first session's neutral shot, validate on the second's, and test on covered shots."""
    truths: dict[Path, Path | str] = {}
    tested = []
    for kind, numbers in (("sunglasses", SUNGLASSES), ("scarf", SCARF)):
        for key, shot in shots.items():
            if key[1] in numbers:
                if masks is not None and key not in masks:
                    raise UsageError(
                        "bad_mask", f"{shot.path} has no mask. Add one, or give no masks at all."
                    )
                truths[shot.path] = kind if masks is None else masks[key].path
                tested.append(Sample(shot.name, shot.path, shot.person, kind))
    fold = DetectionFold("1", _numbered(shots, [1]), _numbered(shots, [14]), tested)
    if not (fold.training and fold.validation and tested):
        raise UsageError(
            "too_few_photos", "The experiment needs shots 1 and 14, and some of 8, 11, 21 and 24."
        )
    note = (
        f"Photos: {len(fold.training)} to train, {len(fold.validation)} to validate, {len(tested)} to test."
    )
    return DetectionProtocol([fold], truths, [note])


def _numbered(shots: Index, numbers: Collection[int]) -> list[Sample]:
    return [shots[key] for key in sorted(shots) if key[1] in numbers]
