"""Drawing functions for covers that look like a face themselves."""

import cv2
import numpy as np

from demiface.synthetic import shapes
from demiface.synthetic.canvas import Canvas, oval, rounded, turned
from demiface.types import CROP_SIDE, Floats


def printed_mask(canvas: Canvas) -> None:
    """A mask that shows a nose and a mouth."""
    shapes.mask(canvas, _cartoon if canvas.chance(0.25) else _photograph)


def _photograph(canvas: Canvas) -> Floats:
    rng = canvas.rng
    face = canvas.textures.face if canvas.textures else canvas.behind[:, ::-1]
    placing = np.asarray(cv2.getRotationMatrix2D((112, 145), rng.normal(0, 3), rng.uniform(0.92, 1.2)), float)
    placing[:, 2] += rng.normal([1.4 * canvas.turn, 1], 3)
    printed = cv2.warpAffine(face, placing, (CROP_SIDE, CROP_SIDE), borderMode=cv2.BORDER_REPLICATE)
    tone = np.median(printed[115:150:2, 85:140:2].reshape(-1, 3), axis=0) + 1
    # The print's colour is close to the wearer's skin, but never the same.
    gain = ((canvas.skin + 1) / tone) ** rng.uniform(0, 0.8) * np.exp(rng.normal(0.03, 0.05, 3))
    folds = 1 + canvas.chance(0.5) * rng.uniform(0, 0.08) * canvas.noise(6, 20)
    return printed * gain.astype(np.float32) * folds[..., None] + rng.uniform(0, 20)


def _cartoon(canvas: Canvas) -> Floats:
    rng = canvas.rng
    nose, mouth = canvas.landmarks[2], canvas.landmarks[3:].mean(0) + rng.normal(0, 2, 2)
    skin = np.array([235, 190, 160]) * rng.uniform(0.45, 1.05)
    printed = np.ones((CROP_SIDE, CROP_SIDE, 1)) * (skin if canvas.chance(0.7) else canvas.colour())
    wide, high = rng.uniform(26, 50), rng.uniform(7, 20)
    nostrils = (canvas.filled(oval(nose + np.array([side, 4]), 5, 3.5)) for side in (-5, 5))
    for colour, shape in (
        (skin * rng.uniform(0.2, 0.6), np.maximum(*nostrils)),
        (np.array([190, 70, 80]) * rng.uniform(0.4, 1.2), canvas.filled(oval(mouth, wide, high))),
        (rng.choice([40, 240]), canvas.filled(oval(mouth, wide * 0.8, high * rng.uniform(0.1, 0.5)))),
    ):
        printed += shape[..., None] * (colour - printed)
    return printed


def balaclava(canvas: Canvas) -> None:
    """A hood with a hole for each eye or a slot for both, and often one for the mouth."""
    rng = canvas.rng
    eyes, mouth = canvas.landmarks[:2], canvas.landmarks[3:].mean(0)
    hood = _head(canvas)
    if canvas.chance(0.6):
        hood = np.maximum(hood, canvas.stroked([[56, 110], [56, 170]], rng.uniform(60, 85)))
    width, height, is_slot = rng.uniform(18, 30), rng.uniform(11, 21), canvas.chance(0.25)
    holes = [oval(eye, width, height) for eye in eyes]
    if is_slot:
        holes = [oval(eyes.mean(0), rng.uniform(60, 78), height + 4, 3.5)]
    if canvas.chance(0.2 if is_slot else 0.9):
        holes.append(oval(mouth + np.array([0, 1]), rng.uniform(24, 42), rng.uniform(10, 21)))
    wool = canvas.cloth() if canvas.chance(0.7) else canvas.colour()
    wool = wool * (rng.uniform(0.08, 0.3) if canvas.chance(0.45) else 1)
    canvas.cover(wool, hood * (1 - np.maximum.reduce([canvas.filled(hole) for hole in holes])))


def helmet(canvas: Canvas) -> None:
    """A rigid shell over the whole head, with eyes and a mouth of its own, or with a visor."""
    rng = canvas.rng
    eyes, nose, mouth = canvas.landmarks[:2], canvas.landmarks[2], canvas.landmarks[3:].mean(0)
    relief = canvas.light() + rng.uniform(0.03, 0.2) * canvas.noise(int(rng.integers(6, 18)))
    if canvas.chance(0.5):
        # The face's own shading, without its detail, makes the shell look sculpted.
        shading = cv2.GaussianBlur(canvas.behind[..., 1].astype(np.float32), (0, 0), rng.uniform(3, 6))
        relief = relief * np.clip(shading / (canvas.skin[1] + 10), 0.3, 1.4)
    gloss = np.clip(canvas.noise(int(rng.integers(12, 36))) - rng.uniform(0.9, 2), 0, 1) * rng.uniform(0, 200)

    def enamel(colour: Floats) -> Floats:
        return (colour[:, None, None] * relief + gloss).transpose(1, 2, 0)

    def mirrored(points: Floats) -> list[Floats]:
        return [points * [side, 1] + [nose[0], 0] for side in (-1, 1)]

    canvas.cover(enamel(canvas.colour()), _head(canvas))
    if canvas.chance(0.55):
        side = np.array([[12, 15], [36, 25], [40, 60], [30, 85], [18, 115]]) + rng.normal(0, 4, (5, 2))
        left, right = mirrored(side)
        gold = np.array([225, 185, 110]) * rng.uniform(0.6, 1.1)
        plate = canvas.filled(rounded([*left, *right[::-1]], int(rng.integers(3))))
        canvas.cover(enamel(gold if canvas.chance(0.35) else canvas.colour()), plate)
    ink = np.full(3, rng.uniform(0, 50))
    for _ in range(rng.integers(5)):
        seam, width = rng.uniform([0, 15], [38, 112]) + rng.normal(0, 10, (3, 2)), rng.uniform(0.7, 3)
        canvas.paint(
            ink, np.maximum(*(canvas.stroked(each, width) for each in mirrored(seam))) * canvas.hidden
        )
    lens, slant = oval([0, 0], *rng.uniform([15, 4, 1.3], [32, 20, 5])), rng.uniform(-0.2, 0.45)
    lenses = np.maximum(
        *(canvas.filled(turned(lens, side * slant) + eye) for eye, side in zip(eyes, (1, -1), strict=True))
    )
    if canvas.chance(0.2):
        lenses = canvas.filled(oval(eyes.mean(0), rng.uniform(65, 90), rng.uniform(12, 50), 3.5))
    canvas.paint(ink, np.asarray(cv2.dilate(lenses, np.ones((4, 4))), np.float32))
    canvas.paint(ink + gloss[..., None] if canvas.chance(0.65) else 130 + canvas.colour() / 2, lenses)
    grille = canvas.filled(oval(mouth, *rng.uniform([16, 2, 1], [46, 20, 5])))
    canvas.paint(ink, grille * np.clip(np.sin(canvas.x * rng.uniform(1, 2.5)) + rng.uniform(0.5, 3), 0, 1))
    canvas.paint(ink, canvas.chance(0.4) * canvas.filled(oval(nose, *rng.uniform([6, 4, 1], [20, 14, 2]))))


def _head(canvas: Canvas) -> Floats:
    rng = canvas.rng
    centre = [56 - 0.5 * canvas.turn, rng.uniform(50, 60)]
    return canvas.filled(oval(centre, rng.uniform(92, 120), rng.uniform(135, 165), rng.uniform(2, 2.9)))
