"""People who were not trained on, gathered before one camera and given the very same covers."""

from dataclasses import dataclass

import numpy as np

from demiface import geometry
from training.samples import columns_of
from training.scenes import Scene
from training.sources import Source
from training.viewpoints import jitter
from training.workshop import Workshop

WEB_SITES, WEB_PEOPLE = 36, 24
STUDIO_SITES = 6
DETECTOR_ERROR = 0.3


@dataclass(frozen=True)
class Visit:
    site: int
    source: Source
    scene: Scene

    @property
    def is_studio(self) -> bool:
        """The camera is a real one, not a simulated one."""
        return self.site >= WEB_SITES


def visits(shop: Workshop) -> list[Visit]:
    planned = []
    for site in range(WEB_SITES + STUDIO_SITES):
        rng, is_web = shop.rng("site", site), site < WEB_SITES
        photos: dict[str, list[Source]] = {}
        for source in shop.held_out if is_web else shop.one_camera:
            photos.setdefault(source.person, []).append(source)
        camera = int(rng.integers(2**31)) if is_web and site % 4 else None
        covers = ["none", "sunglasses", ("mask", "scarf")[site % 2], ("hand", "object", "mask")[site % 3]]
        scenes = [Scene(cover, int(rng.integers(2**31)), camera) for cover in covers[:3]]
        scenes.append(Scene(covers[3], int(rng.integers(2**31)), camera, dressed=True))
        for person in rng.permutation(sorted(photos))[: WEB_PEOPLE if is_web else None]:
            first, own = rng.integers(10), photos[person]
            planned += [
                Visit(site, own[(first + turn) % len(own)], scene) for turn, scene in enumerate(scenes)
            ]
    return planned


def draw(shop: Workshop) -> None:
    shop.tabulate("visits", _Drawing(shop), list(enumerate(visits(shop))))


@dataclass(frozen=True)
class _Drawing:
    shop: Workshop

    def __call__(self, numbered: tuple[int, Visit]) -> dict[str, np.ndarray]:
        row, visit = numbered
        shot = visit.scene.shot(visit.source.pixels(), visit.source.landmarks)
        to_photo = geometry.frame_on(shot.landmarks)
        in_frame = geometry.transform_points(shot.landmarks, geometry.inverse(to_photo))
        astray = geometry.compose(jitter(self.shop.rng("visit", row), DETECTOR_ERROR), to_photo)
        return columns_of(shot.crop(geometry.transform_points(in_frame, astray)))
