"""Raw scores, and their CSV form: one row for each comparison, failures included."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from demiface.errors import UsageError
from demiface.evaluation.protocols import Fold, Protocol, Sample, Spellings
from demiface.io.tables import Row, read_table, write_table
from demiface.types import Floats, Integers, Problem

COLUMNS = ("method", "condition", "fold", "probe", "person", "group", "candidate", "score", "named", "error")
MOST_PAIRS = 200_000_000
NOBODY = -1
_NO_SCORE = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_YES, _NO = ("1", "1.0", "true", "yes"), ("", "0", "0.0", "false", "no")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Trial:
    """One method on one fold.

    `scores` is (probes, people): higher is more alike, and NaN where no comparison was made. `errors` has a
    code for each probe that failed, else "". `named` is a recipe's own answer: a person's number, or NOBODY.
    """

    method: str
    condition: str
    fold: str
    probes: Sequence[Sample]
    people: Sequence[str]
    scores: Floats = field(repr=False)
    errors: Sequence[str] = field(repr=False)
    named: Integers | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        method: str,
        fold: Fold,
        scores: Floats,
        failures: Mapping[Path, Problem],
        named: Integers | None = None,
    ) -> Trial:
        errors = [failures[probe.path].code if probe.path in failures else "" for probe in fold.probes]
        return cls(method, fold.condition, fold.name, fold.probes, fold.people, scores, errors, named)


def write_scores(file: Path, trials: Iterable[Trial]) -> None:
    write_table(file, COLUMNS, (row for trial in trials for row in _rows(trial)))


def _rows(trial: Trial) -> Iterator[tuple[object, ...]]:
    for at, probe in enumerate(trial.probes):
        about = trial.method, trial.condition, trial.fold, probe.name, probe.person, probe.group
        for number, (person, score) in enumerate(zip(trial.people, trial.scores[at].tolist(), strict=True)):
            named = None if trial.named is None else int(trial.named[at] == number)
            yield *about, person, None if score != score else score, named, trial.errors[at]


class _NumberReader:
    """Reads numbers with a decimal point or a decimal comma.

    `finish` refuses the column if a number such as 1,234 could be read in two ways.
    """

    def __init__(self) -> None:
        self._first_with: dict[str, Row] = {}

    def __call__(self, row: Row, column: str) -> float:
        text = row[column] if row[column].isascii() else unicodedata.normalize("NFKC", row[column])
        if text.casefold() in _NO_SCORE:
            return np.nan
        if "," in text:
            self._first_with.setdefault("doubt" if _MAYBE_THOUSANDS.fullmatch(text) else ",", row)
        elif "." in text:
            self._first_with.setdefault(".", row)
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise row.error(
                f"its {column} is {row[column]!r}. Write a plain number, such as -1234.5."
            ) from None

    def finish(self) -> None:
        seen = self._first_with
        unclear = seen.get("doubt") or seen.get(",")
        if unclear and ("." in seen or "," not in seen):
            raise unclear.error(
                f"the comma in {unclear['score'] or unclear['distance']} may mark decimals or thousands. "
                "Save the numbers with one decimal mark and no thousands separator."
            )


@dataclass
class _TrialRows:
    """Collects the rows of one trial while a file is read."""

    probes: dict[str, Sample] = field(default_factory=dict)
    people: dict[str, int] = field(default_factory=dict)
    scores: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    errors: dict[str, str] = field(default_factory=dict)
    named: dict[str, int] = field(default_factory=dict)

    def add(self, row: Row, probe: Sample, candidate: str, score: float) -> None:
        if self.probes.setdefault(probe.name, probe) != probe:
            raise row.error(f"{probe.name} has another person or group on an earlier line.")
        if row["error"]:
            self.errors[probe.name] = row["error"]
        if not candidate:
            if not np.isnan(score):
                raise row.error("it has a score but no candidate. Fill it in, or delete the row.")
            return
        number = self.people.setdefault(candidate, len(self.people))
        if number in self.scores[probe.name]:
            raise row.error(
                f"{probe.name} is compared with {candidate} again. Give one score for each person."
            )
        self.scores[probe.name][number] = score
        if (named := row["named"].casefold()) not in _YES + _NO:
            raise row.error(f"its named is {row['named']!r}. Write 1 or 0.")
        if named in _YES:
            self.named[probe.name] = number
        elif named:
            self.named.setdefault(probe.name, NOBODY)

    def trial(self, file: Path, method: str, condition: str, fold: str) -> Trial:
        if not self.people or len(self.probes) * len(self.people) > MOST_PAIRS:
            raise UsageError(
                "bad_table", f"{file}: a fold needs from 1 to {MOST_PAIRS:,} probes × candidates."
            )
        scores = np.full((len(self.probes), len(self.people)), np.nan)
        for line, name in zip(scores, self.probes, strict=True):
            line[list(self.scores[name])] = list(self.scores[name].values())
        unscored = np.isnan(scores).all(axis=1)
        errors = [
            self.errors.get(name, "no_score") if none else ""
            for name, none in zip(self.probes, unscored, strict=True)
        ]
        named = np.array([self.named.get(name, NOBODY) for name in self.probes]) if self.named else None
        return Trial(
            method, condition, fold, list(self.probes.values()), list(self.people), scores, errors, named
        )


def read_scores(file: Path, protocol: Protocol | None = None) -> list[Trial]:
    """Read a CSV of scores, as a trial for each method, condition and fold.

    If a protocol is given, it says who each probe shows and who is enrolled. A probe with no row then counts
    as failed.
    """
    required = ["probe", "candidate"] if protocol else ["probe", "person", "candidate"]
    person, group, number = Spellings(), Spellings(), _NumberReader()
    folds = {fold.name: fold for fold in protocol.folds} if protocol else {}
    trials: dict[tuple[str, str, str], _TrialRows] = {}
    for row in read_table(file, required, [*COLUMNS, "distance"]):
        if ("score" in row.cells) == ("distance" in row.cells):
            raise UsageError(
                "bad_table", f"{file} needs a column named score or one named distance, not both."
            )
        score = number(row, "score") if "score" in row.cells else -number(row, "distance")
        method = row.filled("method") if "method" in row.cells else file.stem
        fold = row.filled("fold") if "fold" in row.cells else next(iter(folds)) if len(folds) == 1 else "1"
        if protocol and (fold not in folds or (len(folds) > 1 and "fold" not in row.cells)):
            raise row.error(f"its fold must be one of the protocol's: {', '.join(folds)}.")
        if (key := (method, row["condition"], fold)) not in trials:
            trials[key] = _rows_for(folds[fold], person) if protocol else _TrialRows()
        trial_rows, name, candidate = trials[key], row.filled("probe"), person(row["candidate"])
        if not protocol:
            trial_rows.add(
                row, Sample(name, Path(), person(row.filled("person")), group(row["group"])), candidate, score
            )
        elif name in trial_rows.probes and (not candidate or candidate in trial_rows.people):
            trial_rows.add(row, trial_rows.probes[name], candidate, score)
        else:
            raise row.error(f"the protocol's fold {fold} does not search for {name} among {candidate!r}.")
    number.finish()
    if not trials:
        raise UsageError("bad_table", f"{file} has no rows.")
    for method, condition, _ in list(trials):
        for name in folds:
            if (method, condition, name) not in trials:
                trials[method, condition, name] = _rows_for(folds[name], person)
    return [trial_rows.trial(file, *key) for key, trial_rows in trials.items()]


def _rows_for(fold: Fold, person: Spellings) -> _TrialRows:
    people = {person(name): number for number, name in enumerate(fold.people)}
    return _TrialRows(
        {probe.name: replace(probe, person=person(probe.person)) for probe in fold.probes}, people
    )
