"""One drawing function for each thing that is worn on a face or held in front of it."""

from collections.abc import Callable

import cv2
import numpy as np

from demiface.synthetic.canvas import Canvas, oval, rounded, turned
from demiface.types import Floats


def sunglasses(canvas: Canvas) -> None:
    rng = canvas.rng
    lenses, rims = _eyewear(canvas, visor=canvas.chance(0.12))
    glass = np.full(3, rng.uniform(0, 35)) + canvas.colour() * rng.uniform(0, 0.25)
    opacity = np.float32(1 if canvas.chance(0.5) else rng.uniform(0.62, 0.97))
    if canvas.chance(0.2):
        mirror = np.clip(canvas.noise(int(rng.integers(8, 30))) + 0.5, 0, 1)[..., None]
        glass, opacity = canvas.colour() * mirror + canvas.colour() * (1 - mirror), np.maximum(opacity, 0.85)
    elif canvas.chance(0.38):
        # A tint lets the eyes show through, as most brown, amber and photochromic lenses do.
        tint = np.array([1, rng.uniform(0.45, 0.9), rng.uniform(0.2, 0.8)])
        if canvas.chance(0.3):
            tint = 0.35 + 0.65 * (colour := canvas.colour()) / (colour.max() + 1)
        haze = rng.uniform(0.05, 0.4)
        glass = (
            tint
            * rng.uniform(0.3, 0.68)
            * (canvas.behind * (1 - haze) + haze * canvas.skin * rng.uniform(0.5, 1.1))
        )
        opacity = np.float32(1)
    fade = 1 - rng.uniform(0, 0.025) * canvas.chance(0.3) * np.clip(canvas.y - 50, 0, 15)
    shadow = cv2.GaussianBlur(np.roll(lenses, rng.integers(2, 9), 0), (0, 0), 2.5)
    canvas.paint(np.zeros(3), shadow * rng.uniform(0, 0.4))
    canvas.paint(glass, lenses * opacity * fade, hides=lenses)
    _glare(canvas, lenses, rng.uniform(0, 0.9))
    canvas.paint(_rim_colour(canvas), rims, hides=rims * (cv2.dilate(lenses, np.ones((9, 9))) > 0))


def mirrored_sunglasses(canvas: Canvas) -> None:
    """Lenses that reflect the sky and the scene."""
    rng = canvas.rng
    lenses, rims = _eyewear(canvas, visor=canvas.chance(0.15))
    scene = canvas.textures.fabric if canvas.textures else canvas.cloth()
    reflection = np.tile(cv2.resize(scene.astype(np.float32), None, fx=0.25, fy=0.25), (4, 4, 1))
    sky = np.clip((rng.uniform(44, 54) + 2 * canvas.noise(20) - canvas.y) / rng.uniform(1, 8), 0, 1)
    canvas.paint(reflection * rng.uniform(0.1, 0.8), lenses * rng.uniform(0.7, 1), hides=lenses)
    canvas.paint(170 + canvas.colour() / 3, lenses * sky * rng.uniform(0, 0.8) * canvas.chance(0.6))
    _glare(canvas, lenses, rng.uniform(0, 1))
    canvas.paint(_rim_colour(canvas), rims * canvas.chance(0.8))


def eye_shadows(canvas: Canvas) -> None:
    """Deep-set eyes under a lamp above."""
    rng = canvas.rng
    width, height, lift = rng.uniform(20, 34), rng.uniform(11, 22), [0, rng.uniform(-3, 1)]
    sockets = np.maximum(*(canvas.filled(oval(eye + lift, width, height)) for eye in canvas.landmarks[:2]))
    canvas.paint(np.zeros(3), cv2.GaussianBlur(sockets, (0, 0), rng.uniform(3, 6)) * rng.uniform(0.25, 0.7))


def spectacles(canvas: Canvas) -> None:
    """Clear lenses, or a tint so light that the eyes are plain to see."""
    lenses, rims = _eyewear(canvas, visor=False)
    canvas.paint(canvas.skin * 0.1, lenses * canvas.rng.uniform(0, 0.45) * canvas.chance(0.45))
    canvas.paint(canvas.colour(), lenses * canvas.rng.uniform(0, 0.12))
    _glare(canvas, lenses, canvas.rng.uniform(0, 0.5))
    canvas.paint(_rim_colour(canvas), rims)


