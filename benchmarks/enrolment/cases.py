"""Who has which photos already, and which second photos are offered under their name."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from benchmarks.accuracy.drawing import Studio
from benchmarks.accuracy.photo_sets import by_person, shuffled
from demiface import demo
from demiface.evaluation.protocols import Sample, read_protocol

FIT_PEOPLE, COVERED_PEOPLE = 300, 100
COVERS = ("mask", "sunglasses")


@dataclass
class Case:
    """Each by person. A second photo is true under its own person's name, and a stranger's elsewhere."""

    stored: dict[str, list[Path]] = field(default_factory=dict)
    offered: dict[str, list[Path]] = field(default_factory=dict)


def of_protocols(folder: Path) -> dict[str, Case]:
    cases: dict[str, Case] = defaultdict(Case)
    for file in sorted(folder.glob("*.csv")):
        for fold in read_protocol(file).folds:
            probes = by_person(fold.probes)
            for person, photos in by_person(fold.enrolled).items():
                if person in probes:
                    cases[file.stem].stored[person] = [photo.path for photo in photos]
                    cases[file.stem].offered[person] = [photo.path for photo in probes[person]]
    return dict(cases)


def for_fitting(folder: Path, work: Path) -> dict[str, Case]:
    """Web photos of people who are in no protocol, and ORL's, under every pairing of drawn covers."""
    studio, cases = Studio(work / "drawn"), defaultdict(Case)
    web = by_person(
        Sample(f"fit/{path.name}", path, path.parent.name) for path in sorted(folder.glob("*/*.jpg"))
    )
    sets = {
        "web": [own[:2] for own in shuffled(web).values() if len(own) > 1][:FIT_PEOPLE],
        "ORL": [
            [Sample(f"orl/{who}/{number}.png", demo.photo(who, number), who) for number in range(1, 7)]
            for who in (*demo.PEOPLE, *demo.STRANGERS)
        ],
    }

    def under(cover: str, photos: list[Sample]) -> list[Path]:
        return [(photo if cover == "bare" else studio.covered(photo, cover)).path for photo in photos]

    for (name, people), old, new in product(sets.items(), *[("bare", *COVERS)] * 2):
        case = cases[f"{name}: {old}, then {new}"]
        for first, *later in people if old == new == "bare" else people[:COVERED_PEOPLE]:
            case.stored[first.person], case.offered[first.person] = under(old, [first]), under(new, later)
    studio.finish({*stored_in(cases), *offered_in(cases)})
    return dict(cases)


def stored_in(cases: dict[str, Case]) -> list[Path]:
    return [path for case in cases.values() for own in case.stored.values() for path in own]


def offered_in(cases: dict[str, Case]) -> list[Path]:
    return [path for case in cases.values() for own in case.offered.values() for path in own]
