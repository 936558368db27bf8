"""The quality gate, on the demo's faces: what it refuses, and what it must let pass."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from manual import blocks
from PIL import Image
from samples import PEOPLE, STRANGERS, covered, encoded, face, portrait

import demiface
from demiface import geometry, pipeline
from demiface.io import sources
from demiface.quality import limits, measure_quality, spectrum
from demiface.quality.region import SIDE
from demiface.types import QUALITY_ADVICE


def crop_of(photo):
    pixels = sources.read(photo)
    return geometry.cut(pixels, pipeline.load("deep").detector(pixels, "largest")[0])


@pytest.fixture(scope="module")
def crops(models):
    return [crop_of(portrait(person)) for person in (*PEOPLE, *STRANGERS)]


def qualities(crops, change):
    changed = [replace(crop, pixels=np.clip(change(crop.pixels), 0, 255).astype(np.uint8)) for crop in crops]
    return [each.quality for each in pipeline.analyse(changed)]


def smeared(length, degrees, steps=60):
    """Two steps make a double image."""
    kernel, turn = np.zeros((41, 41), np.float32), np.radians(degrees)
    along = np.linspace(-length / 2, length / 2, steps)
    np.add.at(kernel, tuple(np.round(20 + along * part(turn)).astype(int) for part in (np.sin, np.cos)), 1)
    return lambda pixels: cv2.filter2D(pixels, -1, kernel / steps)


def enlarged(side, way):
    def change(pixels):
        small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        return cv2.resize(small, pixels.shape[:2], interpolation=way)

    return change


def grain(strength):
    return np.random.default_rng(0).normal(0, strength, (224, 224, 1))


def compressed(pixels, quality):
    return sources.read(encoded(np.clip(pixels, 0, 255).astype(np.uint8), "JPEG", quality=quality))


POOR = {
    "out of focus": ("blurred", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 5)),
    "out of focus, with noise": ("blurred", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 5) + grain(4)),
    **{f"shaken at {turn}": ("blurred", smeared(16, turn)) for turn in (0, 35, 90, 120)},
    **{f"doubled at {turn}": ("blurred", smeared(12, turn, 2)) for turn in (0, 50, 90)},
    "enlarged": ("too_small", enlarged(21, cv2.INTER_CUBIC)),
    "in blocks": ("too_small", enlarged(26, cv2.INTER_NEAREST)),
    "nearly black": ("too_dark", lambda pixels: pixels * 0.06),
    "burnt out": ("too_bright", lambda pixels: pixels * 3.0),
    "hazy": ("low_contrast", lambda pixels: pixels * 0.08 + 140),
    "posterised": ("low_contrast", lambda pixels: pixels // 64 * 64 + 32),
    "grainy": ("noisy", lambda pixels: pixels + grain(60)),
    "scan lines": ("noisy", lambda pixels: pixels * (1 + 0.3 * np.sin(np.arange(224) * 0.9))[:, None, None]),
}
FAIR = {
    "as it is": lambda pixels: pixels,
    "dark skin": lambda pixels: pixels * [0.42, 0.28, 0.2],
    "dark skin in dim light": lambda pixels: pixels * [0.28, 0.19, 0.14] + grain(1.5),
    "pale skin": lambda pixels: 255 * (pixels / 255) ** 0.6,
    "a webcam": lambda pixels: compressed(cv2.GaussianBlur(pixels, (0, 0), 1.4) * 0.7 + grain(5), 45),
    "a little shake": smeared(4, 0),
    "lit from one side": lambda pixels: pixels * np.linspace(0.1, 1.3, 224)[:, None],
}


@pytest.mark.parametrize("name", POOR)
def test_a_poor_face_is_refused_for_its_cause(name, crops):
    problem, change = POOR[name]
    found = qualities(crops, change)
    assert sum(problem in quality.problems for quality in found) >= len(crops) - 1


@pytest.mark.parametrize("name", FAIR)
def test_a_fair_face_is_usable(name, crops):
    assert [quality.problems for quality in qualities(crops, FAIR[name])] == [()] * len(crops)


@pytest.mark.parametrize("kind", ["sunglasses", "mask", "scarf", "hand"])
def test_a_cover_on_a_tight_crop_is_not_poor_quality(kind, models):
    faces = pipeline.analyse([crop_of(covered(face(person, 2), kind)) for person in PEOPLE])
    assert [each.quality.problems for each in faces] == [()] * len(PEOPLE)


def test_a_sharp_cover_does_not_pass_for_a_sharp_face(crops):
    (analysis,) = pipeline.analyse(crops[:1])
    head, hidden = cv2.GaussianBlur(analysis.aligned.head, (0, 0), 4), analysis.map.hidden.copy()
    head[76:], hidden[38:] = analysis.aligned.head[76:], 1
    (quality,) = measure_quality(
        [replace(analysis.aligned, head=head)], [replace(analysis.map, hidden=hidden)]
    )
    assert "blurred" in quality.problems


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("seen", [0, 1])
def test_a_blank_or_unseen_face_has_finite_measures(level, seen, crops):
    (analysis,) = pipeline.analyse(crops[:1])
    aligned, inside = analysis.aligned, np.full_like(analysis.aligned.inside, seen)
    blank = replace(aligned, head=np.full_like(aligned.head, level), inside=inside)
    (quality,) = measure_quality([blank], [replace(analysis.map, hidden=1 - inside)])
    assert np.isfinite(list(quality.measures.values())).all()
    assert not quality.usable


def test_a_profile_and_a_distorted_face_are_refused(crops):
    (analysis,) = pipeline.analyse(crops[:1])
    landmarks = geometry.FRAME_LANDMARKS.copy()
    landmarks[2, 0] -= 40
    faces = [replace(analysis.aligned, landmarks=landmarks), replace(analysis.aligned, distortion=1.0)]
    profile, distorted = measure_quality(faces, [analysis.map] * 2)
    assert (profile.problems, distorted.problems) == (("turned_away",), ("distorted",))
    assert profile.measures["yaw"] < -limits.MOST_YAW


def test_the_resolution_of_an_enlarged_face_is_about_that_of_its_source(crops):
    eye_distance = geometry.FRAME_EYE_DISTANCE * geometry.scale_of(geometry.FRAME_TO_CROP)
    for side in (27, 36):
        found = [
            quality.measures["resolution"] for quality in qualities(crops, enlarged(side, cv2.INTER_CUBIC))
        ]
        assert np.median(found) == pytest.approx(eye_distance * side / 224, rel=0.15)


def test_exposure_changes_no_measure_of_detail(crops):
    (analysis,) = pipeline.analyse(crops[:1])
    faces = [replace(analysis.aligned, head=analysis.aligned.head // 2 * gain) for gain in (1, 2)]
    dim, bright = (quality.measures for quality in measure_quality(faces, [analysis.map] * 2))
    assert bright["brightness"] == 2 * dim["brightness"]
    for name in ("sharpness", "noise", "echo", "stripes", "contrast"):
        assert dim[name] == pytest.approx(bright[name], abs=0.01)


def test_a_striped_scarf_is_no_flaw_of_the_photo(crops):
    (analysis,) = pipeline.analyse(crops[:1])
    head, hidden = analysis.aligned.head.copy(), analysis.map.hidden.copy()
    head[68:], hidden[34:] = np.where(np.arange(128) % 6 < 3, 40, 220)[:, None], 1
    (quality,) = measure_quality(
        [replace(analysis.aligned, head=head)], [replace(analysis.map, hidden=hidden)]
    )
    assert quality.problems == ()


def test_the_spectrum_is_numpys():
    values = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
    assert np.allclose(spectrum.amplitudes(values), np.abs(np.fft.rfft2(values)), atol=1e-3)


def test_every_problem_has_advice():
    assert {problem for problem, _ in POOR.values()} | {"turned_away", "distorted"} == set(QUALITY_ADVICE)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda photo: Image.fromarray(cv2.GaussianBlur(np.asarray(photo), (0, 0), 7)),
        lambda photo: photo.point(lambda level: level // 12),
        lambda photo: photo.resize((39, 48), Image.LANCZOS),
    ],
    ids=["blurred", "nearly black", "48 pixels"],
)
@pytest.mark.slow
def test_a_poor_photo_fails_the_photo_gate(spoil, run, tmp_path):
    portrait("s22").save(tmp_path / "good.png")
    spoil(portrait("s22")).save(tmp_path / "poor.png")
    assert run("check", tmp_path / "good.png", "--require-clear").status == 0
    done = run("check", tmp_path / "poor.png", "--require-clear", "--json")
    assert done.status != 0
    assert done.lines[0]["faces"][0]["quality"]["usable"] is False
    assert demiface.verify(tmp_path / "good.png", tmp_path / "poor.png").outcome == "inconclusive"


def test_an_occlusion_is_true_only_if_the_face_is_covered(models):
    assert not demiface.check(face("s22", 2))[0].occlusion
    assert demiface.check(covered(face("s22", 2), "mask"))[0].occlusion


@pytest.mark.slow
def test_the_manuals_example_runs(sample, capsys):
    exec("\n".join(blocks("quality.md", "python")), {})
    assert capsys.readouterr().out.startswith("True ()")


@pytest.mark.parametrize("shade", [0.45, 0.55, 1.0])
@pytest.mark.slow
def test_a_burnt_out_face_does_not_pass_the_photo_gate(recipe_name, shade):
    """A darker face keeps more of its detail, enough for a search but not for an ID photo."""
    for person in PEOPLE[:4]:
        pixels = sources.read(face(person, 1)) * shade
        burnt = np.uint8(np.clip(3 * pixels + 70, 0, 255))
        assert not demiface.check(burnt, recipe=recipe_name, require_clear=True).passed