def _eyewear(canvas: Canvas, visor: bool) -> tuple[Floats, Floats]:
    """The shapes of the lenses and of the frame of random glasses."""
    rng = canvas.rng
    left, right = canvas.landmarks[:2]
    apart = right[0] - left[0]
    width, height = (
        rng.uniform(0.68, 1.05) * apart,
        rng.uniform(13, 24) + rng.uniform(0, 10) * canvas.chance(0.4),
    )
    shift = np.array([0.25 * canvas.turn + rng.normal(0, 0.7), rng.uniform(-0.05, 0.18) * height])
    squareness, droop, slant = rng.uniform(2, 4.5), rng.uniform(0, 0.3), rng.normal(0, 0.07)
    rim, gap = (rng.uniform(0.5, 1.3) if canvas.chance(0.5) else rng.uniform(1.5, 4)), rng.uniform(2, 5)
    lenses, rims = np.zeros_like(canvas.hidden), np.zeros_like(canvas.hidden)
    bridge = []
    for eye, side in ((left, -1), (right, 1)):
        lens = oval([0, 0], width * (1 - side * np.clip(canvas.turn / 90, -0.3, 0.3)), height, squareness)
        # The lower inner corner gives way to the nose.
        lens[:, 1] *= 1 + droop * (lens[:, 1] > 0) * side * lens[:, 0] / (width / 2)
        centre = eye + shift + [side * max(0, np.ptp(lens[:, 0]) / 2 + gap - apart / 2), 0]
        lens = turned(lens, side * slant) + centre
        hinge = centre + np.array([side * np.ptp(lens[:, 0]) / 2, -height / 4])
        ear = [56 + side * max(44 - side * canvas.turn * 0.9, abs(hinge[0] - 56)), hinge[1] + 1]
        lenses = np.maximum(lenses, canvas.filled(lens))
        rims = np.maximum.reduce([rims, canvas.stroked(lens, rim, True), canvas.stroked([hinge, ear], rim)])
        bridge.append(centre - [side * width * 0.42, height / 5])
    if visor:
        lenses = np.maximum(lenses, canvas.stroked(bridge, height * 0.55))
        return lenses, rims * (cv2.erode(lenses, np.ones((5, 5))) < 0.5)
    return lenses, np.maximum(rims, canvas.stroked(bridge, rim * 1.3))


def _glare(canvas: Canvas, lenses: Floats, strength: float) -> None:
    rng = canvas.rng
    spots = canvas.noise(int(rng.integers(14, 50)), int(rng.integers(14, 50))) - rng.uniform(0.8, 2.2)
    canvas.paint(np.full(3, 240), lenses * np.clip(spots * 1.5, 0, 1) * strength)


def _rim_colour(canvas: Canvas) -> Floats:
    metal = (150 + 60 * canvas.noise(30))[..., None] * [1, 0.95, 0.85]
    return [np.full(3, canvas.rng.uniform(0, 40)), metal, canvas.colour()][
        canvas.rng.choice(3, p=[0.5, 0.3, 0.2])
    ]


