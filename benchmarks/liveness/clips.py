"""Each kind of clip. A maker takes a generator, a cast and the frames' times, and yields scenes."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from benchmarks.liveness import rooms, sheets
from benchmarks.liveness.rooms import HEIGHT, SIZE, WIDTH, wander

SWAP_AT = 2.0
"""Seconds for which the live stranger of a `swap` turns, before a photo takes their place."""


def _trimmed(picture, left, top, right, bottom, border=0.0, colour=(0, 0, 0)):
    """The picture cut to so many eye distances around its eyes, within a border."""
    height, width = picture.pixels.shape[:2]
    box = np.tile(picture.eyes, 2) + picture.unit * np.array([-left, -top, right, bottom])
    left, top, right, bottom = np.clip(box, 0, [width, height] * 2).astype(int)
    pixels, edge = picture.pixels[top:bottom, left:right].copy(), int(border * picture.unit)
    pixels[..., 3] = 255
    pixels = cv2.copyMakeBorder(pixels, *[edge] * 4, cv2.BORDER_CONSTANT, value=(*colour, 255))
    return sheets.Picture(pixels, picture.eyes - [left - edge, top - edge], picture.unit)


def _swung(rng, times, yaw, drift):
    """Where a hand holds a picture's eyes at each time, and how it turns the picture."""
    centre = np.array([WIDTH, 0.85 * HEIGHT]) / 2 + rng.uniform(-25, 25, 2)
    places = centre + np.c_[wander(rng, times, drift), wander(rng, times, drift / 2)]
    turns = np.c_[tuple(wander(rng, times, share * yaw) for share in (1, rng.uniform(0.2, 0.8), 0.3))]
    return places, turns


def printed(rng, cast, times, shape, imitates_head=False):
    """A print in a hand. One that `imitates_head` is folded along the nose, and only turned sideways."""
    picture = _trimmed(cast.photo(rng), *rng.uniform(1.6, 3.2, 4), rng.choice([0, 0.2]), (240, 240, 235))
    if shape == "cut-out":
        centre, axes = (
            picture.eyes + np.array([0, 0.3 * picture.unit]),
            picture.unit * rng.uniform(1, 1.25) * np.array([1.2, 1.8]),
        )
        oval = np.zeros(picture.pixels.shape[:2], np.uint8)
        picture.pixels[..., 3] = cv2.ellipse(oval, np.int32(centre), np.int32(axes), 0, 0, 360, 255, -1)
    wall, unit, focal = rooms.room(rng), rng.uniform(26, 70), rng.uniform(350, 600)
    places, turns = _swung(rng, times, rng.uniform(25, 55), 40)
    ruling = 0 if shape == "cut-out" else rng.choice([0, 0, 90, rng.uniform(0, 180)])
    flex = 1 + wander(rng, times, rng.choice([0.1, 0.9]))
    bend = {
        "flat": {},
        "bent": {"curvature": rng.uniform(0.15, 0.7) * rng.choice([1, 1, -0.5])},
        "cut-out": {"curvature": rng.uniform(0.3, 0.8)},
        "folded": {"crease": rng.uniform(0.15, 0.6), "curvature": rng.uniform(0, 0.2)},
        "rippled": {"wave": rng.uniform(0.15, 0.45), "curvature": rng.uniform(-0.1, 0.2)},
    }[shape]
    fixed = {"crease_at": rng.choice([0, rng.uniform(-0.7, 0.7)]), "wavelength": rng.uniform(2, 4)}
    twists, shine = wander(rng, times, 0 if shape == "flat" else 0.06), rng.choice([0, 30, 80])
    if imitates_head:
        ruling, fixed["crease_at"], turns, twists = 0, 0, turns * [1, 0.1, 0.1], 0 * twists
    for place, turn, share, twist in zip(places, turns, flex, twists, strict=True):
        slopes = sheets.profile(**{name: share * size for name, size in bend.items()}, **fixed)
        yield sheets.held(wall, picture, place, unit, turn, slopes, ruling, twist, focal, shine)


def _at(turn, seconds):
    return turn[round(5 * seconds) % len(turn)]


