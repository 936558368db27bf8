import pickle

import numpy as np
import pytest
from methods import naive
from PIL import Image
from samples import PEOPLE, face
from scipy.optimize import linprog
from skimage.feature import local_binary_pattern
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from demiface.methods import DICW, DTW, NBNN, SRC, LocalDistanceDetector, MaskedLBPH, NearestNeighbour

NAMES = ["s6", "s10", "s5", "s11"]
RECOGNISERS = [
    DICW(),
    DICW(normalise=True),
    DTW(),
    DTW(difference=False),
    NBNN(),
    NBNN(difference=False),
    NBNN(normalise=True, position=0.2),
    SRC(),
    NearestNeighbour(),
    MaskedLBPH(),
]
EVERY_RECOGNISER = pytest.mark.parametrize("method", RECOGNISERS, ids=repr)


def crops(shots, size=(46, 56), names=NAMES):
    photos = [Image.open(face(name, shot)).convert("L").resize(size) for shot in shots for name in names]
    return np.array(photos), np.array(list(names) * len(shots))


@pytest.fixture(scope="module")
def gallery():
    return crops([1, 2, 3, 4])


@pytest.fixture(scope="module")
def probes():
    return crops([5, 6])


@pytest.mark.parametrize("method", [*RECOGNISERS, LocalDistanceDetector()], ids=repr)
def test_settings_follow_scikit_learn(method, probes):
    for check in ("no_attributes_set_in_init", "parameters_default_constructible", "get_params_invariance"):
        getattr(estimator_checks, f"check_{check}")(type(method).__name__, method)
    with pytest.raises(NotFittedError):
        clone(method).predict(probes[0])


@EVERY_RECOGNISER
def test_it_names_the_people_and_its_answers_agree(method, gallery, probes):
    fitted = clone(method).fit(*gallery)
    scores = fitted.decision_function(probes[0])
    assert scores.shape == (8, 4)
    assert fitted.score(*probes) >= 7 / 8
    people, distances = fitted.nearest(probes[0], 3)
    np.testing.assert_array_equal(people, fitted.classes_[np.argsort(-scores)[:, :3]])
    np.testing.assert_array_equal(distances, np.sort(-scores)[:, :3])
    copy = pickle.loads(pickle.dumps(fitted)).set_params(n_jobs=3)
    # SRC's float32 matrix products round differently in a batch of another size.
    close = 1e-4 if isinstance(method, SRC) else 1e-9
    np.testing.assert_allclose(copy.decision_function(probes[0]), scores, rtol=1e-6, atol=close)


@EVERY_RECOGNISER
def test_two_people_get_two_columns_and_a_black_probe_finite_scores(method, gallery):
    fitted = clone(method).fit(gallery[0][:2], [7, 3])
    scores = fitted.decision_function([gallery[0][0], np.zeros_like(gallery[0][0])])
    assert scores.shape == (2, 2)
    assert np.isfinite(scores).all()
    assert fitted.predict(gallery[0][:2]).tolist() == [7, 3]


@pytest.mark.slow
@EVERY_RECOGNISER
def test_it_works_in_a_pipeline_under_a_grid_search(method, gallery):
    pipeline = make_pipeline(FunctionTransformer(), method)
    grid = {"functiontransformer__func": [np.zeros_like, None]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*gallery)
    assert search.best_params_ == {"functiontransformer__func": None}


