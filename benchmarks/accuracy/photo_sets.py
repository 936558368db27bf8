"""The four public photo sets, as people and their photos. benchmarks/README.md gives the layouts."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import demiface
from benchmarks.tables import ROOT
from demiface.evaluation.protocols import Fold, Sample, read_protocol

People = dict[str, list[Sample]]
MOST_WEB_PEOPLE = 1200
WELL_LIT = (25, 20)
"""The furthest azimuth and elevation of Yale's lamp, in degrees."""


@dataclass(frozen=True)
class PhotoSets:
    """`web` holds at most two bare photos a person. Each of `neutral` and `smiling` holds one.

    `more` holds the further protocols that come as tables.
    """

    web: People
    sunglasses: People
    unmasked: People
    masked: People
    neutral: People
    smiling: People
    grey: People
    sunglasses_are_ours: bool
    more: dict[str, list[Fold]]


def by_person(photos: Iterable[Sample]) -> People:
    people: People = defaultdict(list)
    for photo in photos:
        people[photo.person].append(photo)
    return dict(people)


def shuffled(people: People, seed: int = 0) -> People:
    names = sorted(people)
    return {names[at]: people[names[at]] for at in np.random.default_rng(seed).permutation(len(names))}


def read(data: Path, work: Path, most_people: int | None = None) -> PhotoSets:
    """With `most_people`, each set is cut down to that many, for a quick trial."""
    labels = {row["path"]: row for row in _rows(data / "covers.csv")}

    def photos(*patterns: str) -> list[Sample]:
        paths = sorted(path for pattern in patterns for path in data.glob(pattern))
        if not paths:
            raise SystemExit(f"{data} holds no {' or '.join(patterns)}. See benchmarks/README.md.")
        return [Sample(path.relative_to(data).as_posix(), path, path.parent.name) for path in paths]

    def some(these: Iterable[Sample], most: int | None = most_people) -> People:
        return dict(list(shuffled(by_person(these)).items())[:most])

    trained_on = {line.split()[0] for line in (ROOT / "training/lfw-photos.txt").read_text().splitlines()}
    lfw = [photo for photo in photos("lfw/*/*.jpg") if photo.person not in trained_on]
    shaded = {name for name, row in labels.items() if row["covered"] == "eyes"} or _eyes_covered(lfw, work)
    bare = some((photo for photo in lfw if photo.name not in shaded), None)
    # Those with real sunglasses come first, then those who can be mates.
    wearers = some(photo for photo in lfw if photo.name in shaded)
    order = sorted(bare, key=lambda person: (person not in wearers, len(bare[person]) < 2))
    mfr2, masks = photos("mfr2/*/*.png"), _masks(data, labels)
    groups = {row["face_id"]: row["face_eth"] for row in _rows(data / "london/london_faces_info.csv")}

    def london(expression: str) -> People:
        found = []
        for photo in photos(f"london/{expression}_front/*.jpg", f"london/*/{expression}.jpg"):
            person = photo.person if photo.person.isdigit() else photo.path.stem.partition("_")[0]
            group = groups.get(person) or labels.get(photo.name, {}).get("group", "")
            found.append(replace(photo, name=f"london/{person}/{expression}.jpg", person=person, group=group))
        return some(found)

    return PhotoSets(
        web={
            person: bare[person][:2]
            for person in order[: 3 * most_people if most_people else MOST_WEB_PEOPLE]
        },
        sunglasses=wearers,
        unmasked=some(photo for photo in mfr2 if photo.name not in masks),
        masked=some(photo for photo in mfr2 if photo.name in masks),
        neutral=london("neutral"),
        smiling=london("smiling"),
        grey=some(filter(_is_well_lit, photos("yale/*/*A[+-]*.p[gn][mg]"))),
        sunglasses_are_ours=not any(row["covered"] == "eyes" for row in labels.values()),
        more={file.stem: list(read_protocol(file).folds) for file in sorted(data.glob("more/*.csv"))},
    )


def _rows(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines())) if file.exists() else []


def _masks(data: Path, labels: dict[str, dict[str, str]]) -> set[str]:
    published = data / "mfr2/mfr2_labels.txt"
    if not published.exists():
        if masks := {name for name, row in labels.items() if name.startswith("mfr2/") and row["covered"]}:
            return masks
        raise SystemExit(f"{published} is missing.")
    rows = filter(None, csv.reader(published.read_text().splitlines(), skipinitialspace=True))
    return {f"mfr2/{who}/{who}_{int(at):04}.png" for who, at, kind in rows if kind.strip() != "no-mask"}


def _eyes_covered(photos: list[Sample], work: Path) -> set[str]:
    """Model-labelled, by our own occlusion map."""
    kept = work / "eyes-covered.json"
    if not kept.exists():
        lines = demiface.check_all([photo.path for photo in photos], recipe="deep", face="central")
        parts = (set(line.faces[0].occlusion.parts if line.faces else ()) for line in lines)
        found = [
            photo.name
            for photo, own in zip(photos, parts, strict=True)
            if own & {"eyes", "mouth"} == {"eyes"}
        ]
        kept.write_text(json.dumps(found))
    return set(json.loads(kept.read_text()))


def _is_well_lit(photo: Sample) -> bool:
    angles = re.findall(r"[AE][+-](\d+)", photo.path.stem)
    return all(int(angle) <= most for angle, most in zip(angles, WELL_LIT, strict=True))
