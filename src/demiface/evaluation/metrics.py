"""Identification and verification errors, after ISO/IEC 19795-1.

A mate is a probe whose person is enrolled; any other is a stranger. A score is accepted if it is above the
threshold, which is the lowest that keeps the false rate within the target. A tie for a rank is a loss.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from demiface.evaluation.resampling import Estimate, Resamples
from demiface.evaluation.scores import NOBODY, Trial
from demiface.types import Floats, Integers, Mask

FMRS = (0.01, 0.001)
FPIR = 0.01
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Searches:
    """For each probe, the facts from which the figures are computed. A missing score is minus infinity.

    `own_score` is the score for the probe's true person, and `rank` is that person's rank from 1.
    """

    person: np.ndarray
    group: np.ndarray
    failed: Mask
    is_mate: Mask
    compared_with_own: Mask
    own_score: Floats
    rank: Floats
    named: Mask
    named_rightly: Mask
    # An array for each probe: its scores for other people.
    other_scores: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        return cls(*map(np.concatenate, zip(*map(_columns, trials), strict=True)))

    def within(self, group: str) -> Self:
        return type(self)(*(getattr(self, column.name)[self.group == group] for column in fields(self)))

    def wrong_pairs(self) -> tuple[Floats, Integers]:
        """The score of each comparison between two different people, and the index of its probe."""
        counts = [len(scores) for scores in self.other_scores]
        return np.concatenate(list(self.other_scores)), np.repeat(np.arange(len(counts)), counts)

    def strangers_best(self) -> tuple[Floats, Integers]:
        """The best score of each stranger's search, and the index of its probe."""
        probes = np.flatnonzero(~self.is_mate)
        return np.array([self.other_scores[probe].max(initial=-np.inf) for probe in probes]), probes

    @property
    def first_score(self) -> Floats:
        """A mate's own score if it is ranked first, and else minus infinity."""
        return np.where(self.rank == 1, self.own_score, -np.inf)


def _columns(trial: Trial) -> tuple[np.ndarray, ...]:
    """The fields of `Searches`, in order, for one trial."""
    number = {person: at for at, person in enumerate(trial.people)}
    own = np.array([number.get(probe.person, NOBODY) for probe in trial.probes])
    is_own, compared = own[:, None] == np.arange(len(trial.people)), ~np.isnan(trial.scores)
    own_score = np.where(is_own & compared, trial.scores, -np.inf).max(axis=1)
    rank = np.where(own_score > -np.inf, (trial.scores >= own_score[:, None]).sum(axis=1), np.inf)
    others = np.empty(len(own), object)
    for at, (scores, wanted) in enumerate(zip(trial.scores, compared & ~is_own, strict=True)):
        others[at] = scores[wanted]
    named = np.full(len(own), NOBODY) if trial.named is None else trial.named
    return (
        np.array([probe.person for probe in trial.probes]),
        np.array([probe.group for probe in trial.probes]),
        compared.sum(axis=1) == 0,
        own != NOBODY,
        (is_own & compared).any(axis=1),
        own_score,
        rank,
        named != NOBODY,
        (named != NOBODY) & (named == own),
        others,
    )


def estimates(searches: Searches, everyone: Searches | None = None) -> dict[str, Estimate]:
    """Every figure that these searches allow. If they are one group's, `everyone` has all groups'."""
    resamples, mates = Resamples(searches.person), searches.is_mate
    found = {"failed": resamples.share(searches.failed, np.ones(len(mates)))}
    pairs, strangers = searches.wrong_pairs(), searches.strangers_best()
    if mates.any():
        found["rank-1"] = resamples.share(searches.rank == 1, mates)
    for rate in FMRS if mates.any() and len(pairs[0]) else ():
        thresholds = _thresholds(resamples, *pairs, rate)
        found[fnmr_name(rate)] = _missed(resamples, searches.own_score, mates, thresholds)
        if 0 < searches.compared_with_own.sum() < mates.sum():
            compared = _missed(resamples, searches.own_score, searches.compared_with_own, thresholds)
            found[f"{fnmr_name(rate)}, without failures"] = compared
    if mates.any() and not mates.all():
        found[FNIR_NAME] = _missed(
            resamples, searches.first_score, mates, _thresholds(resamples, *strangers, FPIR)
        )
    if everyone is not None:
        for name, (scores, probes), pooled, rate in (
            (SHARED_FMR_NAME, pairs, everyone.wrong_pairs()[0], FMRS[0]),
            (SHARED_FPIR_NAME, strangers, everyone.strangers_best()[0], FPIR),
        ):
            if len(scores):
                accepted = np.bincount(probes, scores > _thresholds_at(pooled, np.array([rate])), len(mates))
                found[name] = resamples.share(accepted, np.bincount(probes, minlength=len(mates)))
    return found


