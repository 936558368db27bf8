from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dtaidistance import dtw_ndim
from methods import naive
from skimage.feature import local_binary_pattern

from demiface.methods import _lbp, _patches, _warping
from demiface.methods._bounded_search import BoundedSearch, nearest_of
from demiface.methods._chi_squared import masked_chi_squared
from demiface.methods._kernels import Packing
from demiface.methods._layout import REAL_SCALE
from demiface.methods._local_distance import local_minimum_distance
from demiface.methods._nearest_patches import PatchBag
from demiface.methods._warping import WarpingGallery

# The odd seeds take patches of other sizes, each of which needs its own kernels to be compiled.
SEEDS = pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed % 2 or seed > 10)) for seed in range(24)]
)


def random_case(seed):
    """Bytes, int16 or real values, any length and window, and people with one photo to forty."""
    rng = np.random.default_rng(seed)
    length, depth = rng.integers(1, 27), (25, 1, 25, 6)[seed % 4]
    counts = rng.choice([1, 1, 1, 2, 3, 5, 9, 40], rng.integers(1, 22))
    owners = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    values = rng.integers(-128, 128, (len(owners) + 1, length, depth))
    # These real values are whole steps of the kernel's scale, so that its rounding is tested apart.
    real = values * 24 / REAL_SCALE
    values = (values.astype(np.int8), (values * 2 + 1).astype(np.int16), real)[seed % 3]
    return values[0], values[1:], owners, int(rng.choice([0, 1, 2, 5, 7, 30]))


@SEEDS
def test_warping_equals_the_three_dimensional_table(seed):
    probe, sequences, owners, window = random_case(seed)
    expected = [naive.dicw(probe, sequences[owners == person], window) for person in range(owners.max() + 1)]
    np.testing.assert_allclose(_warping.distances(probe, sequences, owners, window), expected, rtol=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [3, 5])
def test_the_layout_for_avx512_is_right_on_any_processor(rows, monkeypatch):
    monkeypatch.setattr("demiface.methods._layout._packing_of", lambda depth, _: Packing(depth, 2, rows, 32))
    for seed in (4, 10, 16):
        test_warping_equals_the_three_dimensional_table(seed)


@SEEDS
def test_warping_one_photo_agrees_with_dtaidistance(seed):
    probe, sequences, _, window = random_case(seed)
    expected = [
        dtw_ndim.distance_fast(probe.astype(float), photo, window=window + 1, inner_dist="euclidean")
        for photo in sequences.astype(float)
    ]
    np.testing.assert_allclose(WarpingGallery(sequences).distances(probe, window), expected, rtol=2e-6)


@SEEDS
def test_the_path_obeys_the_constraints_and_its_costs_add_up_to_the_distance(seed):
    probe, sequences, owners, window = random_case(seed)
    photos = sequences[owners == 0]
    m, n, k, costs = _warping.warping_path(probe, photos, window)
    assert (m[0], n[0], m[-1], n[-1]) == (0, 0, len(probe) - 1, len(probe) - 1)
    assert set(zip(np.diff(m), np.diff(n), strict=True)) <= {(0, 1), (1, 0), (1, 1)}
    assert abs(m - n).max() <= window
    np.testing.assert_allclose(
        costs, np.linalg.norm(probe[m] - photos[k, n].astype(float), axis=1), rtol=2e-6
    )
    assert costs.sum() == pytest.approx(naive.dicw(probe, photos, window), rel=2e-6)


@SEEDS
def test_nearest_patches_equal_their_twin(seed):
    probe, sequences, owners, _ = random_case(seed)
    expected = [naive.nbnn(probe, sequences[owners == person]) for person in range(owners.max() + 1)]
    np.testing.assert_allclose(PatchBag(sequences, owners).distances(probe), expected, rtol=2e-6)


@SEEDS
def test_the_bounded_search_gives_the_exact_answer(seed):
    rng = np.random.default_rng(seed)
    # With few strong directions the bound is tight and prunes; with many it is loose and gives up.
    strengths = 60 * rng.choice([0.5, 0.8, 1]) ** np.arange(rng.choice([3, 25]))
    values = rng.normal(size=(601, 20, len(strengths))) * strengths
    values = values / 4000 if seed % 2 else values.astype(np.int16)
    probe, sequences, owners = values[0] * rng.choice([1, 3]).item(), values[1:], rng.integers(400, size=600)
    sequences[1:3] = sequences[0] if seed % 3 else probe
    everyone = WarpingGallery(sequences, owners)
    search, exact = BoundedSearch(everyone, owners, 8), everyone.distances(probe, 3)
    assert (search.bounds(everyone.integers(probe), 3) <= exact).all()
    for count in (1, 5, 40, 1000):
        order = np.argsort(exact, kind="stable")[: min(count, len(set(owners)))]
        for people, distances in (search.nearest(probe, 3, count), nearest_of(exact, count)):
            assert people.tolist() == order.tolist()
            assert distances.tolist() == exact[order].tolist()


@SEEDS
def test_a_short_patch_is_extended_in_a_direction_of_its_own(seed):
    rng = np.random.default_rng(seed)
    owners = np.r_[0, rng.integers(6, size=rng.integers(5, 30))]
    patches = _patches.normalised(rng.integers(-99, 99, (len(owners) + 1, 20, 26)))
    # The last value of each stored patch is not part of it, so the kernel reads a view with gaps.
    faded = np.rint(patches * rng.choice([0, 60, 130], (*patches.shape[:2], 1))).astype(np.int8)[..., :25]
    real = faded / 127
    rest = np.sqrt(np.maximum(0, 1 - (real**2).sum(-1, keepdims=True)))
    probe, photos = np.c_[real, rest, 0 * rest][0], np.c_[real, 0 * rest, rest][1:]
    found = _warping.distances(faded[0], faded[1:], owners, 3, unit=127)
    for person in set(owners):
        assert found[person] == pytest.approx(naive.dicw(probe, photos[owners == person], 3), rel=2e-6)
    path = _warping.warping_path(faded[0], faded[1:][owners == 0], 3, unit=127)
    assert path.costs.sum() == pytest.approx(found[0], rel=2e-6)


