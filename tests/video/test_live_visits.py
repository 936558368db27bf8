"""A picture checks nobody in, and liveness belongs to one face."""

import shutil
from functools import cache

import cv2
import numpy as np
import pytest
from samples import encoded, face
from video_clips import FPS, frames, names, picture, walk

import demiface
from demiface import demo
from demiface.demo import clip
from demiface.liveness import depth
from demiface.video import visit as visits

TURNING = demo.turning()
FRONT = TURNING[0]
WALL = np.full_like(FRONT, 110)


@pytest.fixture
def gallery(gallery):
    gallery.enrol("Ada", FRONT)
    return gallery


def watch(gallery, shown, **options):
    return list(gallery.watch(shown, fps=FPS, log=True, **options))


def told(visits):
    return [(visit.person, visit.live, visit.reason and visit.reason.code) for visit in visits]


def logged(gallery):
    return [(entry.person, entry.how) for entry in gallery.log()]


@cache
def photo_in_place(person):
    """Someone's photo, held where the turning head is."""
    frame = WALL.copy()
    clip.draw(frame, clip.Walk(picture(person), 0, 1, first_size=0.75, size=0.75), 0)
    return frame


def side_by_side(left, right):
    return [np.hstack(pair) for pair in zip(left, right, strict=True)]


def test_a_turn_gets_its_name_within_a_second_and_no_frame_shows_it_before(gallery):
    views = []
    shown = [FRONT] * 10 + TURNING[3:]
    (visit,) = watch(gallery, shown, live=True, door="Front", direction="out", on_view=views.append)
    assert told([visit]) == [("Ada", True, None)] and 2 < visit.decided <= 3
    before = [view.faces[0].to_dict() for view in views[2:10]]
    assert {(face["person"], face["reason"]["code"]) for face in before} == {(None, "not_live")}
    assert [(entry.how, entry.door, entry.direction) for entry in gallery.log()] == [("live", "Front", "out")]


@pytest.mark.parametrize("attended", [False, True])
def test_a_print_is_inconclusive_and_merely_seen(gallery, attended):
    (visit,) = watch(gallery, demo.swung(FRONT), live=True, attended=attended)
    assert (visit.outcome, *told([visit])) == ("inconclusive", (None, False, "not_live"))
    assert (visit.result.candidates, visit.result.crop, visit.person_id) == ((), None, None)
    assert logged(gallery) == [("Ada", "seen")]


@pytest.mark.parametrize(
    ("shown", "attended", "how"),
    [([FRONT] * 4, False, "seen"), ([FRONT] * 4, True, "attended"), (TURNING, False, "live")],
    ids=["seen", "attended", "live later"],
)
@pytest.mark.slow
def test_without_live_the_name_does_not_wait_and_the_log_says_how(gallery, shown, attended, how):
    assert told(watch(gallery, shown, attended=attended)) == [("Ada", False, None)]
    assert logged(gallery) == [("Ada", how)]


@pytest.mark.parametrize("order", ["turn first", "photo first", "dissolve"])
@pytest.mark.slow
def test_a_live_stranger_earns_nothing_for_a_photo(gallery, monkeypatch, order):
    gallery.remove("Ada")
    # The embeddings must see to it, even if the pixels passed for one face.
    monkeypatch.setattr(depth, "is_same_face", lambda *_: True)
    photo = photo_in_place("s5")
    between = [cv2.addWeighted(FRONT, 1 - share, photo, share, 0) for share in np.linspace(0, 1, 10)]
    shown = {"turn first": TURNING, "photo first": [photo] * 3 + TURNING, "dissolve": TURNING + between}[
        order
    ]
    found = watch(gallery, shown + [photo] * 5, live=True)
    assert set(names(found)) == {None} and (None, False, "not_live") in told(found)
    assert logged(gallery) == [("s5", "seen")]


@pytest.mark.slow
def test_the_live_face_takes_the_name_from_a_moving_print(gallery):
    held = demo.swung(FRONT) + demo.swung(FRONT)[:4]
    found = watch(gallery, side_by_side(held, [WALL] * 4 + TURNING))
    assert [(visit.live, visit.box[0] > FRONT.shape[1]) for visit in found if visit.person] == [
        (False, False),
        (True, True),
    ]
    assert logged(gallery) == [("Ada", "live")]