def decisions(searches: Searches) -> dict[str, Estimate]:
    """The figures for a recipe's own decisions, at its default threshold."""
    resamples, mates = Resamples(searches.person), searches.is_mate
    parts = searches.named_rightly, searches.named & ~searches.named_rightly, searches.named
    return {
        name: resamples.share(part & whole, whole)
        for name, part, whole in zip(DECISION_NAMES, parts, (mates, mates, ~mates), strict=True)
        if whole.any()
    }


def fnmr_name(rate: float) -> str:
    return f"FNMR at FMR {100 * rate:g}%"


FNIR_NAME = f"FNIR at FPIR {100 * FPIR:g}%"
SHARED_FMR_NAME = f"FMR where all have {100 * FMRS[0]:g}%"
SHARED_FPIR_NAME = f"FPIR where all have {100 * FPIR:g}%"
DECISION_NAMES = ("named", "misnamed", "strangers named")


def curves(searches: Searches, people: int) -> dict[str, tuple[np.ndarray, Floats]]:
    """The CMC up to the rank `people`, and the DET curves of verification and of open-set search."""
    mates = searches.is_mate
    if not mates.any():
        return {}
    ranks = np.arange(1, people + 1)
    found: dict[str, tuple[np.ndarray, Floats]] = {}
    found["cmc"] = ranks, np.searchsorted(np.sort(searches.rank[mates]), ranks, "right") / mates.sum()
    for name, wrong, right in (
        ("det", searches.wrong_pairs()[0], searches.own_score[mates]),
        ("det-search", searches.strangers_best()[0], searches.first_score[mates]),
    ):
        if len(wrong):
            rates = np.unique(np.geomspace(1, len(wrong), 200).round()) / len(wrong)
            found[name] = (
                rates,
                np.searchsorted(np.sort(right), _thresholds_at(wrong, rates), "right") / len(right),
            )
    return found


def _allowed(rate: float | Floats, count: int | Floats) -> Integers:
    """How many of `count` wrong scores may be accepted at this false rate."""
    return np.floor(np.multiply(rate, count) + 1e-9).astype(np.intp)


def _thresholds_at(wrong: Floats, rates: Floats) -> Floats:
    """For each false rate, the lowest threshold that keeps to it on these wrong scores."""
    return np.append(np.sort(wrong)[::-1], -np.inf)[_allowed(rates, len(wrong))]


def _thresholds(resamples: Resamples, wrong: Floats, probes: Integers, rate: float) -> Floats:
    """Like `_thresholds_at`, but for one rate and every resample.

    It counts down from the highest wrong score, and doubles its depth only for resamples that need more.
    """
    order = np.argsort(-wrong)
    descending, people = np.append(wrong[order], -np.inf), resamples.person[probes[order]]
    allowed = _allowed(rate, resamples.total(np.bincount(probes, minlength=len(resamples.person))))
    places, walked = np.zeros(len(allowed), np.intp), 0
    while walked < len(wrong) and len(open_rows := np.flatnonzero(places == walked)):
        walked = min(len(wrong), max(2 * walked, 2 * int(allowed[0]) + 64))
        for rows in np.array_split(open_rows, 1 + len(open_rows) * walked // _CELLS_AT_ONCE):
            passed = resamples.weights[rows][:, people[:walked]].cumsum(axis=1)
            places[rows] = (passed <= allowed[rows, None]).sum(axis=1)
    return descending[places]


def _missed(resamples: Resamples, scores: Floats, counted: Mask, thresholds: Floats) -> Estimate:
    """The share of counted scores that are not above the threshold, which differs in each resample."""
    people, scores = resamples.person[counted], scores[counted]
    missed = [
        weights[people] @ (scores <= threshold)
        for weights, threshold in zip(resamples.weights, thresholds, strict=True)
    ]
    return resamples.estimate(np.array(missed, float), counted)