def test_a_hidden_patch_is_unrelated_even_to_another_hidden_one():
    hidden = np.zeros((1, 10, 25), np.int8)
    assert _warping.distances(hidden[0], hidden, None, 2, unit=127) == pytest.approx([10 * 2**0.5])


@pytest.mark.parametrize(("largest", "dtype"), [(127, np.int8), (255, np.int16), (4634, np.int16)])
def test_the_longest_patches_do_not_overflow(largest, dtype):
    sequences = np.full((1, 4, 25), largest, dtype)
    assert _warping.distances(-sequences[0], sequences, None, 1) == pytest.approx([4 * 5 * 2 * largest])


@pytest.mark.parametrize(("depth", "value"), [(25, 4635), (1, 2**14), (1, 2**16), (25, 0.3), (1, np.nan)])
def test_patches_that_could_overflow_are_refused(depth, value):
    with pytest.raises(ValueError, match="too long"):
        WarpingGallery(np.full((1, 4, depth), value))


def test_rounding_real_patches_moves_a_distance_by_parts_in_a_million():
    patches = _patches.normalised(np.random.default_rng(0).integers(-99, 99, (9, 191, 25)))
    found = WarpingGallery(patches).distances(patches, 19)
    expected = dtw_ndim.distance_matrix_fast(patches.astype(float), window=20, inner_dist="euclidean")
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_number_that_owns_no_photo_is_infinitely_far():
    sequences = np.ones((2, 3, 6), np.int16)
    assert _warping.distances(sequences[0], sequences, [0, 2], 1).tolist() == [0, np.inf, 0]
    assert _warping.distances(sequences[0], sequences[:0], None, 1).shape == (0,)


@pytest.mark.parametrize("probe", [np.full((3, 6), 0.1), np.full((3, 6), 10**6), np.ones((4, 6), int)])
def test_a_probe_that_does_not_suit_the_gallery_is_refused(probe):
    with pytest.raises(ValueError, match="probe"):
        WarpingGallery(np.ones((2, 3, 6), np.int16)).distances(probe, 1)


def test_threads_and_batches_give_the_same_distances():
    sequences = np.random.default_rng(0).integers(-255, 256, (40, 191, 25), dtype=np.int16)
    gallery = WarpingGallery(sequences)
    with ThreadPoolExecutor(8) as pool:
        each = list(pool.map(lambda probe: gallery.distances(probe, 19), sequences))
    np.testing.assert_array_equal(each, gallery.distances(sequences, 19))


def random_crop(seed):
    """Few grey levels give many ties, which is where two implementations of LBP could differ."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(256, size=rng.choice([2, 5, 256]), dtype=np.uint8)
    crop = rng.choice(levels, rng.integers(12, 50, 2))
    crop[:6] = levels[0]
    return rng, crop


@SEEDS
def test_lbp_agrees_with_scikit_image(seed):
    rng, crop = random_crop(seed)
    points, radius = [(8, 1), (8, 2), (4, 1), (16, 2.5), (24, 3), (7, 1.5)][seed % 6]
    grid = tuple(rng.integers(1, 9, 2))
    labels = local_binary_pattern(crop, points, radius, "nri_uniform")
    np.testing.assert_array_equal(_lbp.lbp_labels(crop, points, radius), labels)
    expected = naive.block_histograms(labels, grid, points * (points - 1) + 3)
    np.testing.assert_array_equal(_lbp.lbp_histograms(crop, points, radius, grid), expected)


@SEEDS
def test_patches_and_equalisation_equal_their_twins(seed):
    rng, crop = random_crop(seed)
    patch, normalise = tuple(rng.integers(1, 7, 2)), bool(seed % 2)
    for cut, difference in ((_patches.plain_patches, False), (_patches.difference_patches, True)):
        expected = naive.patches(crop, patch, difference, normalise)
        np.testing.assert_allclose(cut(crop, patch, normalise), expected, atol=1e-5)
    np.testing.assert_array_equal(_lbp.equalised(crop), naive.equalised(crop))


@SEEDS
def test_histogram_distances_equal_their_twins(seed):
    rng = np.random.default_rng(seed)
    faces = rng.poisson(2, (rng.integers(3, 9), rng.integers(1, 6), 59)).astype(np.float32)
    expected = [naive.local_minimum_distance(faces[2:], probe) for probe in faces[:2]]
    np.testing.assert_array_equal(local_minimum_distance(faces[2:].swapaxes(0, 1), faces[:2]), expected)
    np.testing.assert_array_equal(local_minimum_distance(faces[2:].swapaxes(0, 1), faces[0]), expected[0])

    faces /= faces.sum(axis=-1, keepdims=True)
    covered = rng.random(faces.shape[:2]) < 0.4
    expected = [
        naive.masked_chi_squared(faces[0], covered[0], *other) for other in zip(faces, covered, strict=True)
    ]
    np.testing.assert_allclose(masked_chi_squared(faces[0], covered[0], faces, covered), expected, rtol=1e-5)
