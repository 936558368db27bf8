import cv2
import numpy as np
import pytest

from demiface import geometry
from demiface.detection.scanning import Scan, resized
from demiface.synthetic import covers
from demiface.types import CROP_SIDE, Face


def placed(scale, degrees, shift):
    angle = np.radians(degrees)
    return np.c_[scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]), shift]


def with_dots(points, size, radius):
    columns, rows = np.meshgrid(np.arange(size), np.arange(size))
    near = np.min([np.hypot(columns - x, rows - y) for x, y in points], axis=0)
    return np.dstack([np.uint8(255 * np.exp(-((near / radius) ** 2)))] * 3)


def centre_of_dot(image, near, reach):
    columns, rows = np.meshgrid(np.arange(image.shape[1]), np.arange(image.shape[0]))
    weights = image[..., 0] * (np.hypot(columns - near[0], rows - near[1]) < reach)
    return [np.average(columns, weights=weights), np.average(rows, weights=weights)]


@pytest.mark.parametrize("seed", range(5))
def test_similarity_is_the_least_squares_one(seed):
    source, target = np.random.default_rng(seed).normal(0, 30, (2, 5, 2))
    x, y = source.T
    design = np.r_[np.c_[x, -y, np.ones(5), np.zeros(5)], np.c_[y, x, np.zeros(5), np.ones(5)]]
    a, b, right, down = np.linalg.lstsq(design, target.T.ravel())[0]
    np.testing.assert_allclose(geometry.similarity(source, target), [[a, -b, right], [b, a, down]], atol=1e-9)


@pytest.mark.parametrize(("scale", "degrees"), [(0.8, 0), (1.5, 20), (5, -30)])
def test_a_crop_shows_each_landmark_in_its_place_at_any_size(scale, degrees):
    landmarks = geometry.transform_points(geometry.FRAME_LANDMARKS, placed(scale, degrees, [60 * scale] * 2))
    crop = geometry.cut(with_dots(landmarks, int(240 * scale), 3 * scale), Face((0, 0, 1, 1), landmarks, 1))
    usual = geometry.transform_points(geometry.FRAME_LANDMARKS, geometry.FRAME_TO_CROP)
    np.testing.assert_allclose([centre_of_dot(crop.pixels, point, 14) for point in usual], usual, atol=0.2)
    np.testing.assert_allclose(geometry.transform_points(crop.landmarks, crop.to_photo), landmarks, atol=1e-6)


def test_inverse_is_opencvs():
    for mapping in [*np.random.default_rng(0).normal(0, 3, (5, 2, 3)), np.zeros((2, 3))]:
        np.testing.assert_allclose(geometry.inverse(mapping), cv2.invertAffineTransform(mapping))


@pytest.mark.parametrize("shift", [(90, 60), (-30, -20), (250, 280), (900, 0)])
def test_a_cubic_region_is_a_plain_warp_of_the_whole_photo(shift):
    photo = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    photo, to_photo = cv2.GaussianBlur(photo, (0, 0), 1), placed(0.9, 20, shift)
    plain = geometry.warp(photo, to_photo, (100, 100), cv2.INTER_CUBIC)
    differences = np.abs(geometry.region(photo, to_photo, 100, cv2.INTER_CUBIC) - plain.astype(int))
    # OpenCV 4 rounds positions to 1/32 of a pixel, which shows at the photo's edge.
    assert differences.max() <= 5 and differences.mean() < 0.1


def test_the_overlap_of_boxes_is_their_intersection_over_their_union():
    others = [(0, 0, 10, 10), (5, 0, 15, 10), (10, 10, 20, 20), (30, 30, 40, 40), (0, 0, 0, 0)]
    assert [geometry.overlap((0, 0, 10, 10), other) for other in others] == [1, 1 / 3, 0, 0, 0]


def test_what_lies_outside_the_photo_is_black_and_known():
    crop = geometry.cut(np.full((90, 100, 3), 255, np.uint8), Face((0, 0, 1, 1), geometry.FRAME_LANDMARKS, 1))
    inside = geometry.in_photo(crop, np.eye(2, 3), (CROP_SIDE, CROP_SIDE))
    assert inside.sum() == pytest.approx(90 * 100 * 1.4**2, rel=0.02)
    assert (inside == (crop.pixels[..., 0] > 127)).mean() > 0.995


def test_a_turned_and_padded_scan_leads_back_to_the_photo():
    scan = Scan.of(resized(with_dots([(130, 250)], 400, 10), 0.4), (400, 400), margin=20).turned(30)
    found = centre_of_dot(scan.pixels, (100, 100), 200)
    np.testing.assert_allclose(
        geometry.transform_points(np.array(found), scan.to_photo), [130, 250], atol=0.3
    )


@pytest.mark.parametrize(
    ("kind", "hidden", "shown"),
    [("sunglasses", [0, 1], [3, 4]), ("mask", [3, 4], [0, 1]), ("beard", [], [0, 1, 2, 3, 4])],
)
def test_a_drawn_cover_hides_its_part_and_repeats_with_its_seed(kind, hidden, shown):
    photo, landmarks = np.full((200, 200, 3), 150, np.uint8), geometry.FRAME_LANDMARKS + 40
    columns, rows = landmarks.astype(int).T
    for seed in range(5):
        drawn, mask = covers.draw(kind, photo, landmarks, np.random.default_rng(seed))
        assert mask[rows, columns][hidden].all()
        assert not mask[rows, columns][shown].any()
        assert (drawn != photo).any()
        assert (drawn == covers.draw(kind, photo, landmarks, np.random.default_rng(seed))[0]).all()
