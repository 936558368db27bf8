"""Finding faces, in both recipes: under cover, at any turn and size, and nothing that is no face."""

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from drawn_faces import EVERYONE, crop_of, drawn
from PIL import Image
from samples import encoded, face, scene

import demiface
from demiface import detection, geometry, pipeline
from demiface.detection import boxes
from demiface.detection.scanning import Pyramid, Scan
from demiface.models import assets, weights
from demiface.synthetic import flaws


def error_of(landmarks, truth):
    """In eye distances."""
    return np.linalg.norm(landmarks - truth, axis=1).mean() / np.linalg.norm(truth[0] - truth[1])


def holds(box, x, y):
    return box[0] < x < box[2] and box[1] < y < box[3]


@pytest.mark.parametrize("kind", ["sunglasses", "mask", "scarf"])
def test_landmarks_hold_under_cover(recipe, kind):
    photos = [drawn(person, 2, kind, seed) for seed, person in enumerate(EVERYONE)]
    assert (
        np.mean([error_of(recipe.detector(pixels)[0].landmarks, bare) for pixels, bare, _ in photos]) < 0.08
    )


def test_a_portrait_is_found_when_a_black_mask_merges_with_the_backdrop(recipe):
    assert all(recipe.detector(drawn(person, 1, "mask", 0)[0]) for person in EVERYONE)


@pytest.mark.parametrize("kind", [None, "sunglasses", "mask"])
@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.slow
def test_a_turned_face_is_found_and_set_upright(recipe, turns, kind):
    for seed, person in enumerate(EVERYONE[:4]):
        pixels = drawn(person, 2, kind, seed)[0]
        turned, back = geometry.turned_upright(pixels, turns)
        assert np.array_equal(turned, np.rot90(pixels, turns))
        (found,), (upright,) = recipe.detector(turned), recipe.detector(pixels)
        assert error_of(boxes.moved(found, back).landmarks, upright.landmarks) < 0.01
        assert boxes.moved(found, back).box == upright.box


@pytest.mark.parametrize("turns", [1, 2])
def test_everyone_in_a_turned_group_is_found(recipe, turns):
    group = scene((700, 240), *((face(who, 2), 10 + 170 * n, 30, 1.5) for n, who in enumerate(EVERYONE[:4])))
    assert len(recipe.detector(np.rot90(np.asarray(group), turns).copy())) == 4


@pytest.mark.slow
def test_a_sideways_photo_is_named_and_is_clear(both, staff):
    (found,) = both(staff, np.rot90(drawn("s22")[0]).copy())
    assert (found["person"], found["occlusion"]["covered"]) == ("s22", False)


@pytest.mark.slow
def test_no_turn_finds_a_face_in_noise_or_on_a_wall(recipe):
    rng = np.random.default_rng(0)
    for grain in (3, 6, 12, 40, 200):
        blotches = rng.integers(0, 256, (grain, grain, 3), np.uint8)
        assert recipe.detector(cv2.resize(blotches, (200, 200), interpolation=cv2.INTER_CUBIC)) == []
    assert all(recipe.detector(np.full((120, 100, 3), grey, np.uint8)) == [] for grey in (0, 128, 255))


def test_distortion_tells_a_lens_from_a_cover(models):
    def distortion(pixels):
        return detection.align([crop_of(pipeline.load("deep"), pixels)])[0].distortion

    natural = [
        distortion(drawn(who, 2, kind)[0]) for who in EVERYONE for kind in (None, "sunglasses", "mask")
    ]
    wide = [distortion(cv2.resize(drawn(who)[0], None, fx=1.6, fy=1)) for who in EVERYONE]
    bulging = [distortion(flaws.barrel(drawn(who)[0], np.random.default_rng(4))) for who in EVERYONE]
    assert np.percentile(natural, 90) < 0.5 < min(np.median(wide), np.median(bulging))


@pytest.mark.parametrize(("size", "scale"), [((1920, 1080), 1.3), ((4000, 3000), 2.4)])
@pytest.mark.slow
def test_the_central_face_is_chosen_though_a_glance_sees_only_a_large_one(recipe_name, size, scale):
    x, y = size[0] // 2, size[1] // 2
    small, large = (
        (face("s22", 2), x - int(46 * scale), y - int(60 * scale), scale),
        (face("s11", 2), 50, 90, 6),
    )
    photo = encoded(scene(size, small, large), "JPEG", quality=90)
    (central,), (largest,) = (
        demiface.check(photo, recipe=recipe_name, face=f) for f in ("central", "largest")
    )
    assert holds(central.box, x, y)
    assert holds(largest.box, 50 + 46 * 6, 90 + 60 * 6)


@pytest.mark.slow
def test_a_chosen_face_too_small_for_the_first_decoding_is_found_in_the_full_photo(models):
    photo = encoded(scene((4000, 3000), (face("s22", 2), 3000, 500, 40 / 76)), "JPEG", quality=95)
    (result,) = demiface.check(photo, face="largest")
    assert holds(result.box, 3024, 532)