def mask(canvas: Canvas, material: Callable[[Canvas], Floats] = Canvas.cloth) -> None:
    rng, turn = canvas.rng, canvas.turn
    eyes, nose, mouth = canvas.landmarks[:2].mean(0), canvas.landmarks[2], canvas.landmarks[3:].mean(0)
    below_nose = canvas.chance(0.07)
    ridge = eyes + (nose - eyes) * (1.3 if below_nose else rng.uniform(0.05, 0.65))
    cheek = max(ridge[1], eyes[1] + 9) + rng.uniform(0, 11)
    chin = mouth + np.array([turn * 0.2, rng.uniform(28, 42)])
    half, peak = rng.uniform(37, 49), rng.uniform(4, 14)
    left, right = min(56 - half - turn * 0.55, nose[0] - 12), max(56 + half - turn * 0.55, nose[0] + 12)
    jaw = mouth[1] + rng.uniform(4, 20)
    corners = [
        *([ridge[0] - peak, ridge[1]], [ridge[0] + peak, ridge[1]], [(ridge[0] + right) / 2 + 3, cheek - 1]),
        *([right, cheek], [right, cheek + 3], [right - 5, jaw], [chin[0] + 17, chin[1]]),
        *([chin[0] - 17, chin[1]], [left + 5, jaw], [left, cheek + 3], [left, cheek]),
        [(ridge[0] + left) / 2 - 3, cheek - 1],
    ]
    outline = rounded(corners + rng.normal(0, 1.2, (len(corners), 2)))
    strap, strap_width = canvas.colour(), rng.uniform(0.7, 2)
    for edge, side in ((left, -1), (right, 1)):
        canvas.paint(strap, canvas.stroked([[edge, cheek + 2], [edge + side * 8, cheek - 10]], strap_width))
    seam = canvas.stroked([ridge, nose + np.array([turn * 0.3, 8]), chin], 1) * rng.uniform(-0.2, 0.3)
    hem = (
        canvas.stroked(outline, rng.uniform(2, 6), closed=True)[..., None]
        * canvas.chance(0.35)
        * rng.random()
    )
    cloth = material(canvas) * (1 - seam * canvas.chance(0.4))[..., None]
    canvas.cover(cloth + hem * (canvas.colour() - cloth), canvas.filled(outline))


def scarf(canvas: Canvas) -> None:
    rng = canvas.rng
    top = canvas.landmarks[2, 1] + rng.uniform(-11, 11)
    half, sag, tilt = rng.uniform(46, 70), rng.uniform(-8, 10), rng.normal(0, 3)
    across = np.linspace(-1, 1, 9)
    edge = np.c_[56 - 0.4 * canvas.turn + across * half, top + sag * across**2 + tilt * across]
    edge[:, 1] += rng.normal(0, rng.uniform(0, 2), 9)
    outline = [
        edge[0],
        *edge,
        edge[-1],
        [56 + half + rng.normal(0, 8), 170],
        [56 - half + rng.normal(0, 8), 170],
    ]
    canvas.cover(canvas.cloth(), canvas.filled(rounded(outline)))


def hand(canvas: Canvas) -> None:
    rng = canvas.rng
    target = canvas.landmarks[rng.integers(5)] + rng.normal(0, 7, 2)
    angle = rng.normal(0, 0.5) if canvas.chance(0.65) else rng.uniform(-1.9, 1.9)
    size, spread, slide = rng.uniform(0.7, 1.25), rng.uniform(0, 0.1), rng.uniform(-15, 25)

    def placed(points: Floats | list) -> Floats:
        return turned((np.asarray(points) + np.array([0, slide])) * size, angle) + target

    tone = canvas.skin * rng.uniform(0.75, 1.2) * rng.normal(1, 0.035, 3)
    if canvas.chance(0.2):
        tone = np.array([225, 170, 145]) * rng.uniform(0.35, 1.05)
    grain = 1 + rng.uniform(0, 0.07) * canvas.noise(12) + rng.uniform(0, 0.04) * canvas.noise(70)
    skin = tone * (canvas.light() * grain)[..., None]
    pieces = [canvas.filled(placed(oval([0, 16], 52, rng.uniform(50, 80), rng.uniform(2, 3.5))))]
    if canvas.chance(0.6):
        pieces[0] = np.maximum(pieces[0], canvas.stroked(placed([[0, 40], [0, 130]]), 38 * size))
    if canvas.chance(0.5):
        side = rng.choice([-1, 1])
        pieces.append(canvas.stroked(placed([[side * 20, 26], [side * rng.uniform(30, 48), -4]]), 14 * size))
    reach, root = rng.uniform(10, 50), rng.uniform(-5, 25)
    for place, length in zip((-1.5, -0.5, 0.5, 1.5), (0.8, 1, 1.05, 0.92), strict=True):
        tip = [place * (12.5 + spread * reach) + rng.normal(0, 1), -reach * length]
        pieces.append(canvas.stroked(placed([[place * 12, root], tip]), 12.5 * size))
    relief, softness = rng.uniform(0.1, 0.9), rng.uniform(1, 4)
    shading = np.ones_like(canvas.hidden)
    for piece in pieces:
        shading += piece * (1 - relief * (1 - cv2.GaussianBlur(piece, (0, 0), softness)) - shading)
    canvas.cover(skin * shading[..., None], np.maximum.reduce(pieces))


