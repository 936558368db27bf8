"""A face as a sequence of patches in raster order (Wei, Li and Hu, sections 2 and 3)."""

from __future__ import annotations

import numpy as np

from demiface.methods.vectors import squared_norms
from demiface.types import Floats, Integers, Pixels

# A patch whose norm is far below this many grey levels is only noise, so normalising leaves it small.
_CONTRAST_FLOOR = 10.0


def plain_patches(grey: Pixels, patch: tuple[int, int], normalise: bool = False) -> Integers | Floats:
    """Cut (..., height, width) into (..., patches, values). Leftover rows and columns are dropped.

    The values are int16, or float32 when normalised.
    """
    high, wide = patch
    *photos, height, width = grey.shape
    rows, columns = height // high, width // wide
    tiles = grey[..., : rows * high, : columns * wide].reshape(*photos, rows, high, columns, wide)
    patches = tiles.swapaxes(-3, -2).astype(np.int16, order="C").reshape(*photos, rows * columns, high * wide)
    return normalised(patches) if normalise else patches


def difference_patches(grey: Pixels, patch: tuple[int, int], normalise: bool = False) -> Integers | Floats:
    """Each plain patch minus the one before it. There is one fewer than there are plain patches."""
    plain = plain_patches(grey, patch)
    differences = plain[..., 1:, :] - plain[..., :-1, :]
    return normalised(differences) if normalise else differences


def normalised(patches: Integers | Floats) -> Floats:
    """Subtract each patch's mean and scale it to about unit length, to remove brightness and contrast."""
    centred = patches.astype(np.float32)
    centred -= np.einsum("...d->...", centred)[..., None] / centred.shape[-1]
    centred /= np.sqrt(squared_norms(centred) + _CONTRAST_FLOOR**2)[..., None]
    return centred
