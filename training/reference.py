"""Packs the reference faces: the ORL photos without the demo's people."""

import numpy as np

from training import labels
from training.run import Run


def pack(run: Run) -> None:
    """Grey `pixels` (n, 112, 92), their `landmarks` (n, 5, 2), and ORL's numbers of the `people` (n,)."""
    photos = [photo for photo in labels.photos(run) if photo.path.is_relative_to(run.data / "orl")]
    np.savez_compressed(
        run.out / "reference-faces.npz",
        pixels=[photo.pixels()[..., 0] for photo in photos],
        landmarks=np.array([photo.landmarks for photo in photos], np.float32),
        people=np.array([int(photo.path.parent.name.removeprefix("s")) for photo in photos], np.uint8),
    )
