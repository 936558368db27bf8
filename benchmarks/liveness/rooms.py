"""Drawn rooms, and what a poor or hand-held camera makes of a scene. Scenes are float RGB, 0 to 255."""

import cv2
import numpy as np

WIDTH, HEIGHT = SIZE = 480, 360


def wander(rng, times, size, fastest=1.0):
    """A smooth random path that stays within `size` of zero. `fastest` is in hertz."""
    hertz, phases = rng.uniform(0.2, 1, 3) * fastest, rng.uniform(0, 2 * np.pi, 3)
    return size * np.sin(2 * np.pi * np.outer(times, hertz) + phases) @ [0.6, 0.25, 0.15]


def _colour(rng):
    return np.clip(rng.uniform(30, 230) + rng.normal(0, 20, 3), 0, 255).tolist()


def _clutter(rng, count):
    wall = (
        _colour(rng)
        + cv2.resize(rng.normal(0, 12, (3, 4, 1)), SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
    )
    wall = wall.astype(np.float32)
    for _ in range(count):
        corner, size = rng.integers(-20, SIZE), rng.integers(6, rng.choice([40, 160]), 2)
        if rng.random() < 0.7:
            cv2.rectangle(wall, corner.tolist(), (corner + size).tolist(), _colour(rng), -1)
        else:
            cv2.ellipse(
                wall, corner.tolist(), (size // 3).tolist(), rng.uniform(0, 180), 0, 360, _colour(rng), -1
            )
    return wall


def room(rng):
    """A bare or cluttered wall, sometimes with shelves, panels or tiles."""
    wall = _clutter(rng, rng.choice([3, 15, 60]))
    colour, gap = _colour(rng), rng.integers(25, 90)
    if rng.random() < 0.3:
        wall[gap // 2 :: gap] = wall[gap // 2 + 1 :: gap] = colour
    if rng.random() < 0.3:
        wall[:, gap // 2 :: gap] = wall[:, gap // 2 + 1 :: gap] = colour
    return wall


def with_frame(rng, wall, kind, eyes, unit):
    """The wall with a window, door or picture frame around a head. `unit` is its eye distance."""
    left, right, top = eyes[[0, 0, 1]] + unit * rng.uniform([-4.5, 1.7, -3.8], [-1.7, 4.5, -2.2])
    bottom = 2 * HEIGHT if kind == "door" else eyes[1] + unit * rng.uniform(1.2, 4.5)
    corners = [int(left), int(top)], [int(right), int(bottom)]
    inside = cv2.rectangle(np.zeros((HEIGHT, WIDTH), np.uint8), *corners, 1, -1) > 0
    beyond = _clutter(rng, 10)
    wall = np.where(inside[..., None], 170 + beyond / 3 if kind == "window" else beyond, wall)
    return cv2.rectangle(wall, *corners, _colour(rng), int(unit * rng.uniform(0.1, 0.4)) + 1)


def over(scene, picture, alpha):
    return cv2.blendLinear(np.float32(picture), np.float32(scene), np.float32(alpha), np.float32(1 - alpha))


def filmed(rng, scenes, times, hand_held):
    """The scenes as bytes, with shake, blur, changing light and noise."""
    shake = rng.uniform(5, 20) if hand_held else 0
    across, down, roll, zoom = (wander(rng, times, shake * size, 1.5) for size in (1, 0.6, 0.2, 0.002))
    gain = rng.uniform(0.5, 1.15) * (1 + wander(rng, times, 0.1))
    slope = np.linspace(-1, 1, WIDTH, dtype=np.float32)[:, None] * rng.uniform(-0.35, 0.35)
    defocus, exposure = rng.uniform(0.3, 1.3), rng.uniform(0.005, 0.035)
    grain = rng.standard_normal((HEIGHT + 64, WIDTH + 64, 1), np.float32) * rng.uniform(1, 6)
    speeds = np.gradient(np.c_[across, down], times, axis=0)
    for index, scene in enumerate(scenes):
        if hand_held:
            view = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), roll[index], 1.1 + zoom[index])
            view[:, 2] += across[index], down[index]
            scene = cv2.warpAffine(scene, view, SIZE, borderMode=cv2.BORDER_REFLECT)
        wide, high = np.hypot(defocus, 0.3 * exposure * speeds[index])
        scene = cv2.GaussianBlur(scene, (0, 0), sigmaX=wide, sigmaY=high)
        x, y = rng.integers(0, 64, 2)
        scene *= np.repeat(np.float32(gain[index]) * (1 + slope), 3, 1)
        scene += grain[y : y + HEIGHT, x : x + WIDTH]
        yield cv2.convertScaleAbs(cv2.max(scene, 0))