def thing(canvas: Canvas) -> None:
    """Anything else: a cup, a phone, a sheet of paper, a bar across the eyes."""
    rng = canvas.rng
    centre = canvas.landmarks[rng.integers(5)] + rng.normal(0, 13, 2)
    outline = oval([0, 0], rng.uniform(22, 100), rng.uniform(20, 65), rng.choice([2, 3, 12]))
    if canvas.chance(0.4):
        outline = rounded(outline[::4] * rng.uniform(0.6, 1.3, (10, 1)), int(rng.integers(0, 3)))
    material = canvas.cloth()
    if canvas.chance(0.45):
        # The photo's own corners give real textures, which are more varied than drawn ones.
        top, left = rng.choice([0, 168], 2)
        corner = cv2.resize(canvas.behind[top : top + 56, left : left + 56], None, fx=2, fy=2)
        material = np.pad(corner, ((56, 56), (56, 56), (0, 0)), "symmetric").astype(np.float32)
    angle = rng.uniform(0, np.pi) * canvas.chance(0.7)
    canvas.cover(material, canvas.filled(turned(outline, angle) + centre))


def cap(canvas: Canvas) -> None:
    rng = canvas.rng
    brim, curve = rng.uniform(18, 39), rng.uniform(-0.006, 0.004)
    crown = canvas.filled(
        oval([56 - 0.4 * canvas.turn, 35], rng.uniform(100, 130), rng.uniform(100, 140), 2.5)
    )
    edge = brim - curve * (canvas.x - 56) ** 2 + rng.normal(0, 0.04) * (canvas.x - 56)
    shade = np.clip(1 - (canvas.y - edge) / rng.uniform(5, 40), 0, 1) * rng.uniform(0, 0.55)
    canvas.paint(np.zeros(3), crown * shade)
    canvas.cover(canvas.cloth(), crown * np.clip(edge - canvas.y, 0, 1))


def headscarf(canvas: Canvas) -> None:
    rng = canvas.rng
    top, bottom = rng.uniform(10, 36), canvas.landmarks[3:, 1].mean() + rng.uniform(19, 32)
    centre = [56 - 0.25 * canvas.turn, (top + bottom) / 2]
    opening = canvas.filled(oval(centre, rng.uniform(72, 90), bottom - top, rng.uniform(2, 2.6)))
    canvas.cover(
        canvas.cloth(), canvas.filled(oval([56, 80], rng.uniform(115, 170), 210, 2.5)) * (1 - opening)
    )


def beard(canvas: Canvas) -> None:
    rng = canvas.rng
    nose, mouth = canvas.landmarks[2], canvas.landmarks[3:].mean(0)
    middle, half, length = 56 - 0.3 * canvas.turn, rng.uniform(38, 46), rng.uniform(30, 60)
    lip, cheek = nose[1] + 0.4 * (mouth[1] - nose[1]), mouth[1] - rng.uniform(0, 12)
    side = np.array([[10, lip], [24, cheek], [half, 62], [half + 2, 95], [25, mouth[1] + length]])
    anchors = np.c_[[nose[0], mouth[0], middle, middle, mouth[0]], np.zeros(5)]
    shape = canvas.filled(rounded([*(side + anchors), *(side * [-1, 1] + anchors)[::-1]]))
    lips = oval(
        mouth + np.array([0, 2]),
        float(np.ptp(canvas.landmarks[3:, 0])) * rng.uniform(0.85, 1.1),
        rng.uniform(8, 15),
    )
    shape = cv2.GaussianBlur(shape, (0, 0), 3) * (1 - cv2.GaussianBlur(canvas.filled(lips), (0, 0), 1.3))
    strands = canvas.noise(int(rng.integers(90, 170)), int(rng.integers(25, 80)))
    shade = rng.uniform(0.05, 0.35) if canvas.chance(0.55) else rng.uniform(0.5, 1.15)
    hair = canvas.skin.max() * shade * np.array([1, rng.uniform(0.85, 1), 0.85])
    texture = canvas.light() * (1 + 0.12 * canvas.noise(14)) + 0.13 * strands
    density = np.clip(shape * (rng.uniform(0.75, 1.1) + 0.15 * strands), 0, 1)
    canvas.paint(hair * texture[..., None] + 5 * strands[..., None], density)
