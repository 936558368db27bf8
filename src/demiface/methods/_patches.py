"""A face as a sequence of patches in raster order (Wei, Li and Hu, sections 2 and 3)."""

from __future__ import annotations

import numpy as np

from demiface.types import Floats, Integers, Pixels

# A patch whose contrast is well under this many grey levels is noise, and stays small when normalised.
_CONTRAST_FLOOR = 10.0


def plain_patches(grey: Pixels, patch: tuple[int, int], normalise: bool = False) -> Integers | Floats:
    """(..., height, width) to (..., patches, values). Rows and columns that fill no patch are dropped.

    The values are int16, or float32 when normalised.
    """
    high, wide = patch
    *photos, height, width = grey.shape
    rows, columns = height // high, width // wide
    tiles = grey[..., : rows * high, : columns * wide].reshape(*photos, rows, high, columns, wide)
    patches = tiles.swapaxes(-3, -2).astype(np.int16, order="C").reshape(*photos, rows * columns, high * wide)
    return normalised(patches) if normalise else patches


def difference_patches(grey: Pixels, patch: tuple[int, int], normalise: bool = False) -> Integers | Floats:
    """Each plain patch minus the one before it, so one fewer than there are plain patches."""
    plain = plain_patches(grey, patch)
    differences = plain[..., 1:, :] - plain[..., :-1, :]
    return normalised(differences) if normalise else differences


def normalised(patches: Integers | Floats) -> Floats:
    """Each patch less its mean, at about unit length, which takes out local brightness and contrast."""
    centred = patches.astype(np.float32)
    centred -= np.einsum("...d->...", centred)[..., None] / centred.shape[-1]
    centred /= np.sqrt(np.einsum("...d,...d->...", centred, centred) + _CONTRAST_FLOOR**2)[..., None]
    return centred