@pytest.mark.slow
@pytest.mark.parametrize("normalise", [False, True])
def test_sequence_methods_follow_their_definitions_from_the_pixels(normalise, gallery, probes):
    photos, names, probe = *gallery, probes[0][0]
    for difference in (True, False):
        ours, *theirs = (naive.patches(crop, (6, 5), difference, normalise) for crop in (probe, *photos))
        people = [np.array(theirs)[names == name] for name in sorted(NAMES)]
        window, settings = len(ours) // 10, {"patch": (6, 5), "normalise": normalise}
        weight = 0.2 if normalise else 500
        expected = {
            DTW(difference=difference, **settings): [
                min(naive.dicw(ours, photo[None], window) for photo in person) for person in people
            ],
            NBNN(difference=difference, **settings): [naive.nbnn(ours, person) for person in people],
            NBNN(difference=difference, position=weight, **settings): [
                naive.nbnn(ours, person, 46 // 5, weight) for person in people
            ],
        }
        if difference:
            expected[DICW(**settings)] = [naive.dicw(ours, person, window) for person in people]
        # Normalised values are rounded to one part in 16,000.
        close = 1e-4 if normalise else 2e-6
        for method, distances in expected.items():
            np.testing.assert_allclose(
                -method.fit(*gallery).decision_function([probe])[0], distances, rtol=close
            )


def test_dicw_knows_a_person_whole_from_two_half_covered_photos(gallery):
    probe = gallery[0][0]
    upper, lower = probe.copy(), probe.copy()
    upper[30:], lower[:20] = 0, 0
    enrolled = [gallery[0][1], upper, lower], ["other", "ada", "ada"]
    dicw = DICW().fit(*enrolled)
    assert dicw.decision_function([probe])[0, 0] == 0 > DTW().fit(*enrolled).decision_function([probe])[0, 0]
    path = dicw.warping_path(probe, "ada")
    assert (path.k[0], path.k[-1], path.costs.sum()) == (1, 2, 0)
    with pytest.raises(ValueError, match="'grace' is not among"):
        dicw.warping_path(probe, "grace")


@pytest.mark.parametrize("normalise", [False, True])
def test_dicw_finds_the_same_best_five_in_a_gallery_large_enough_to_bound(normalise, gallery, probes):
    rng = np.random.default_rng(0)
    many = [np.roll(gallery[0][number % 16], rng.integers(-5, 6, 2), (0, 1)) for number in range(700)]
    dicw = DICW(normalise=normalise).fit(many, np.arange(700) % 600)
    exact = -dicw.decision_function(probes[0])
    people, distances = dicw.nearest(probes[0])
    np.testing.assert_array_equal(people, np.argsort(exact, kind="stable")[:, :5])
    np.testing.assert_array_equal(distances, np.sort(exact)[:, :5])


def test_nearest_neighbour_is_the_euclidean_distance_to_the_nearest_photo(gallery, probes):
    each = np.linalg.norm(gallery[0].astype(float) - probes[0][0], axis=(1, 2))
    expected = [-each[gallery[1] == name].min() for name in sorted(NAMES)]
    np.testing.assert_allclose(NearestNeighbour().fit(*gallery).decision_function(probes[0])[0], expected)


@pytest.mark.parametrize("number", range(3))
def test_src_solves_the_linear_programme(number):
    (photos, names), probe = crops([1, 2, 3], (20, 24)), crops([5], (20, 24))[0][number]
    probe[4:14, 3:13] = 0
    atoms = photos.reshape(12, -1).T / np.linalg.norm(photos.astype(float), axis=(1, 2))
    target = probe.ravel() / np.linalg.norm(probe.astype(float))
    both = np.hstack([atoms, np.eye(len(target))])
    best = linprog(np.ones(2 * both.shape[1]), A_eq=np.hstack([both, -both]), b_eq=target)
    src = SRC().fit(photos, names)
    (code,) = src.coefficients([probe])
    assert abs(code).sum() + abs(target - atoms @ code).sum() == pytest.approx(best.fun, rel=3e-3)
    exact = (best.x[: both.shape[1]] - best.x[both.shape[1] :])[:12]
    residuals = [np.linalg.norm(atoms @ np.where(names == name, 0, exact)) for name in sorted(NAMES)]
    np.testing.assert_allclose(-src.set_params(tol=1e-4).decision_function([probe])[0], residuals, atol=0.02)


def test_src_says_when_it_stops_short(gallery, probes):
    with pytest.warns(ConvergenceWarning, match="for 8 probes"):
        SRC(max_iter=3).fit(*gallery).predict(probes[0])


def test_the_detector_follows_equations_one_to_five():
    (clean, _), (validation, _), (tested, _) = crops([1]), crops([2]), crops([3])
    tested[:, 28:] = 0

    def descriptor(crop):
        labels = local_binary_pattern(naive.equalised(crop).astype(np.uint8), 8, 2, "nri_uniform")
        return naive.block_histograms(labels, (4, 3), 59)

    bank = [descriptor(crop) for crop in clean]
    distances, unseen = (
        np.array([naive.local_minimum_distance(bank, descriptor(crop)) for crop in some])
        for some in (tested, validation)
    )
    detector = LocalDistanceDetector(radius=2, grid=(4, 3), size=None).fit(clean, validation=validation)
    np.testing.assert_array_equal(detector.threshold_, unseen.max(axis=0))
    np.testing.assert_array_equal(detector.predict(tested), distances > unseen.max(axis=0))
    assert not detector.predict(validation).any()
    detector.set_params(per_block=False).fit(clean, validation=validation)
    np.testing.assert_array_equal(detector.transform(tested), distances)
    assert detector.threshold_ == unseen.max()
    assert not detector.predict(validation).any()
    np.testing.assert_array_equal(detector.predict(tested), distances > unseen.max())
    assert detector.score(tested, np.tile(np.arange(12) >= 6, (4, 1))) > 0.9
    lenient = detector.set_params(false_alarms=0.25).fit(clean, validation=validation)
    assert lenient.threshold_ == np.sort(unseen, axis=None)[35]


def test_without_validation_the_threshold_comes_from_leaving_each_person_out(gallery):
    photos, names = gallery
    others = [
        LocalDistanceDetector().fit(photos[names != name], validation=photos[names == name]) for name in NAMES
    ]
    highest = np.max([other.threshold_ for other in others], axis=0)
    np.testing.assert_array_equal(LocalDistanceDetector().fit(*gallery).threshold_, highest)


def test_the_default_detector_finds_dark_glasses_that_one_threshold_misses():
    clean, validation, tested = (crops(shots, (160, 160), PEOPLE)[0] for shots in ([1, 2], [3, 4], [5]))
    tested[:, 54:80, 40:120] = tested[:, 54:80, 40:120] // 16 * 2
    validation[0, :32, :44] = 255  # A bare wall in one photo's corner.
    covered = np.isin(np.arange(24), [9, 10])
    each, one = (
        LocalDistanceDetector(per_block=flag).fit(clean, validation=validation).predict(tested)
        for flag in (True, False)
    )
    assert each[:, covered].mean() > 0.9 > one[:, covered].mean()
    assert each[:, ~covered].mean() < 0.2


def test_masked_lbph_does_not_take_a_new_sitting_for_a_cover(probes):
    photos, names = crops([1, 1])
    assert MaskedLBPH().fit(photos, names).score(*probes) >= 6 / 8


def test_masked_lbph_ignores_a_cover_that_plain_lbph_matches_on():
    (clean, _), (photos, names) = crops([1, 2, 3], (160, 160)), crops([4], (160, 160))
    probe = photos[0].copy()
    probe[60:], photos[1, 60:] = 0, 0
    detector = FrozenEstimator(LocalDistanceDetector().fit(clean))
    assert clone(MaskedLBPH(detector)).fit(photos, names).predict([probe]) == names[0]
    assert MaskedLBPH(LocalDistanceDetector(threshold=np.inf)).fit(photos, names).predict([probe]) == names[1]


@pytest.mark.parametrize(
    ("method", "photos", "cause"),
    [
        (DICW(), np.zeros((2, 20, 20, 3), np.uint8), "Crops are grey"),
        (DICW(), np.full((2, 20, 20), 0.5), "whole numbers from 0 to 255"),
        (DICW(), np.full((2, 20, 20), np.nan), "whole numbers from 0 to 255"),
        (DICW(), [np.zeros((20, 20)), np.zeros((20, 21))], "differ in size"),
        (DICW(), np.zeros((3, 20, 20)), "one name each"),
        (DICW(patch=5), np.zeros((2, 20, 20)), "patch is two whole numbers"),
        (DICW(patch=(30, 5)), np.zeros((2, 20, 20)), "does not fit"),
        (DICW(patch=(20, 20)), np.zeros((2, 20, 20)), "no difference"),
        (DICW(patch=(91, 91)), np.zeros((2, 200, 200)), "more than 8192 pixels"),
        (NBNN(position=-1), np.zeros((2, 20, 20)), "position is a number from 0"),
        (DTW(window=19), np.zeros((2, 20, 20)), "window is a number from 0 to 1"),
        (LocalDistanceDetector(grid=(200, 8)), np.zeros((2, 20, 20)), "does not fit"),
    ],
)
def test_bad_input_is_refused_with_the_cause(method, photos, cause):
    with pytest.raises(ValueError, match=cause):
        method.fit(photos, ["a", "b"])


def test_probes_of_another_size_are_refused(gallery):
    with pytest.raises(ValueError, match=r"fitted ones were \(56, 46\)"):
        DICW().fit(*gallery).predict(np.zeros((1, 46, 56), np.uint8))
