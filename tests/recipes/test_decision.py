"""The promise, on made-up people whose likeness to each other is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from demiface.decision import conditions, verdicts
from demiface.decision.calibration import Calibration
from demiface.decision.conditions import Condition
from demiface.decision.judge import Judge
from demiface.decision.people import People
from demiface.decision.strangers import StrangerModel
from demiface.recipes import opinions, trials
from demiface.recipes.calibrating import calibrate
from demiface.recipes.roster import Matcher
from demiface.types import Outcome, Template

LENGTH, GRID = 128, 4
FLAT = np.zeros((conditions.COUNT,) * 2, np.float32)
JUDGE = Judge(StrangerModel(FLAT, FLAT, 0, 0.7, 0.75), StrangerModel(FLAT, FLAT, 0, 2.5, 2.5), 0.5, 2, 0.2, 0)


def matcher(judge=JUDGE):
    return Matcher(judge, lambda _, probe, to: opinions.by_cell(probe, to, GRID), opinions.CellOpinion(GRID))


class Site:
    """A camera that lifts every likeness by about `lift`, and makes photos of random people."""

    judge = JUDGE
    matcher = staticmethod(matcher)

    def __init__(self, lift=0.0, noise=0.7, seed=0):
        self.rng, self.noise = np.random.default_rng(seed), noise
        share = lift / LENGTH**0.5
        self.camera = self.somebody() * np.sqrt(share / (1 - share) * (1 + noise**2))

    def somebody(self):
        return self.rng.normal(size=(2, LENGTH))

    def photo(self, person=None, **seen):
        person = self.somebody() if person is None else person
        first, second = person + self.noise * self.somebody() + self.camera
        values = np.eye(conditions.COUNT)[0]
        values[[Condition[name.upper()] for name in seen]] = list(seen.values())
        return Template(conditions.packed(first, values), opinions.as_bytes(second), None, None, np.eye(2, 3))

    def enrolled(self, count, photos=1):
        people = [self.somebody() for _ in range(count)]
        return people, trials.roster_of(
            matcher(), [[self.photo(each) for _ in range(photos)] for each in people]
        )


def within_chance(events, attempts, rate):
    return binom.sf(events - 1, attempts, rate) > 0.01


@pytest.mark.parametrize(("size", "lift"), [(1, 0), (1, 1.5), (3, 2), (20, 3), (400, 0), (400, 3)])
def test_strangers_are_not_named_and_mates_are(size, lift):
    site = Site(lift)
    people, roster = site.enrolled(size)
    strangers = sum(roster.search([site.photo()], 0.01).outcome is Outcome.MATCH for _ in range(400))
    assert within_chance(strangers, 400, 0.01)
    mates = [
        roster.search([site.photo(people[turn % size])], 0.01).person == turn % size for turn in range(40)
    ]
    assert np.mean(mates) > 0.9


def test_a_looser_rate_names_about_that_many_strangers():
    site = Site()
    _, roster = site.enrolled(300)
    named = np.mean(
        [roster.search([site.photo()], 0.3).scores.max() > JUDGE.threshold(0.3, 300) for _ in range(400)]
    )
    assert 0.08 < named <= 0.3


def test_fifty_photos_draw_no_more_strangers_than_one():
    site = Site(lift=2)
    people = [
        [site.photo(person) for _ in range(50 if number < 20 else 1)]
        for number, person in enumerate(site.somebody() for _ in range(40))
    ]
    roster = trials.roster_of(matcher(), people)
    scores = np.array([roster.search([site.photo()], 0.01).scores for _ in range(400)])
    assert np.quantile(scores[:, :20], 0.99) < np.quantile(scores[:, 20:], 0.99) + 0.1


def test_thirty_frames_keep_the_promise_and_are_surer_than_one():
    site = Site(lift=1, noise=1.3)
    people, roster = site.enrolled(30)
    strangers = [[site.photo(person) for _ in range(30)] for person in (site.somebody() for _ in range(200))]
    assert within_chance(
        sum(roster.search(frames, 0.01).person is not None for frames in strangers), 200, 0.01
    )
    for number, person in enumerate(people[:5]):
        frames = [site.photo(person) for _ in range(30)]
        together = roster.search(frames, 0.01)
        assert together.person == number
        assert together.scores[number] > 0.5 + np.median(
            [roster.search([frame], 0.01).scores[number] for frame in frames]
        )


def test_frames_of_two_people_name_neither():
    site = Site()
    people, roster = site.enrolled(12)
    verdict = roster.search([site.photo(people[0]), site.photo(people[0]), site.photo()], 0.01)
    assert (verdict.person, verdict.reason) == (None, verdicts.MIXED_FRAMES)


@pytest.mark.parametrize("others", [0, 1, 30])
def test_one_person_under_two_names_is_too_close_to_call(others):
    site = Site(noise=0.4)
    twice = site.somebody()
    people = [[site.photo(twice)], [site.photo(twice)], *([site.photo()] for _ in range(others))]
    assert trials.roster_of(matcher(), people).search([site.photo(twice)], 0.01).reason == verdicts.TOO_CLOSE


def test_a_person_left_out_is_neither_named_nor_heard():
    site = Site()
    people, roster = site.enrolled(5)
    verdict = roster.search([site.photo(people[2])], 0.01, without=2)
    assert verdict.outcome is Outcome.NO_MATCH
    assert verdict.scores[2] == -np.inf


ALL_COVER = {"eyes_hidden": 1, "nose_hidden": 1, "mouth_hidden": 1}


@pytest.mark.parametrize(
    ("enrolled", "searched", "same", "reason"),
    [
        ({}, {"small": 1}, True, verdicts.TOO_SMALL),
        ({"small": 1}, {}, True, verdicts.POOR_ENROLMENT),
        (ALL_COVER, ALL_COVER, True, verdicts.TOO_COVERED),
        ({}, ALL_COVER, False, verdicts.TOO_COVERED),
        ({"mouth_hidden": 1}, {"eyes_hidden": 1}, False, verdicts.LITTLE_IN_COMMON),
        ({"mouth_hidden": 1}, {"eyes_hidden": 1}, True, None),
        ({"mouth_hidden": 1}, {"mouth_hidden": 1}, False, None),
    ],
)
def test_a_photo_that_cannot_settle_it_says_why(enrolled, searched, same, reason):
    site = Site()
    person = site.somebody()
    roster = trials.roster_of(matcher(), [[site.photo(person, **enrolled)]])
    verdict = roster.verify([site.photo(person if same else None, **searched)], 0, 0.001)
    assert verdict.reason == reason
    assert verdict.outcome is (
        Outcome.INCONCLUSIVE if reason else Outcome.MATCH if same else Outcome.NO_MATCH
    )


def test_the_bar_rises_with_the_gallery_and_with_a_stricter_rate():
    judge = replace(JUDGE, tail=0.05)
    bars = [
        judge.threshold(rate, people) for rate, people in ((0.1, 10), (0.01, 10), (0.01, 100), (1e-9, 10**6))
    ]
    assert bars == sorted(set(bars))


def test_people_are_the_sums_of_their_photos_across_chunks(monkeypatch):
    monkeypatch.setattr("demiface.decision.people._CHUNK", 3)
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(8), [1, 1, 1, 4, 2, 1, 1, 3])
    vectors = rng.random((len(owners), 20 + conditions.COUNT), np.float32)
    people = People.of(vectors, owners)
    for person in range(8):
        embeddings, seen = conditions.unpacked(vectors[owners == person])
        weights, total = np.linalg.norm(embeddings, axis=1), embeddings.sum(0)
        np.testing.assert_allclose(people.directions[person], total / np.linalg.norm(total), rtol=1e-5)
        np.testing.assert_allclose(people.conditions[person], np.average(seen, 0, weights), rtol=1e-5)
        np.testing.assert_allclose(people.least[person], seen.min(0))
        assert people.gain[person] == pytest.approx(weights.sum() / np.linalg.norm(total), rel=1e-5)


def photographed(site, people, photos):
    return [
        [site.photo(person) for _ in range(photos)] for person in (site.somebody() for _ in range(people))
    ]


def test_calibrating_names_more_people_at_a_camera_that_lifts_nothing():
    site = Site(noise=1.4)
    report = calibrate(site, photographed(site, 40, 8), 0.01)
    assert report.enough
    assert report.after.named > report.before.named
    assert within_chance(round(report.after.strangers_named * report.searches), report.searches, 0.01)
    assert Calibration.from_json(report.calibration.to_json()) == report.calibration


def test_calibrating_protects_a_lone_person_at_a_camera_that_lifts_much():
    site = Site(lift=4.5)
    calibration = calibrate(site, photographed(site, 24, 3), 0.01).calibration

    def accepted(judge):
        rosters = (trials.roster_of(matcher(judge), [[site.photo()]]) for _ in range(200))
        return sum(roster.verify([site.photo()], 0, 0.001).outcome is Outcome.MATCH for roster in rosters)

    assert accepted(JUDGE) > 10
    assert accepted(calibration.applied_to(JUDGE)) <= 1


@pytest.mark.parametrize(("people", "photos", "fitted"), [(5, 3, False), (40, 1, False), (20, 2, True)])
def test_calibrating_says_when_there_are_too_few_to_tell(people, photos, fitted):
    site = Site()
    report = calibrate(site, photographed(site, people, photos), 0.01)
    assert not report.enough
    assert "too few to tell" in report.message.lower()
    assert (report.before is not None) == fitted


def test_a_few_people_from_one_camera_among_many_from_others_draw_no_strangers():
    studio, elsewhere = Site(lift=4), Site(seed=1)
    people = [[studio.photo()] for _ in range(5)] + [[elsewhere.photo()] for _ in range(60)]

    def strangers_named(camera_bound):
        judge = replace(JUDGE, first=JUDGE.second)
        roster = trials.roster_of(replace(matcher(judge), camera_bound=camera_bound), people)
        return sum(roster.search([studio.photo()], 0.01).person is not None for _ in range(200))

    assert strangers_named(camera_bound=False) > 20
    assert within_chance(strangers_named(camera_bound=True), 200, 0.01)
