"""The demo: people to enrol, and covered photos of them and of strangers, also made into a clip."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from demiface.demo import clip
from demiface.io import sources
from demiface.pipeline import Recipe
from demiface.synthetic import covers
from demiface.types import Pixels

PHOTOS = Path(__file__).parent / "photos"
TURN = sorted((Path(__file__).parent / "turn").glob("*.jpg"))
"""Photos of a head that turns from one side to the other."""
TURNING_PERSON = "newcomer"
CREDITS = (
    "Photos: the ORL Database of Faces, AT&T Laboratories Cambridge. The covers are drawn on.",
    "The turn: the Head Pose Image Database, by Gourier, Hall and Crowley. The print is drawn.",
)
PEOPLE = ("s5", "s6", "s10", "s11", "s12", "s22")
STRANGERS = ("s16", "s35")
ENROLLED_PHOTOS = (1, 3, 5)
# Seeds that draw plain, lifelike covers. Many other seeds draw odd patterns, which are meant for training.
STYLES = {"sunglasses": (11, 2, 10, 13), "mask": (5, 7, 11, 13), "scarf": (12, 2, 5, 11)}
_SEARCHED = ((2, "sunglasses"), (4, "mask"), (6, "scarf"))
# Each visit of the clip: the person, the cover, its first and last second, and its place across the frame.
_QUEUE = (
    ("s5", "mask", 0.4, 2.4, 0.5),
    ("s16", "mask", 2.4, 4.4, 0.5),
    ("s6", "sunglasses", 4.4, 6.4, 0.5),
    ("s10", "scarf", 7.4, 9.4, 0.27),
    ("s22", "mask", 7.6, 9.6, 0.73),
)
_CLIP_SIZE, _CLIP_FPS = (640, 360), 15
_TURN_FPS, _FINE = 5, {"qmax": "2"}


@dataclass(frozen=True)
class DemoFiles:
    """`truth` gives who is in each photo of `door`, by its file's name: None for a stranger.

    `visitors` gives the same for each visit of `clip`, in order of arrival.
    """

    people: Path
    door: Path
    truth: dict[str, str | None]
    clip: Path
    visitors: tuple[str | None, ...]


def photo(person: str, number: int) -> Path:
    return PHOTOS / person / f"{number}.png"


def with_cover(recipe: Recipe, pixels: Pixels, kind: str, seed: int) -> Pixels:
    """The cover is grey, as the photos are: a coloured one would be too easy to find."""
    landmarks = recipe.detector(pixels)[0].landmarks
    drawn = covers.draw(kind, pixels, landmarks, np.random.default_rng(seed))[0]
    return sources.read(Image.fromarray(drawn).convert("L"))


def set_up_liveness(folder: Path) -> tuple[Path, Path, Path]:
    """A photo to enrol, a clip of that person turning their head, and one of the photo as a swung print."""
    photo, turn, held = folder / f"{TURNING_PERSON}.jpg", folder / "turn.mp4", folder / "print.mp4"
    shutil.copyfile(TURN[len(TURN) // 2], photo)
    clip.write(turn, turning(), _TURN_FPS, options=_FINE)
    clip.write(held, swung(sources.read(photo)), _TURN_FPS, options=_FINE)
    return photo, turn, held


def turning() -> list[Pixels]:
    """A head that faces the camera, turns to each side, and faces it again."""
    photos = [sources.read(path) for path in TURN]
    return [photos[pose] for pose in (2, 2, 2, 3, 4, 3, 2, 1, 0, 1, 2)]


def swung(photo: Pixels) -> list[Pixels]:
    """A flat print of the photo, which makes the same moves."""
    return [clip.turned_print(photo, degrees) for degrees in (0, 0, 0, 15, 30, 15, 0, -15, -30, -15, 0)]


def set_up(folder: Path, recipe: Recipe) -> DemoFiles:
    visitors = tuple(person if person in PEOPLE else None for person, *_ in _QUEUE)
    scene = DemoFiles(folder / "people", folder / "door", {}, folder / "door.mp4", visitors)
    pictures = {}
    scene.door.mkdir(parents=True)
    for person in PEOPLE:
        (scene.people / person).mkdir(parents=True)
        for number in ENROLLED_PHOTOS:
            shutil.copyfile(photo(person, number), scene.people / person / f"{number}.png")
    for turn, person in enumerate(PEOPLE + STRANGERS):
        for number, kind in _SEARCHED:
            name = f"{person if person in PEOPLE else f'stranger-{person}'}-drawn-{kind}.png"
            covered = with_cover(recipe, sources.read(photo(person, number)), kind, STYLES[kind][turn % 4])
            Image.fromarray(covered).save(scene.door / name)
            scene.truth[name] = person if person in PEOPLE else None
            pictures[person, kind] = covered
    walks = [clip.Walk(pictures[person, kind], *when_and_where) for person, kind, *when_and_where in _QUEUE]
    clip.write(scene.clip, clip.frames_of(walks, _CLIP_SIZE, _CLIP_FPS), _CLIP_FPS)
    return scene
