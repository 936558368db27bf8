"""What is covered and what is not, on real faces."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_faces import EVERYONE, crop_of, drawn

from demiface import geometry, pipeline
from demiface.detection import align
from demiface.occlusion import map_occlusion
from demiface.occlusion.parts import outlined
from demiface.synthetic import covers
from training import warps


def occlusion_of(crop):
    return outlined(pipeline.analyse([crop])[0])


def occlusions(recipe, kind):
    photos = (drawn(person, 2, kind, seed)[0] for seed, person in enumerate(EVERYONE))
    return [occlusion_of(geometry.cut(pixels, face)) for pixels in photos for face in recipe.detector(pixels)]


def test_bare_faces_with_beards_and_spectacles_are_clear(recipe):
    photos = [drawn(person, number)[0] for person in EVERYONE for number in (1, 4)]
    assert not any(occlusion_of(crop_of(recipe, pixels)).covered for pixels in photos)


@pytest.mark.parametrize(
    ("kind", "hidden", "shown"),
    [("sunglasses", "eyes", "mouth"), ("mask", "mouth", "eyes"), ("scarf", "mouth", "eyes")],
)
def test_a_cover_is_named_and_outlined(recipe, kind, hidden, shown):
    overlaps = []
    for seed, person in enumerate(EVERYONE, 1):
        pixels, landmarks, truth = drawn(person, 2, kind, seed)
        crop = crop_of(recipe, pixels)
        occlusion = occlusion_of(crop)
        assert (occlusion.covered, hidden in occlusion.parts, shown in occlusion.parts) == (True, True, False)
        reported = np.zeros(truth.shape, np.uint8)
        geometry.paint(reported, crop, occlusion.outline)
        rows, columns = np.indices(truth.shape)
        to_frame = geometry.inverse(geometry.frame_on(landmarks))
        in_frame = geometry.transform_points(np.dstack([columns, rows]), to_frame)
        on_face = np.linalg.norm((in_frame - [56, 70]) / [36, 43], axis=-1) < 1
        overlaps.append(((reported > 0) & truth)[on_face].sum() / ((reported > 0) | truth)[on_face].sum())
    assert np.mean(overlaps) > 0.8


@pytest.mark.parametrize(
    ("kind", "parts"),
    [("printed-mask", {"mouth"}), ("balaclava", {"nose"}), ("helmet", {"eyes", "nose", "mouth"})],
)
@pytest.mark.slow
def test_a_cover_that_looks_like_a_face_is_found_and_is_a_cover(recipe, kind, parts):
    found = occlusions(recipe, kind)
    # A hood with one slot, or a helmet, is sometimes no face at all, which passes no gate either.
    assert len(found) >= len(EVERYONE) - (0 if kind == "printed-mask" else 2)
    assert all(each.covered and parts <= set(each.parts) for each in found)


def test_a_matte_shell_with_a_face_drawn_on_it_hides_every_part(recipe):
    found = []
    for person in EVERYONE:
        crop = crop_of(recipe, drawn(person)[0])
        shading = cv2.GaussianBlur(crop.pixels[..., 1], (0, 0), 7)
        shell = np.uint8(shading[..., None] * np.array([0.4, 0.7, 0.5]))
        for eye in crop.landmarks[:2].tolist():
            cv2.ellipse(shell, (eye, (24, 8), 0), (15, 15, 15), -1)
        cv2.ellipse(shell, (crop.landmarks[3:].mean(0).tolist(), (40, 6), 0), (15, 15, 15), -1)
        found.append(occlusion_of(replace(crop, pixels=shell)))
    assert all(each.covered for each in found)
    assert sum({"eyes", "nose", "mouth"} <= set(each.parts) for each in found) >= len(EVERYONE) - 1


@pytest.mark.parametrize("kind", ["cap", "headscarf", "beard"])
@pytest.mark.slow
def test_what_leaves_the_features_in_view_is_no_cover(recipe, kind):
    found = occlusions(recipe, kind)
    assert [each.covered for each in found] == [False] * len(EVERYONE)
    assert kind != "cap" or any(each.parts == ("forehead",) for each in found)


def test_a_mouth_outside_the_photo_is_unseen_and_not_covered(recipe):
    pixels, landmarks, _ = drawn(EVERYONE[0], 1)
    occlusion = occlusion_of(geometry.cut(pixels[: int(landmarks[2, 1]) + 8], recipe.detector(pixels)[0]))
    assert (occlusion.unseen, occlusion.covered) == (("mouth",), False)


@pytest.mark.parametrize("below_the_mouth", [0.2, 0.35, 0.5])
@pytest.mark.slow
def test_a_tight_crop_of_a_bare_face_is_clear(recipe, below_the_mouth):
    for person in EVERYONE:
        pixels, landmarks, _ = drawn(person)
        apart = landmarks[1, 0] - landmarks[0, 0]
        left, top = (landmarks.min(0) - 0.45 * apart).astype(int)
        right, bottom = (landmarks.max(0) + np.array([0.45, below_the_mouth]) * apart).astype(int)
        assert not occlusion_of(crop_of(recipe, pixels[top:bottom, left:right].copy())).covered, person


def test_a_bare_face_turned_far_aside_is_clear(recipe):
    for seed, person in enumerate(EVERYONE):
        pixels, landmarks, _ = drawn(person)
        origins = warps.yaw(pixels.shape[:2], landmarks, np.random.default_rng(seed))[0].round().astype(int)
        assert not occlusion_of(crop_of(recipe, pixels[origins[..., 1], origins[..., 0]])).covered, person


def test_a_batch_gives_what_each_face_gives_alone(recipe):
    crops = [crop_of(recipe, drawn(EVERYONE[1], 2, kind)[0]) for kind in (None, "mask", "sunglasses")]
    faces = align(crops)
    for crop, face, together in zip(crops, faces, map_occlusion(faces), strict=True):
        (alone,) = align([crop])
        np.testing.assert_allclose(alone.to_crop, face.to_crop, atol=1e-3)
        np.testing.assert_allclose(map_occlusion([alone])[0].hidden, together.hidden, atol=0.02)
    assert (align([]), map_occlusion([])) == ([], [])


@pytest.mark.parametrize("kind", ["sunglasses", "mask"])
def test_a_cover_that_is_put_on_lies_where_its_mask_says(recipe, kind):
    covered, mask = covers.put_on(kind, 0, align([crop_of(recipe, drawn(EVERYONE[0])[0])])[0])
    found, truth = (each[10:55, 14:50] > 0.5 for each in (map_occlusion([covered])[0].hidden, mask))
    assert (found & truth).sum() / (found | truth).sum() > 0.7