def _recorded(picture, backdrop):
    """The person as an upright phone filmed them, in another room."""
    pixels = cv2.resize(picture.pixels[:-4], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    pixels[0, :, 3] = 0
    pixels = cv2.copyMakeBorder(pixels, 150, 200, 0, 0, cv2.BORDER_REPLICATE)
    pixels[..., :3] = rooms.over(
        cv2.resize(backdrop, pixels.shape[1::-1]), pixels[..., :3], pixels[..., 3] / 255
    )
    return sheets.Picture(pixels, picture.eyes / 2 + [0, 150], picture.unit / 2)


def screen(rng, cast, times, is_close):
    """A phone or tablet plays a real turn. A close one is upright, with its top and bottom out of view."""
    turn, wall = cast.turn(rng), rooms.room(rng)
    half_width, top = rng.uniform(1.9, 2.6 if is_close else 3.6), rng.uniform(2.2, 3)
    unit = rng.uniform(40, 65) if is_close else rng.uniform(26, 40)
    border, colour = rng.uniform(0.06, 0.4), [int(rng.choice([15, 15, 40, 220]))] * 3
    is_standing = not is_close and rng.random() < 0.25
    places, turns = _swung(rng, times, *((0, 0) if is_standing else rng.uniform([3, 6], [15, 25])))
    turns += rng.uniform(-1, 1, 3) * [15, 12, 6]
    bottom, shine = rng.uniform(2.4, 3.8), rng.choice([0, 20, 50])
    top, bottom, backdrop = *((9, 9) if is_close else (top, bottom)), rooms.room(rng).astype(np.uint8)
    for seconds, place, tilt in zip(times, places, turns, strict=True):
        picture = _recorded(_at(turn, seconds), backdrop)
        picture = _trimmed(picture, half_width, top, half_width, bottom, border, colour)
        yield sheets.held(wall, picture, place, unit, tilt, sheets.profile(), shine=shine)


def _stood(wall, picture, place, unit):
    """The person before the wall. Their body goes on down, below where the photo ends."""
    scale = unit / picture.unit
    pixels = cv2.resize(picture.pixels[:-4], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pixels[:, [0, -1], 3] = pixels[0, :, 3] = 0
    shift = np.c_[np.eye(2), place - scale * picture.eyes]
    seen = cv2.warpAffine(pixels, shift, SIZE, borderMode=cv2.BORDER_REPLICATE)
    return rooms.over(wall, seen[..., :3], seen[..., 3] / 255)


def _stage(rng, times, picture):
    """A wall, and the eyes' places and distance, such that the body reaches the frame's foot."""
    unit = rng.uniform(26, 60)
    below = (len(picture.pixels) - picture.eyes[1]) / picture.unit + rng.uniform(-0.3, 0.7)
    place = np.array([WIDTH / 2 + rng.uniform(-50, 50), max(HEIGHT - below * unit, 2 * unit)])
    sway = np.c_[wander(rng, times, 8, 0.6), wander(rng, times, 3, 0.6)]
    return rooms.room(rng), place + sway, unit


def person(rng, cast, times, kind="live", before=None, has_counter=False):
    turn = cast.turn(rng, kind)
    wall, places, unit = _stage(rng, times, turn[0])
    if before:
        wall = rooms.with_frame(rng, wall, before, places.mean(0), unit)
    for seconds, place in zip(times, places, strict=True):
        scene = _stood(wall, _at(turn, seconds), place, unit)
        if has_counter:
            scene[int(places[0, 1] + 3 * unit) :] = 150, 110, 70
        yield scene


def _flow(one, other):
    greys = (cv2.cvtColor(each.pixels, cv2.COLOR_RGBA2GRAY) for each in (one, other))
    return cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)


def _pulled(image, flow):
    """Each pixel, read from where its flow points."""
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(image, flow, None, flags, borderMode=cv2.BORDER_REPLICATE)


def _pushed(pixels, flow):
    """Each pixel, moved along its flow."""
    return _pulled(pixels, -_pulled(flow, -flow))


def smooth(rng, cast, times, is_nod):
    """15° each way. A turn is morphed between real stills, and a nod is drawn from their depth."""
    while len(turn := cast.turn(rng, "live")) < 15:
        pass
    front, sides = turn[0], (turn[3], turn[8])
    wall, places, unit = _stage(rng, times, front)
    flows = [_flow(front, side) for side in sides]
    relief = (flows[1] - flows[0])[..., 0] / 2
    for share, place in zip(np.sin(2 * np.pi * times / rng.uniform(1.5, 3)).tolist(), places, strict=True):
        if is_nod:
            pixels = _pushed(front.pixels, np.dstack([0 * relief, share * relief]))
        else:
            side, flow, part = sides[share > 0], flows[share > 0], abs(share)
            blend = cv2.addWeighted(front.pixels, 1 - part, _pulled(side.pixels, flow), part, 0)
            pixels = _pushed(blend, part * flow)
        yield _stood(wall, replace(front, pixels=pixels), place, unit)


def two_photos(rng, cast, times):
    """Cuts back and forth between two photos of one person, 15° or 30° apart, with no edge in view."""
    turn = cast.turn(rng)
    wall, places, unit = _stage(rng, times, turn[0])
    pair, every = (turn[0], turn[rng.choice([3, 4])]), rng.choice([1, 2, 4])
    for index, place in enumerate(places):
        yield _stood(wall, pair[index // every % 2], place, unit)


def swap(rng, cast, times):
    """A live stranger turns, and from one frame to the next a photo of someone else is in their place."""
    turn, photo = cast.turn(rng), cast.photo(rng)
    wall, places, unit = _stage(rng, times, turn[0])
    for seconds, place in zip(times, places, strict=True):
        yield _stood(wall, _at(turn, seconds) if seconds < SWAP_AT else photo, place, unit)


ATTACKS = {
    **{f"{shape} print": partial(printed, shape=shape) for shape in ("flat", "bent", "folded", "rippled")},
    "nose fold": partial(printed, shape="folded", imitates_head=True),
    "cut-out": partial(printed, shape="cut-out"),
    "screen": partial(screen, is_close=False),
    "close screen": partial(screen, is_close=True),
    "two photos": two_photos,
    "swap": swap,
}
BONA_FIDE = {
    "bare": person,
    "mask": partial(person, kind="live-mask"),
    "sunglasses": partial(person, kind="live-sunglasses"),
    "small turn": partial(smooth, is_nod=False),
    "nod": partial(smooth, is_nod=True),
    **{f"before a {frame}": partial(person, before=frame) for frame in ("window", "door", "picture")},
    "behind a counter": partial(person, before="door", has_counter=True),
}
RATES = {"small turn": 25}
"""Frames a second, where that is not 5."""
