"""The steps of fitting that need no training, on the demo's people and on made-up numbers."""

import shutil

import numpy as np
import pytest
from demiface.decision import conditions
from demiface.decision.conditions import Condition
from demiface.decision.judge import Judge, normal_quantile, tail_of
from demiface.decision.strangers import Comparison
from samples import PEOPLE, face

from demiface.models import assets
from training import banks, embeddings, judging, samples
from training.workshop import DEMO_PEOPLE, Workshop


@pytest.fixture
def shop(models, tmp_path):
    def shop(work, seed=0):
        for person in PEOPLE[:5]:
            (tmp_path / "people" / person).mkdir(parents=True, exist_ok=True)
            shutil.copy(face(person, 1), tmp_path / "people" / person)
        (tmp_path / work).mkdir()
        return Workshop(tmp_path / "people", tmp_path / "people", models, tmp_path / work, tmp_path, seed)

    return shop


def test_nobody_is_both_trained_on_and_held_out_and_the_demos_people_are_neither(shop):
    workshop = shop("work")
    training, held_out = (
        {source.person for source in some} for some in (workshop.training, workshop.held_out)
    )
    assert (len(training), len(held_out), training & held_out) == (4, 1, set())
    assert workshop.one_camera == []
    assert {
        folder.name for folder in face(PEOPLE[0], 1).parents[1].iterdir() if folder.is_dir()
    } == DEMO_PEOPLE


def test_a_seed_gives_the_same_samples_with_any_number_of_workers(shop, monkeypatch):
    drawn = []
    for work, workers, seed in (("a", "1", 0), ("b", "2", 0), ("c", "1", 1)):
        monkeypatch.setenv("OMP_NUM_THREADS", workers)
        samples.draw(workshop := shop(work, seed))
        drawn.append(samples.Samples(workshop).pixels)
    assert (drawn[0] == drawn[1]).all()
    assert (drawn[0] != drawn[2]).any()


def test_no_prototype_is_one_persons_face():
    column = np.random.default_rng(0).normal(size=(2000, 4))
    column[:15] += 100
    people = np.r_[np.zeros(15, int), np.arange(1, 1986)]
    assert np.abs(banks.prototypes_of(column, people, seed=0)).max() < 10


def test_whitening_ignores_hidden_cells_and_damps_what_all_cells_share(monkeypatch):
    monkeypatch.setattr(embeddings, "COMMON_DIRECTIONS", 3)
    rng = np.random.default_rng(0)
    lamp = rng.normal(size=(16, 6))
    cells = rng.normal(size=(600, 16, 6)) + 3 * rng.normal(size=(600, 1, 1)) * lamp
    whitening = embeddings._whitening(cells, np.ones((600, 16)), 6, seed=0)
    one, other = (whitening(rng.normal(size=(16, 6)) + 3 * lamp, np.ones(16)).ravel() for _ in range(2))
    assert abs(one @ other) / np.linalg.norm(one) / np.linalg.norm(other) < 0.25
    visible = np.float32(np.arange(16) > 3)
    np.testing.assert_array_equal(
        whitening(cells[0], visible), whitening(cells[0] + 9 * (visible == 0)[:, None], visible)
    )


def test_the_model_of_strangers_learns_what_shared_sunglasses_and_a_camera_add():
    rng, size = np.random.default_rng(0), 150
    gatherings, compared = [], []
    for is_studio in (False, False, True):
        seen = np.eye(conditions.COUNT)[[0] * size]
        eyes = seen[:, Condition.EYES_HIDDEN] = rng.integers(2, size=size)
        both = np.outer(eyes, eyes)
        likeness = 1.5 * both + 0.8 * is_studio + (1 + 0.3 * both) * rng.normal(size=(size, size))
        gatherings.append(judging._Gathering([], np.arange(size), is_studio))
        compared.append(
            [Comparison(row, np.ones(size), own, seen) for row, own in zip(likeness, seen, strict=True)]
        )
    model = judging._stranger_model(gatherings, compared, is_local=False)[0]
    seen = np.eye(conditions.COUNT)[[0, 0]]
    seen[1, Condition.EYES_HIDDEN] = 1
    expected = model.expected(Comparison(np.zeros(2), np.ones(2), seen[1], seen))
    np.testing.assert_allclose(expected.offset, [0, 1.5], atol=0.1)
    np.testing.assert_allclose(expected.scale, [1, 1.3], atol=0.1)
    assert model.site_shift == pytest.approx(0.75, abs=0.1)


def test_the_tail_lifts_the_bar_to_where_heavy_tailed_strangers_reach():
    scores = np.random.default_rng(0).standard_t(8, 200_000)
    bar = normal_quantile(1e-3) + tail_of(scores, [1e-3]) * normal_quantile(1e-3) ** 2
    assert np.mean(scores > bar) == pytest.approx(1e-3, rel=0.05)


def test_an_aggregate_is_read_back_as_it_was_saved(tmp_path):
    judge = assets.load(Judge, assets.SHIPPED / "deep-judge.npz")
    assets.save(judge, tmp_path / "judge.npz")
    again = assets.load(Judge, tmp_path / "judge.npz")
    assert (again.tail, again.second.site_shift) == (judge.tail, judge.second.site_shift)
    np.testing.assert_array_equal(again.first.shift, judge.first.shift)