@pytest.mark.slow
def test_someone_who_arrives_takes_the_name_from_their_portrait_which_does_not_get_it_back(gallery):
    arriving = [WALL] * 18 + [FRONT] * 5 + [WALL] * 20
    found = watch(gallery, side_by_side([FRONT] * len(arriving), arriving))
    assert [(visit.person, visit.start) for visit in found] == [("Ada", 0), ("Ada", pytest.approx(3.6))]


@pytest.mark.slow
def test_the_nearer_face_takes_the_name_from_a_reflection(gallery):
    shown = frames(walk("s5", 0, 2, x=0.2, first_size=0.45, size=0.45), walk("s5", 1, 2, x=0.7))
    assert names(watch(gallery, shown)) == ["s5", "s5"]


@pytest.mark.slow
def test_a_portrait_that_is_hidden_again_and_again_is_one_sighting(gallery):
    assert names(watch(gallery, ([FRONT] * 3 + [WALL] * 14) * 3)) == ["Ada"] * 3
    assert logged(gallery) == [("Ada", "seen")]


@pytest.mark.slow
def test_liveness_lapses_and_another_turn_renews_it_without_a_line(gallery, monkeypatch):
    monkeypatch.setattr(visits, "LIVE_FOR", 2.0)
    views = []
    assert names(watch(gallery, TURNING + [FRONT] * 8 + TURNING, live=True, on_view=views.append)) == ["Ada"]
    shown = [view.faces[0].to_dict()["reason"] for view in views]
    assert [reason and reason["code"] for reason in (shown[10], shown[18], shown[-1])] == [
        None,
        "not_live",
        None,
    ]


@pytest.mark.parametrize(("moves", "renewed"), [(True, True), (False, False)])
@pytest.mark.slow
def test_only_a_face_that_moves_prolongs_its_stay(gallery, monkeypatch, moves, renewed):
    recorded = []
    monkeypatch.setattr(visits, "RENEWAL", 3.5)
    monkeypatch.setattr(
        "demiface.gallery.check_ins.recording.record", lambda *given, **_: recorded.append(given)
    )
    watch(gallery, [np.roll(FRONT, moves * 2 * step, 1) for step in range(22)])
    assert len(recorded) == 1 + renewed


def test_a_bad_door_is_refused_before_any_frame(gallery):
    for bad in {"door": " "}, {"direction": "up"}:
        with pytest.raises(demiface.UsageError):
            gallery.watch([], log=True, **bad)


@pytest.mark.slow
def test_verify_takes_a_clip_or_frames_and_needs_a_live_face(gallery, run, tmp_path):
    photo, turn, held = demo.set_up_liveness(tmp_path)
    for known, clip_path, status, expected in [
        ([photo], turn, 0, ("match", True, None)),
        ([gallery.path, "--name", "Ada"], turn, 0, ("match", True, None)),
        ([photo], held, 3, ("inconclusive", False, "not_live")),
        ([photo], photo, 3, ("inconclusive", False, "not_live")),
        ([face("s5", 1)], turn, 3, ("no_match", True, None)),
    ]:
        done = run("verify", *known, clip_path, "--live", "--json")
        ((found,),) = [line["faces"] for line in done.lines]
        reason = found["reason"] and found["reason"]["code"]
        assert (done.status, (found["outcome"], found["live"], reason)) == (status, expected)
        assert (found["person"] is None) == bool(status)
    shutil.copytree(demo.TURN[0].parent, tmp_path / "frames")
    report = tmp_path / "report.html"
    assert run("verify", photo, tmp_path / "frames", "--live", "--report", report).status == 0
    assert demiface.verify(photo, turn.read_bytes(), live=True, require_clear=True).outcome == "match"


@pytest.mark.slow
def test_verify_gives_a_live_strangers_evidence_to_no_photo(gallery):
    photo = photo_in_place("s5")
    assert gallery.verify("s5", photo).outcome == "match"
    for shown in TURNING + [photo] * 5, side_by_side(TURNING, [photo] * len(TURNING)):
        result = gallery.verify("s5", shown, live=True)
        assert (result.outcome, result.live) == ("no_match", True)


@pytest.mark.parametrize(
    ("given", "code"),
    [
        (b"text", "not_a_video"),
        ("gone.mp4", "not_found"),
        ([WALL] * 2, "no_face"),
        ([encoded(FRONT), b"x"], "not_an_image"),
    ],
    ids=["no clip", "no file", "no face", "a bad frame"],
)
@pytest.mark.slow
def test_verify_names_what_is_wrong_with_a_clip(gallery, given, code):
    assert gallery.verify_together("Ada", given, live=True).line.error.code == code
