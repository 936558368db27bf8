"""Fits the whitening of `classic`'s LBP histograms."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from demiface.embedding import lbp
from demiface.methods import texture
from demiface.models import assets
from demiface.types import Floats
from training.run import Run
from training.samples import Samples

SAMPLES = 9_000
AXES = 24
COMMON_DIRECTIONS = 200


def fit(run: Run) -> None:
    samples = Samples.load(run)
    rows = np.sort(run.rng("whitening").permutation(np.flatnonzero(samples.deformation == 0))[:SAMPLES])
    hidden = np.maximum(samples.hidden[rows] / np.float32(255), ~samples.inside[rows])
    visible = np.array([texture.visibility(mask) for mask in hidden])
    assets.save(whitening_of(samples.blocks[rows], visible, AXES, run.seed), run.out / lbp.ASSET)


def whitening_of(blocks: Floats, visible: Floats, length: int, seed: int) -> lbp.Whitening:
    """From (faces, blocks, bins), each block weighted by how `visible` (faces, blocks) it is."""
    weights = visible[..., None]
    usual = (blocks * weights).sum(0) / weights.sum(0)
    centred = ((blocks - usual) * weights).transpose(1, 0, 2)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / weights.sum(0)[..., None])
    axes = axes[..., -length:] / np.sqrt(np.maximum(variances[:, None, -length:], 1e-8))
    own = (centred @ axes).transpose(1, 0, 2).reshape(len(blocks), -1)
    _, sizes, common = randomized_svd(own, COMMON_DIRECTIONS, n_iter=3, random_state=seed)
    return lbp.Whitening(usual, axes, common, 1 - sizes[-1] / sizes)
