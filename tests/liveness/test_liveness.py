"""A real turn is live, and pictures of it are not."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from samples import PEOPLE, face

from benchmarks.liveness import rooms, sheets
from demiface import demo, detection, geometry, occlusion, pipeline
from demiface.io import sources
from demiface.liveness import Liveness, depth
from demiface.liveness.registration import FaceView
from demiface.liveness.surroundings import SceneView, is_on_screen
from demiface.models.threads import single_threaded_libraries
from demiface.synthetic import covers

TURN = [sources.read(path) for path in sorted((Path(demo.__file__).parent / "turn").glob("*.jpg"))]
FRONT = TURN[2]
THERE_AND_BACK = [*TURN, *TURN[-2::-1]]

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with single_threaded_libraries():
        yield


def found(pixels):
    (face,) = pipeline.load("deep").detector(pixels, "largest")
    return face


def sighting(pixels):
    face = found(pixels)
    (cover,) = occlusion.map_occlusion(detection.align([geometry.cut(pixels, face)]))
    return pixels, face, cover.hidden


def answers(frames, liveness=None, start=0.0):
    liveness = liveness or Liveness()
    return [liveness.add(start + number / 5, *sighting(pixels)) for number, pixels in enumerate(frames)]


def picture(pixels, border=0):
    eyes = found(FRONT).landmarks[:2] + border
    pixels = cv2.copyMakeBorder(pixels, *[border] * 4, cv2.BORDER_CONSTANT)
    unit = float(np.linalg.norm(eyes[1] - eyes[0]))
    return sheets.Picture(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), eyes.mean(0), unit)


def held(sheet, turn, slopes=None, unit=42, ruling=0):
    wall = rooms.room(np.random.default_rng(3))
    slopes = sheets.profile() if slopes is None else slopes
    return cv2.convertScaleAbs(sheets.held(wall, sheet, np.array([240, 160]), unit, turn, slopes, ruling))


@pytest.fixture
def steps(monkeypatch):
    """Every parallax that is measured."""
    measured, parallax = [], depth.parallax
    monkeypatch.setattr(depth, "parallax", lambda *views: measured.append(parallax(*views)) or measured[-1])
    return measured


@pytest.mark.parametrize("frames", [TURN, TURN[::-1]])
def test_a_real_turn_is_live_by_its_end(frames):
    live = answers(frames)
    assert live[-1] and not any(live[:2])


@pytest.mark.parametrize("kind", ["mask", "sunglasses"])
@pytest.mark.slow
def test_a_turn_under_a_cover_is_live(kind):
    frames = [
        covers.draw(kind, each, found(each).landmarks, np.random.default_rng(2))[0] for each in THERE_AND_BACK
    ]
    assert any(answers(frames))


def test_a_turn_is_live_at_thirty_frames_a_second_for_no_more_work(steps):
    liveness, sightings = Liveness(), [sighting(pixels) for pixels in TURN]
    live = [liveness.add(number / 30, *sightings[number // 6]) for number in range(30)]
    assert live[-1] and len(steps) <= 5


def test_a_drawn_nod_has_parallax():
    landmarks = found(FRONT).landmarks
    y, x = np.mgrid[: FRONT.shape[0], : FRONT.shape[1]].astype(np.float32)
    unit = np.linalg.norm(landmarks[1] - landmarks[0])
    aside, below = (x - landmarks[2, 0]) / unit, (y - landmarks[2, 1]) / unit
    relief = 0.35 * np.exp(-(aside**2 + below**2) / 0.1) - 0.4 * np.minimum(aside**2, 1.5)
    nodded = cv2.remap(FRONT, x, np.float32(y - 0.2 * unit * relief), cv2.INTER_CUBIC)
    moved = landmarks + np.outer([0, 0, 1, 0, 0], [0, 0.07 * unit])
    assert (
        depth.parallax(FaceView.of(FRONT, landmarks, None), FaceView.of(nodded, moved, None)).scores.min() > 3
    )


@pytest.mark.parametrize("bend", [{"curvature": 0.3}, {"curvature": 0.6}, {"crease": 0.4}])
@pytest.mark.slow
def test_a_bent_print_is_not_live_however_long_it_is_swung(bend, steps):
    sheet, liveness = picture(FRONT), Liveness()
    sightings = [
        sighting(held(sheet, (yaw, 5, 0), sheets.profile(**bend)))
        for yaw in (-36, -18, 0, 18, 36, 18, 0, -18)
    ]
    assert not any(liveness.add(number / 5, *sightings[number % 8]) for number in range(48))
    assert len(steps) >= 10 and not liveness.is_on_screen


@pytest.mark.parametrize("ruling", [0, 45, 90])
@pytest.mark.parametrize("bend", [{"curvature": 0.6}, {"crease": 0.5}, {"wave": 0.4}])
def test_some_ruling_explains_any_bent_sheet_but_none_explains_a_head(bend, ruling):
    def least_degrees(*frames):
        return depth.parallax(
            *(FaceView.of(each, found(each).landmarks, None) for each in frames)
        ).degrees.min()

    swung = (held(picture(FRONT), (yaw, 5, 0), sheets.profile(**bend), ruling=ruling) for yaw in (0, 25))
    assert least_degrees(*swung) < 2 < 5 < least_degrees(FRONT, TURN[3])


def test_a_sheet_that_swings_is_given_a_wider_error_than_a_head_that_turns():
    def error(*frames):
        return depth.parallax(
            *(FaceView.of(each, found(each).landmarks, None) for each in frames)
        ).error.min()

    swung = (held(picture(FRONT), (yaw, 5, 0), sheets.profile(crease=0.4)) for yaw in (5, 36))
    assert error(*swung) > 1.5 * error(FRONT, TURN[3])


def test_cuts_between_two_photos_of_one_person_are_not_live(steps):
    assert not any(answers(TURN[1:3] * 5))
    assert min(step.scores.min() for step in steps) > 2


def test_a_photo_in_a_live_persons_place_is_not_live_until_they_are_back():
    liveness = Liveness()
    assert answers(TURN, liveness)[-1]
    photos = [cv2.resize(sources.read(face(person, 1)), None, fx=2, fy=2) for person in PEOPLE]
    assert not any(answers(photos, liveness, start=1))
    assert answers(TURN[-1:], liveness, start=3) == [True]


def test_a_still_face_costs_no_measurement(steps):
    liveness, still = Liveness(), sighting(FRONT)
    assert not any(liveness.add(number / 5, *still) for number in range(50))
    assert not steps


def test_a_turn_on_a_screen_is_not_live():
    liveness = Liveness()
    assert not any(
        answers([held(picture(each, 10), (5, 0, 3), unit=38) for each in THERE_AND_BACK], liveness)
    )
    assert liveness.is_on_screen


def framed(pixels, bottom):
    """A dark frame on the wall behind the person."""
    eyes = found(FRONT).landmarks[:2].mean(0).astype(int)
    corners = (eyes[0] - 125, 4), (eyes[0] + 125, bottom)
    is_frame = cv2.rectangle(np.zeros(pixels.shape[:2], np.uint8), *corners, 1, 8) > 0
    is_wall = (pixels.min(2) > 130) & (np.ptp(pixels, axis=2) < 20)
    return np.where((is_frame & is_wall)[..., None], np.uint8(50), pixels)


@pytest.mark.parametrize("bottom", [200, 285, 600], ids=["picture", "window", "door"])
@pytest.mark.slow
def test_a_person_before_a_frame_is_live(bottom):
    assert answers([framed(each, bottom) for each in TURN])[-1]


@pytest.mark.parametrize("is_camera_moving", [False, True])
def test_two_edges_are_a_screen_if_they_move_against_the_room(is_camera_moving):
    room = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (360, 700, 3), np.uint8), (0, 0), 3)
    room = cv2.convertScaleAbs(room, alpha=5, beta=-500)

    def view(shift):
        scene = np.roll(room, shift if is_camera_moving else 0, 1)
        scene[:, 150 + shift : 560 + shift] = 0
        scene[:, 160 + shift : 550 + shift] = cv2.copyMakeBorder(
            FRONT[:260], 100, 0, 0, 0, cv2.BORDER_REPLICATE
        )
        return SceneView.of(scene, found(FRONT).landmarks + np.array([160 + shift, 100]))

    assert is_on_screen(view(15), view(0)) is not is_camera_moving


@pytest.mark.parametrize("runs_on", [False, True], ids=["screen", "counter"])
def test_an_edge_that_leaves_the_view_on_one_side_is_judged_by_its_other_end(runs_on):
    scene, landmarks = np.full((400, 520, 3), 200, np.uint8), 0.9 * geometry.FRAME_LANDMARKS + [80, 120]
    scene[:, 14:20] = scene[:, 300:306] = 40
    scene[270:, : 520 if runs_on else 306] = 90
    view = SceneView.of(scene, landmarks)
    assert is_on_screen(view, view) is not runs_on


def test_black_bars_beside_an_upright_video_are_no_screen():
    assert answers(
        [cv2.copyMakeBorder(each[:, 70:-70], 0, 0, 140, 140, cv2.BORDER_CONSTANT) for each in TURN]
    )[-1]


@pytest.mark.parametrize("shade", [0, 128])
@pytest.mark.parametrize("hidden", [None, np.ones((64, 64))])
def test_frames_that_show_nothing_are_not_live(shade, hidden):
    liveness, blank = Liveness(), np.full_like(FRONT, shade)
    faces = [found(each) for each in TURN]
    faces += [replace(each, landmarks=each.landmarks + 1000) for each in faces]
    assert not any(liveness.add(number / 5, blank, each, hidden) for number, each in enumerate(faces))
