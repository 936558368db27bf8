"""Fits the linear maps that make a search vector, and a second opinion, out of a face's cells."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from demiface.models import assets
from training.samples import SCENES_EACH, Samples
from training.workshop import Workshop
from demiface.matching import repair
from demiface.matching.whitening import Whitening, visibility
from demiface.occlusion.distance_maps import MiddleLayerClues
from demiface.recipes import classic, deep
from demiface.types import Floats, Integers

RIDGE = 0.06
"""For each sample. It holds the repair near SFace's own embedding, since drawn covers are not real ones."""
COVER_MAP_GAIN = 3.0
WHITENING_POWER = 0.35
"""Short of the full half, for the same reason."""
WHITENING_SAMPLES = 9_000
COMMON_DIRECTIONS = 200


def fit_repair(shop: Workshop) -> None:
    """A ridge regression from a sample's cells to the embedding of its photo as it was, then a whitening."""
    cells = np.array(shop.array("views-cells"))
    covered = np.array([deep.on_cells(hidden / np.float32(255)) for hidden in shop.array("views-hidden")])
    outside = np.array([deep.on_cells((~seen).astype(np.float32)) for seen in shop.array("views-seen")])
    usual = cells[::SCENES_EACH].mean(0)
    cells -= usual
    gated = np.array([repair.gates(*maps) for maps in zip(covered, outside, strict=True)]) @ cells
    maps = COVER_MAP_GAIN * np.c_[covered, outside, np.ones(len(cells))]
    inputs, plain = np.c_[gated.reshape(len(cells), -1), maps], cells.sum(1)
    wanted = plain[::SCENES_EACH].repeat(SCENES_EACH, 0) - plain
    solved = np.linalg.solve(
        inputs.T @ inputs + RIDGE * len(inputs) * np.eye(inputs.shape[1]), inputs.T @ wanted
    )

    repaired = plain + inputs @ solved
    repaired /= np.linalg.norm(repaired, axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(_within_people(repaired, Samples(shop).people))
    whitening = axes * (variances / variances.mean()) ** -WHITENING_POWER @ axes.T
    length = len(whitening)
    weights = solved[: repair.GATES * length].reshape(-1, length, length) + np.eye(length)
    undoing = COVER_MAP_GAIN * solved[repair.GATES * length :] @ whitening
    fitted = repair.Repair(
        usual, weights @ whitening, undoing[: len(usual)], undoing[len(usual) : -1], undoing[-1]
    )
    assets.save(fitted, shop.out / "deep-repair.npz")


def _within_people(rows: Floats, people: Integers) -> Floats:
    sums = np.zeros((people.max() + 1, rows.shape[1]))
    np.add.at(sums, people, rows)
    residuals = rows - (sums / np.bincount(people)[:, None])[people]
    return residuals.T @ residuals / len(rows)


def fit_deep_whitening(shop: Workshop) -> None:
    clues, middle = assets.load(MiddleLayerClues, shop.out / "deep-clues.npz"), shop.array("views-middle")
    rows, hidden = _some_views(shop)
    cells = np.array([deep.pooled(clues.reduced(middle[row].astype(np.float32))) for row in rows])
    fitted = _whitening(cells, visibility(np.array([deep.on_cells(each) for each in hidden])), 64, shop.seed)
    assets.save(fitted, shop.out / "deep-whitening.npz")


def fit_classic_whitening(shop: Workshop) -> None:
    rows, hidden = _some_views(shop)
    visible = visibility(np.array([classic.on_blocks(each) for each in hidden]))
    assets.save(
        _whitening(shop.array("views-blocks")[rows], visible, 24, shop.seed),
        shop.out / "classic-whitening.npz",
    )


def _some_views(shop: Workshop) -> tuple[Integers, Floats]:
    hidden, seen = shop.array("views-hidden"), shop.array("views-seen")
    rows = np.sort(shop.rng("whitening").permutation(len(hidden))[:WHITENING_SAMPLES])
    return rows, np.maximum(hidden[rows] / np.float32(255), ~seen[rows])


def _whitening(cells: Floats, visible: Floats, length: int, seed: int) -> Whitening:
    weights = visible[..., None]
    usual = (cells * weights).sum(0) / weights.sum(0)
    centred = ((cells - usual) * weights).transpose(1, 0, 2)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / weights.sum(0)[..., None])
    axes = axes[..., -length:] / np.sqrt(variances[:, None, -length:])
    own = (centred @ axes).transpose(1, 0, 2).reshape(len(cells), -1)
    _, sizes, common = randomized_svd(own, COMMON_DIRECTIONS, n_iter=3, random_state=seed)
    return Whitening(usual, axes, common, 1 - sizes[-1] / sizes)
