"""One line for each visit, and only the face's own name."""

import gc
import itertools
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import cv2
import numpy as np
import pytest
from samples import face
from video_clips import FPS, frames, names, walk

import demiface
from demiface import results
from demiface.detection.aligner import Aligner
from demiface.gallery import search
from demiface.video.budget import Budget
from demiface.video.samples import FaceSample
from demiface.video.visit import OpenVisit


def watch(gallery, shown, **options):
    return list(gallery.watch(shown, fps=FPS, **options))


def fed(watcher, shown, start=0.0):
    return [watcher.feed(frame, start + number / FPS) for number, frame in enumerate(shown)]


@pytest.fixture
def rates(monkeypatch):
    """The false-match rate of every search."""
    asked, answer = [], search.answer

    def noted(index, faces, plan, question):
        asked.append(question.false_match)
        return answer(index, faces, plan, question)

    monkeypatch.setattr(search, "answer", noted)
    return asked


def test_a_line_has_the_documented_keys(gallery):
    gallery.update("s5", label="Ada Lovelace")
    (visit,) = watch(gallery, frames(walk("s5", 0.4, 2, "mask")))
    line = visit.to_dict()
    box, occlusion = line.pop("box"), line.pop("occlusion")
    assert 0.4 < line.pop("decided") <= 1.2
    assert line == {
        "visit": 1,
        "start": 0.4,
        "time": None,
        "outcome": "match",
        "person": "s5",
        "label": "Ada Lovelace",
        "reason": None,
        "live": False,
    }
    assert box[0] < 240 < box[2] and box[1] < 135 < box[3]
    assert occlusion["covered"] and "mouth" in occlusion["parts"]
    with pytest.raises(TypeError):
        bool(visit)


@pytest.mark.parametrize("cover", [None, "mask"])
@pytest.mark.slow
def test_a_face_swapped_in_place_begins_a_new_visit(staff, cover):
    queue = ["s5", "s16", "s6", "s10", "s35"]
    shown = frames(*(walk(who, 2 * turn, 2 * turn + 2, cover) for turn, who in enumerate(queue)))
    with demiface.Gallery(staff) as gallery:
        visits = watch(gallery, shown)
    given = names(visits)
    # Among so few people, classic cannot always rule the camera out.
    assert sum(map(bool, given)) >= (3 if visits[0].result.recipe == "deep" else 1)
    assert all(name in (None, who) for name, who in zip(given, queue, strict=True))
    assert sorted(visit.start for visit in visits) == pytest.approx([0, 2, 4, 6, 8], abs=0.25)
    assert len({visit.visit for visit in visits}) == 5


def test_no_frame_shows_the_last_name_on_the_next_face(gallery):
    views = fed(gallery.watcher(), frames(walk("s5", 0, 2, "mask"), walk("s16", 2, 4, "mask")))
    shown = [view.faces[0].to_dict()["person"] for view in views]
    assert shown[5:] == ["s5"] * 5 + [None] * 10
    assert views[-1].faces[0].visit != views[0].faces[0].visit
    (visit,) = [visit for view in views for visit in view.decided]
    assert abs(datetime.now(UTC) - visit.time) < timedelta(minutes=5)


@pytest.mark.slow
def test_a_name_does_not_pass_through_a_dissolve_or_a_blur(gallery):
    ada, stranger = frames(walk("s5", 0, 5)), frames(walk("s16", 0, 5))
    shares = np.interp(range(25), (6, 16), (0, 1))
    dissolve = [
        cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in zip(ada, stranger, shares, strict=True)
    ]
    blurred = [cv2.GaussianBlur(frame, (0, 0), 6) for frame in ada[6:11] + stranger[11:18]]
    for shown, swapped in ((dissolve, 16), (ada[:6] + blurred + stranger[18:], 11)):
        views = fed(gallery.watcher(), shown)
        assert views[5].faces[0].decision.person == "s5"
        assert {face.to_dict()["person"] for view in views[swapped:] for face in view.faces} == {None}


@pytest.mark.slow
def test_people_who_change_places_keep_their_own_visits(gallery):
    before = walk("s5", 0, 2, x=0.25), walk("s16", 0, 2, x=0.75)
    after = walk("s5", 2, 4, x=0.75), walk("s16", 2, 4, x=0.25)
    watcher = gallery.watcher()
    views = fed(watcher, frames(*before, *after))
    assert names([visit for view in views for visit in view.decided] + watcher.end()) == ["s5", None]
    assert [face.to_dict()["person"] for face in sorted(views[-1].faces, key=lambda face: face.box)] == [
        None,
        "s5",
    ]


@pytest.mark.slow
def test_one_person_is_named_once_at_a_time(gallery):
    visits = watch(gallery, frames(walk("s5", 0, 3, x=0.25), walk("s5", 1, 3, x=0.75)))
    assert names(visits) == ["s5", None]
    assert (visits[1].outcome, visits[1].reason.code) == ("inconclusive", "named_twice")


