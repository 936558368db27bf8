"""Protocols, which say who is enrolled from which photos and which photos are searched with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from demiface.errors import UsageError
from demiface.gallery.store import names
from demiface.io import sources
from demiface.io.tables import Row, read_table
from demiface.types import Integers

_ENROLLED = ("enrol", "enroll", "gallery", "reference")
_SEARCHED = ("probe", "query")


@dataclass(frozen=True)
class Sample:
    """A photo of a person. `name` is its path as the user wrote it."""

    name: str
    path: Path
    person: str
    group: str = ""


@dataclass(frozen=True)
class Fold:
    """One gallery and its probes. The folds of a condition are pooled; conditions are reported apart."""

    name: str
    enrolled: Sequence[Sample]
    probes: Sequence[Sample]
    condition: str = ""

    @property
    def people(self) -> list[str]:
        return sorted({sample.person for sample in self.enrolled})

    def owners_of(self, samples: Sequence[Sample]) -> Integers:
        """The index in `people` of each sample's person."""
        number = {person: at for at, person in enumerate(self.people)}
        return np.array([number[sample.person] for sample in samples], np.intp)


@dataclass(frozen=True)
class Protocol:
    folds: Sequence[Fold]
    notes: Sequence[str] = ()

    @property
    def paths(self) -> list[Path]:
        return list(
            dict.fromkeys(sample.path for fold in self.folds for sample in (*fold.enrolled, *fold.probes))
        )


@dataclass(frozen=True)
class Split:
    """How to split a folder at random.

    `enrolled` and `probes` are numbers of photos for each person. `strangers` is the share of people who are
    searched for but not enrolled.
    """

    enrolled: int = 8
    probes: int = 2
    strangers: float = 0.0
    repeats: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.enrolled, self.probes, self.repeats) < 1 or self.seed < 0:
            raise UsageError(
                "bad_option", "Photos and repeats number one or more, and the seed zero or more."
            )
        if not 0 <= self.strangers < 1:
            raise UsageError(
                "bad_option", f"The share of strangers is from 0 to below 1, not {self.strangers}."
            )


@dataclass
class Spellings:
    """Maps a label to its first spelling, so that "ada" and "Ada " are one person, as in a gallery."""

    _first: dict[str, str] = field(default_factory=dict)
    _known: dict[str, str] = field(default_factory=dict)

    def __call__(self, label: str) -> str:
        if label not in self._known:
            self._known[label] = self._first.setdefault(names.key(label), label)
        return self._known[label]


def read_protocol(file: Path, root: Path | None = None) -> Protocol:
    """A CSV with the columns role, person and path, and optionally fold and group."""
    rows = list(read_table(file, ["role", "person", "path"], ["fold", "group"]))
    root = root or root_of(file, rows)
    person, group, fold_name = Spellings(), Spellings(), Spellings()
    has_folds = any(row["fold"] for row in rows)
    folds: dict[str, dict[Path, tuple[Sample, bool, int]]] = defaultdict(dict)
    for row in rows:
        role = names.key(row.filled("role"))
        if role not in _ENROLLED + _SEARCHED:
            raise row.error(f"its role is {row['role']!r}. Write enrol or probe.")
        sample = Sample(
            row["path"], row.path("path", root), person(row.filled("person")), group(row["group"])
        )
        fold = folds[fold_name(row.filled("fold")) if has_folds else "1"]
        earlier, enrolled, line = fold.setdefault(sample.path, (sample, role in _ENROLLED, row.line))
        if enrolled != (role in _ENROLLED):
            raise row.error(f"{sample.name} is both enrolled and a probe (line {line}). Keep one.")
        if (earlier.person, earlier.group) != (sample.person, sample.group):
            raise row.error(f"{sample.name} has another person or group on line {line}. Keep one.")
    if not folds:
        raise UsageError("bad_table", f"{file} has no rows.")
    return Protocol([_fold(file, name, fold.values()) for name, fold in folds.items()])


def root_of(file: Path, rows: Sequence[Row]) -> Path:
    """Where the table's paths start: its own folder, or the parent folder if only that has the photos."""
    above = file.absolute().parent.parent
    for folder in (file.parent, above):
        if any(row.path("path", folder).is_file() for row in rows[:100]):
            return folder
    return file.parent


def _fold(file: Path, name: str, entries: Iterable[tuple[Sample, bool, int]]) -> Fold:
    enrolled: list[Sample] = []
    probes: list[Sample] = []
    for sample, is_enrolled, _ in entries:
        (enrolled if is_enrolled else probes).append(sample)
    if not enrolled or not probes:
        raise UsageError("bad_table", f"{file}: fold {name} has no {'probe' if enrolled else 'enrol'} row.")
    groups = {sample.person: sample.group for sample in enrolled if sample.group}
    return Fold(
        name,
        enrolled,
        [replace(sample, group=sample.group or groups.get(sample.person, "")) for sample in probes],
    )


def random_split(folder: Path, split: Split) -> Protocol:
    """A protocol with a fold for each repeat, from the photos in `folder/<person>/`."""
    require_folder(folder)
    person = Spellings()
    photos: dict[str, list[Sample]] = defaultdict(list)
    for name, source in sources.people_in(folder):
        photos[person(name)].append(Sample(source.under, Path(source.name), person(name)))
    needed = split.enrolled + split.probes
    people = [samples for samples in photos.values() if len(samples) >= needed]
    strangers = int(np.ceil(split.strangers * len(people) - 1e-9))
    if len(people) - strangers < 2:
        raise UsageError(
            "too_few_photos",
            f"Two or more people must be enrolled, each with {needed} photos in a folder of their own. "
            f"{folder} has {len(people)} such people, and {strangers} would be strangers.",
        )

    folds = []
    for repeat in range(split.repeats):
        rng = np.random.default_rng([split.seed, repeat])
        drawn = [[samples[at] for at in rng.permutation(len(samples))[:needed]] for samples in people]
        known = sorted(rng.permutation(len(people))[strangers:])
        enrolled = [sample for at in known for sample in drawn[at][: split.enrolled]]
        folds.append(
            Fold(
                str(repeat + 1),
                enrolled,
                [sample for samples in drawn for sample in samples[split.enrolled :]],
            )
        )
    notes = [
        f"People: {len(people)}, of whom strangers: {strangers}. Photos of each: {split.enrolled} enrolled, "
        f"{split.probes} searched with. Random splits: {split.repeats}, from seed {split.seed}."
    ]
    if len(people) < len(photos):
        notes.append(f"People left out for having under {needed} photos: {len(photos) - len(people)}.")
    return Protocol(folds, notes)


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise UsageError("not_found", f"{folder} is not a folder. Check the path.")
