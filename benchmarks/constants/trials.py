"""Galleries and searches of people who are in no protocol, under simulated cameras and covers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.constants import cameras
from demiface import pipeline
from demiface.errors import PhotoError
from demiface.io.sources import source_of
from demiface.pipeline import reference_faces
from demiface.pipeline.photo import Plan, crops_of
from demiface.types import Crop

STUDIOS, SITTERS, FLAWED_CAMERAS = 6, 60, 76
FRONTAL, TURNED = 12, 22
"""Degrees of yaw."""


class Shot(NamedTuple):
    """One photo of a person, and the changes made to it in turn: each a name in `cameras`, and arguments."""

    person: str
    photo: int
    changes: tuple[tuple, ...] = ()

    def then(self, *change: object) -> "Shot":
        return self._replace(changes=(*self.changes, change))


@dataclass(frozen=True)
class Trial:
    """One gallery and its searches. The promise must hold in each `family`, and at each `site` of it.

    `bystanders` only fill the gallery. A stranger who is taken for one of them does not count.
    """

    family: str
    site: str
    enrolled: Sequence[Shot]
    probes: Sequence[Shot]
    is_claim: bool = False
    bystanders: Sequence[Shot] = ()


class Faces:
    """The web photos of a folder of people, and the ORL photos that come with the package."""

    def __init__(self, folder: Path) -> None:
        plan = Plan(pipeline.load("deep").spec, "central")
        self.crops: dict[Shot, Crop] = {}
        for person in sorted(folder.iterdir()):
            for number, file in enumerate(sorted(person.iterdir())):
                try:
                    self.crops[Shot(person.name, number)] = crops_of(plan, source_of(file))[0]
                except PhotoError:
                    continue
        self.web = list(self.crops)
        self.yaw = {
            shot: abs(pipeline.analyse([crop])[0].quality.measures["yaw"])
            for shot, crop in self.crops.items()
        }
        self._mean_face = np.mean([crop.pixels for crop in list(self.crops.values())[:500]], 0)
        crops, people = reference_faces.crops()
        self.orl = [Shot(f"orl-{person}", number) for number, person in enumerate(people)]
        self.crops |= dict(zip(self.orl, crops, strict=True))

    def crop(self, shot: Shot) -> Crop:
        crop = self.crops[shot._replace(changes=())]
        for change in shot.changes:
            crop = self._change(*change)(crop)
        return crop

    @cache  # noqa: B019 (there is one Faces for the whole run)
    def _change(self, name: str, *arguments: object) -> cameras.Change:
        if name == "studio":
            arguments = (*arguments, self._mean_face)
        change = getattr(cameras, name)
        return change(*arguments) if arguments else change


def _by_person(shots: Iterable[Shot]) -> list[list[Shot]]:
    people: dict[str, list[Shot]] = {}
    for shot in shots:
        people.setdefault(shot.person, []).append(shot)
    return [people[name] for name in np.random.default_rng(0).permutation(sorted(people))]


def _all(shots: Iterable[Shot], *change: object) -> list[Shot]:
    return [shot.then(*change) for shot in shots]


def _wearing(shots: Sequence[Shot], kind: str, style: int | None = None) -> list[Shot]:
    return list(shots) if kind == "bare" else _all(shots, "cover", kind, style)


def _halves(family: str, site: str, enrolled: Sequence[Shot], probes: Sequence[Shot]) -> Iterator[Trial]:
    """Each person is a mate in one gallery, and a stranger in the other."""
    people = _by_person(enrolled)
    for half in (0, 1):
        yield Trial(family, site, [shot for own in people[half::2] for shot in own], probes)


def _web(faces: Faces) -> Iterator[Trial]:
    people = _by_person(faces.web)
    mates = [own for own in people if len(own) > 1][:300]
    enrolled = [own[0] for own in mates]
    probes = [own[1] for own in mates] + [own[0] for own in people if len(own) == 1][:700]
    for searched in ("bare", "mask", "sunglasses"):
        searches = _wearing(probes, searched)
        for kind in ("bare", "mask", "sunglasses"):
            family = "web photos" if kind == "bare" else "web photos, enrolled under cover"
            gallery, site = _wearing(enrolled, kind), f"{kind}, then {searched}"
            yield Trial(family, site, gallery, searches)
            yield Trial(family, site, gallery[:60], searches[:60] + searches[-400:])
            yield Trial(family, site, gallery[60:75], searches[60:75] + searches[300:700])
            for at in range(40):
                strangers = searches[300 + 16 * at :][:30]
                yield Trial("pairs of web photos", site, [gallery[at]], [searches[at], *strangers], True)
    yield Trial("web photos", "tight crops", _all(enrolled[:200], "tight"), _all(probes[100:800], "tight"))


def _one_camera(
    name: str,
    enrolled: list[Shot],
    probes: list[Shot],
    covers: Sequence[str],
    style: int | None,
    web: list[Shot],
) -> Iterator[Trial]:
    """Whole galleries, small ones and pairs from one camera, and a few of its photos among web photos."""
    worn, present = covers[0], {shot.person for shot in enrolled}
    others = [shot for shot in web if shot.person not in present]
    for searched in ("bare", *covers):
        searches = _wearing(probes, searched, style)
        for kind in ("bare", worn):
            gallery, site = _wearing(enrolled, kind, style), f"{name}: {kind}, then {searched}"
            yield from _halves("one camera", site, gallery, searches)
            yield Trial("one camera, few people", site, gallery[:6], searches)
            if kind != searched and kind != "bare":
                continue
            yield Trial("one camera, few people", site, gallery[6:8], searches)
            yield Trial("one camera among web photos", site, gallery[8:12], searches, bystanders=web[:40])
            yield Trial("one camera among web photos", site, gallery[:20], searches, bystanders=others)
            for shot in gallery[12:18]:
                yield Trial("pairs from one camera", site, [shot], searches, True)
    bare, second = enrolled, _wearing(enrolled, worn, style)
    searches = _wearing(probes, worn, style)
    for count in (3, len(second)):
        yield from _halves("a second photo, under cover", f"{name}: {count}", bare + second[:count], searches)


def _studios(faces: Faces, web: list[Shot]) -> Iterator[Trial]:
    known = {shot.person for shot in web[:40]}
    people = [sorted(own, key=faces.yaw.get) for own in _by_person(faces.web) if own[0].person not in known]
    sitters = [own for own in people if len(own) > 1 and faces.yaw[own[1]] < FRONTAL]
    turners = [own for own in people if faces.yaw[own[0]] < FRONTAL and faces.yaw[own[-1]] > TURNED]
    for seed in range(STUDIOS):
        own = (sitters * 2)[seed * SITTERS % len(sitters) :][:SITTERS]
        enrolled = _all((shots[0] for shots in own), "studio", seed)
        # Half of the studios see each person on another day, and half of them a minute later.
        again = [shots[1] if seed % 2 else shots[0].then("another_sitting") for shots in own]
        covers = (("sunglasses", "scarf"), ("mask", "sunglasses"), ("scarf", "hand"))[seed // 2]
        yield from _one_camera(f"studio {seed}", enrolled, _all(again, "studio", seed), covers, seed, web)
        if seed % 2 == 0:
            # Different covers hide the shared camera from the capture embedding, but not from the embedder.
            gallery, searches = (
                _wearing(each, covers[0]) for each in (enrolled, _all(again, "studio", seed))
            )
            site = f"studio {seed}: each their own {covers[0]}"
            yield Trial("one camera, different covers", site, gallery[:2], searches)
            yield Trial("one camera, different covers", site, gallery[2:8], searches, bystanders=web[:40])
            for shot in gallery[8:48]:
                yield Trial("pairs in different covers", site, [shot], searches, True)
    enrolled, probes = (_all((own[at] for own in turners[:100]), "studio", 0) for at in (0, -1))
    passers = [own[0] for own in people if len(own) == 1 and faces.yaw[own[0]] > TURNED]
    probes += _all(passers[:150], "studio", 0)
    again = _all((own[-1].then("another_sitting") for own in turners[:100]), "studio", 0)
    for kind in ("mask", "sunglasses"):
        family, searches = "one camera, heads turned", _wearing(probes, kind)
        yield from _halves(family, kind, enrolled, searches)
        yield from _halves(family, f"{kind}, a second photo", enrolled + _wearing(again, kind), searches)

    frontal = [own[0] for own in people if faces.yaw[own[0]] < FRONTAL]
    clean = _all(frontal[-30:], "studio", 1)
    for seed in range(FLAWED_CAMERAS):
        shots = _all(frontal[40 * seed % (len(frontal) - 70) :][:40], "studio", 1)
        shots = _all(_wearing(shots, ("bare", "bare", "bare", "mask")[seed % 4], seed), "flawed", seed)
        site, odd, strangers = f"flaw {seed}", shots[:4], shots[4:]
        yield Trial("a shared flaw", site, odd, strangers, bystanders=web[:40])
        yield Trial("a shared flaw", site, odd[:1], strangers, bystanders=clean)
        yield Trial("a shared flaw", site, odd[1:], strangers, bystanders=clean)
        before = odd[0]._replace(changes=odd[0].changes[:1])
        yield Trial("a shared flaw", site, [before, odd[0]], strangers, bystanders=clean)
        for shot in odd[:3]:
            yield Trial("pairs with a shared flaw", site, [shot], strangers, True)


def trials(faces: Faces) -> list[Trial]:
    web = [own[0] for own in _by_person(faces.web) if len(own) > 1][:200]
    orl = _by_person(faces.orl)
    enrolled, probes = [own[0] for own in orl], [shot for own in orl for shot in own[1:]]
    return [
        *_web(faces),
        *_studios(faces, web),
        *_one_camera("ORL", enrolled, probes, ("sunglasses", "scarf"), 6, web),
        *_one_camera("ORL", enrolled, probes, ("mask", "sunglasses"), None, web),
    ]