def card(person, other, share, opacity):
    """A portrait, and a second one of this width and opacity."""
    paper = Image.new("RGB", (640, 400), (90, 90, 90))
    second = Image.blend(paper, scene(paper.size, (face(other, 2), 400, 120, 2.5 * share)), opacity)
    return np.hstack(
        [np.asarray(scene((320, 400), (face(person, 2), 30, 60, 2.5))), np.asarray(second)[:, 320:]]
    )


@pytest.mark.parametrize("share", [0.4, 0.65])
@pytest.mark.slow
def test_an_id_cards_faint_second_portrait_is_passed_over(recipe, share):
    for person in EVERYONE:
        (found,) = recipe.detector(card(person, person, share, 0.45))
        assert found.box[2] < 320


@pytest.mark.slow
def test_a_faint_bystander_is_still_a_face(recipe):
    for person, other in zip(EVERYONE, np.roll(EVERYONE, 1), strict=True):
        assert len(recipe.detector(card(person, other, 0.65, 0.45))) == 2


def test_a_face_is_followed_from_frame_to_frame_until_it_leaves(recipe):
    before, after = (np.asarray(scene((640, 360), (face("s22", 2), x, 60, 2))) for x in (200, 212))
    (found,) = recipe.detector.in_frame(before, 100)
    followed = recipe.detector.follow(after, found)
    assert error_of(followed.landmarks, found.landmarks + np.array([12, 0])) < 0.04
    np.testing.assert_allclose(np.subtract(followed.box, found.box), [12, 0, 12, 0], atol=4)
    assert recipe.detector.in_frame(after, 100, known=[followed]) == []
    assert recipe.detector.follow(np.full_like(after, 90), followed) is None


@pytest.mark.parametrize("shape", [(1, 1_000_000), (12, 1_000_000), (65_535, 40), (3000, 4000)])
def test_no_shape_of_photo_makes_a_scan_larger_than_the_limit(recipe, shape):
    pixels, reach = np.zeros((*shape, 3), np.uint8), recipe.detector.detector.reach
    scans = [scan for scans in Pyramid(pixels, reach).attempts(glanced=False) for scan in scans]
    assert max(scan.pixels.size / 3 for scan in scans) <= reach.most_pixels


@pytest.mark.parametrize(
    "allocate", [lambda: np.empty(2**60, np.uint8), lambda: cv2.resize(np.eye(2), (2**28,) * 2)]
)
def test_running_out_of_memory_is_that_photos_error(run, monkeypatch, tmp_path, allocate):
    (tmp_path / "a.png").write_bytes(encoded(np.zeros((20, 900, 3), np.uint8)))
    shutil.copy(face("s22", 1), tmp_path / "b.png")
    detector = pipeline.load("deep").detector.detector
    scan = detector.scan
    monkeypatch.setattr(detector, "scan", lambda each: allocate() if 900 in each.photo_size else scan(each))
    first, second = run("check", tmp_path, "--json").lines
    assert (first["error"]["code"], len(second["faces"])) == ("too_large", 1)


def test_yunet_finds_what_opencvs_own_runtime_finds(models):
    if int(cv2.__version__.split(".")[0]) < 5:
        pytest.skip("OpenCV 4 cannot load the published file")
    pixels = np.asarray(scene((448, 256), (face("s22", 2), 20, 20, 2), (face("s11", 2), 300, 90, 0.7)))
    peer = cv2.FaceDetectorYN.create(str(models / weights.YUNET.name), "", (448, 256), 0.3)
    rows = peer.detect(pixels[..., ::-1].copy())[1]
    faces = pipeline.load("deep").detector.detector.scan(Scan.of(pixels))
    np.testing.assert_allclose([each.landmarks.ravel() for each in faces], rows[:, 4:14], atol=0.1)
    np.testing.assert_allclose([each.confidence for each in faces], rows[:, 14], atol=1e-3)


@pytest.mark.slow
def test_without_dlib_deep_runs_and_classic_says_why_it_cannot(models):
    program = (
        "import sys; sys.modules['dlib'] = None; import demiface\n"
        "print(len(demiface.check(sys.argv[1], recipe='deep')))\n"
        "try: demiface.check(sys.argv[1], recipe='classic')\n"
        "except demiface.ModelError as error: print(error)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, face("s22", 1)], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("1\nThe classic recipe needs dlib")
    assert "--recipe classic" not in done.stdout


def test_dlib_is_given_its_model_as_bytes_so_any_path_will_do(tmp_path, monkeypatch):
    import dlib

    folder = shutil.copytree(assets.SHIPPED, tmp_path / "José 山田")
    monkeypatch.setattr(dlib.shape_predictor, "__init__", lambda *_: pytest.fail("dlib opened a path"))
    assert (
        len(detection.hog_detector(folder)(np.asarray(scene((200, 200), (face("s22", 2), 30, 15, 1.5))))) == 1
    )