@pytest.mark.parametrize(("away", "expected"), [(2, ["s5"]), (3, ["s5", "s5"])])
@pytest.mark.slow
def test_a_face_that_is_lost_for_a_moment_keeps_its_visit(gallery, away, expected):
    assert (
        names(watch(gallery, frames(walk("s5", 0, 1, x=0.3), walk("s5", 1 + away, 2 + away, x=0.7))))
        == expected
    )


@pytest.mark.slow
def test_a_new_cover_is_no_new_visit(gallery):
    shown = frames(walk("s5", 0, 1.6, "mask"), walk("s5", 1.6, 3.2, "sunglasses"), walk("s5", 3.2, 5))
    assert names(watch(gallery, shown)) == ["s5"]


@pytest.mark.parametrize(
    "spoil",
    [lambda frame: cv2.GaussianBlur(frame, (0, 0), 5), lambda frame: frame // 12],
    ids=["blurred", "dark"],
)
@pytest.mark.slow
def test_a_visit_that_starts_badly_is_named_from_its_later_frames(gallery, spoil):
    shown = frames(walk("s5", 0, 6))
    (visit,) = watch(gallery, [*map(spoil, shown[:20]), *shown[20:]])
    assert visit.person == "s5" and visit.start < 1 and 4 <= visit.decided <= 5


@pytest.mark.slow
def test_poor_frames_within_a_visit_or_at_its_end_add_no_line(gallery):
    for person, expected in (("s5", "s5"), ("s16", None)):
        sharp = frames(walk(person, 0, 10))
        shown = [cv2.GaussianBlur(frame, (0, 0), 5) for frame in sharp]
        assert names(watch(gallery, sharp[:8] + shown[8:30] + sharp[30:38] + shown[38:])) == [expected]


def test_a_face_that_stays_poor_is_inconclusive(gallery):
    (visit,) = watch(gallery, [cv2.GaussianBlur(frame, (0, 0), 5) for frame in frames(walk("s5", 0, 2))])
    assert (visit.outcome, visit.reason.code) == ("inconclusive", "poor_photo")


@pytest.mark.slow
def test_a_long_visit_with_gaps_spends_one_rate(gallery, rates):
    covers = ["mask", "mask", "scarf", None] * 2
    shown = frames(*(walk("s16", 4 * turn, 4 * turn + 2.6, cover) for turn, cover in enumerate(covers)))
    assert names(watch(gallery, shown, false_match=0.002)) == [None]
    assert len(rates) > 10 and 0.001 < sum(rates) <= 0.002


@pytest.mark.parametrize("seed", range(3))
def test_the_shares_of_any_series_of_looks_sum_to_one_at_most(seed):
    budget, kinds = Budget(), np.random.default_rng(seed).random(20_000) < 0.3 * (seed + 1)
    assert 0.99 < sum(budget.spend(bool(full)) for full in kinds) <= 1


@pytest.mark.slow
def test_a_bare_stranger_gets_their_line_while_in_view(gallery):
    (visit,) = watch(gallery, frames(walk("s16", 0, 8)))
    assert visit.outcome == "no_match" and visit.decided < 6


@pytest.mark.parametrize(
    ("confidences", "expected"),
    [([0.92], []), ([0.995, 0.92, 0.92, 0.92, 0.92], []), ([0.995], [None]), ([1] * 5 + [0.92] * 30, [None])],
    ids=["never convincing", "seldom convincing", "always convincing", "turned away later"],
)
@pytest.mark.slow
def test_what_may_be_no_face_gets_no_line(gallery, monkeypatch, confidences, expected):
    confirmed, now = Aligner.confirmed, {}
    monkeypatch.setattr(Aligner, "confirmed", lambda *arguments: replace(confirmed(*arguments), **now))

    def shown():
        for frame, now["confidence"] in zip(frames(walk("s16", 0, 5)), itertools.cycle(confidences)):
            yield frame

    views = []
    assert names(watch(gallery, shown(), on_view=views.append)) == expected
    assert sum(bool(view.faces) for view in views) > 20


def test_an_early_match_is_shown_against_the_threshold_of_the_whole_rate(gallery):
    shown = frames(walk("s5", 0, 1))
    (visit,) = watch(gallery, shown, explain=True, false_match=0.02)
    (photo,) = gallery.identify(shown[0], false_match=0.02)
    assert visit.person == "s5" and visit.decided < 0.5
    assert visit.result.threshold == pytest.approx(photo.threshold, abs=0.05)


@pytest.mark.parametrize(
    ("walks", "expected"),
    [
        ([("s5", 0, 2, 0.5)], ["UNDECIDED MATCHED NAMED ENDED"]),
        ([("s16", 0, 2, 0.5)], ["UNDECIDED UNNAMED ENDED"]),
        (
            [("s5", 0, 2, 0.5), ("s16", 2, 4, 0.5)],
            ["UNDECIDED MATCHED NAMED ENDED", "PROVISIONAL UNDECIDED UNNAMED ENDED"],
        ),
        (
            [("s5", 0, 1.4, 0.25), ("s5", 1, 1.4, 0.75)],
            ["UNDECIDED MATCHED NAMED ENDED", "UNDECIDED MATCHED UNDECIDED UNNAMED"],
        ),
    ],
    ids=["enrolled", "stranger", "in another's place", "named twice"],
)
@pytest.mark.slow
def test_the_states_of_a_visit(gallery, monkeypatch, walks, expected):
    histories, move = {}, OpenVisit._move

    def noted(visit, state):
        histories.setdefault(visit, [visit.state.name]).append(state.name)
        move(visit, state)

    monkeypatch.setattr(OpenVisit, "_move", noted)
    watch(gallery, frames(*(walk(who, start, end, x=x) for who, start, end, x in walks)))
    assert [" ".join(states[:4]) for states in histories.values()] == expected


def test_nothing_is_kept_of_a_stranger(gallery):
    def frames_held():
        gc.collect()
        return sum(type(one) is FaceSample for one in gc.get_objects())

    before, watcher = frames_held(), gallery.watcher(log=True, explain=True)
    shown, contents = frames(walk("s16", 0, 2)), gallery.path.read_bytes()
    fed(watcher, shown)
    assert frames_held() > before
    (visit,) = [visit for view in fed(watcher, [shown[0] * 0] * 15, 2) for visit in view.decided]
    assert frames_held() == before and gallery.path.read_bytes() == contents
    result = visit.result
    assert (result.crop, result.support, result.landmarks, result.candidates) == (None, None, None, ())
    assert result.occlusion.outline.size == 0


@pytest.mark.slow
def test_an_enrolment_counts_at_once(gallery):
    def shown():
        for number, frame in enumerate(frames(walk("s16", 0, 9))):
            if number == 35:
                with demiface.Gallery(gallery.path) as other:
                    other.enrol("Newcomer", face("s16", 2))
            yield frame

    first, second = watch(gallery, shown())
    assert (first.person, second.person, second.decided) == (None, "Newcomer", pytest.approx(7, abs=0.25))
    assert first.visit != second.visit


@pytest.mark.parametrize("change", ["erased", "expired", "renamed"])
@pytest.mark.slow
def test_a_change_to_the_person_in_view_counts_at_once(gallery, monkeypatch, change):
    gallery.update("s5", expires=date.today() + timedelta(1))
    watcher, shown = gallery.watcher(), frames(walk("s5", 0, 3))
    assert fed(watcher, shown[:5])[-1].faces[0].decision.person == "s5"
    if change == "erased":
        gallery.remove("s5")
    elif change == "expired":
        monkeypatch.setattr(results, "today", lambda: date.today() + timedelta(2))
    else:
        gallery.rename("s5", "Ada")
    views = fed(watcher, shown[5:], 1)
    assert {view.faces[0].to_dict()["person"] for view in views} == {"Ada" if change == "renamed" else None}
    assert [visit for view in views for visit in view.decided] + watcher.end() == []


@pytest.mark.slow
def test_a_rebuild_with_another_recipe_is_followed(gallery):
    watcher = gallery.watcher()
    fed(watcher, frames(walk("s16", 0, 1)))
    gallery.rebuild("classic")
    visits = [visit for view in fed(watcher, frames(walk("s10", 0, 2)), 1) for visit in view.decided]
    visits += watcher.end()
    assert [(visit.person, visit.result.recipe) for visit in visits] == [
        (None, "classic"),
        ("s10", "classic"),
    ]


@pytest.mark.slow
def test_the_log_is_off_unless_asked_for(gallery):
    shown = frames(walk("s5", 0, 2), walk("s16", 2, 4), walk("s6", 4, 6))
    watch(gallery, shown)
    assert gallery.log() == []
    watch(gallery, shown, log=True)
    assert [entry.person for entry in gallery.log()] == ["s5", "s6"]


def test_frames_of_any_size_and_kind_may_follow_each_other(gallery):
    odd = [np.zeros((1, 1, 3), np.uint8), np.zeros((30, 4000), np.uint8), np.zeros((90, 60, 4), np.uint8)]
    small, large = frames(walk("s5", 0, 1)), frames(walk("s5", 0, 1), size=(960, 720))
    timed = zip([0.2 * turn for turn in range(13)], small + odd + large, strict=True)
    assert names(gallery.watch(timed)) == ["s5"]


@pytest.mark.parametrize("source", [None, True, 1.5, b"video", np.zeros((90, 90, 3), np.uint8)], ids=type)
def test_what_is_no_source_is_refused(gallery, source):
    with pytest.raises(demiface.UsageError, match="Give a video's path"):
        gallery.watch(source)
