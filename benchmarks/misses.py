"""What adding missed frames gains on real masks: python -m benchmarks.misses DATA --work FOLDER

The galleries are those of the protocol `mask`: one bare photo of half of MFR2's people, among web photos.
The other half are strangers. A visit is one masked photo. Each of a person's visits is in turn the later one,
and their others come first. At those, reception enrols each missed photo, unless enrolment refuses it.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import demiface
from benchmarks.accuracy import photo_sets
from benchmarks.accuracy.photo_sets import by_person
from benchmarks.accuracy.splits import BYSTANDERS, everyone, firsts, halves
from benchmarks.timing import heading, row
from demiface.evaluation.protocols import Fold, Sample


def named(gallery: demiface.Gallery, photos: Iterable[Sample]) -> dict[Sample, str | None]:
    photos = list(photos)
    lines = gallery.identify_all([photo.path for photo in photos], face="central", top=1)
    return {
        photo: line.faces[0].person if line.faces else None for photo, line in zip(photos, lines, strict=True)
    }


def add_misses(
    gallery: demiface.Gallery, visits: list[Sample], force: bool, counts: Counter[str]
) -> set[str]:
    """Gives the people who were missed."""
    missed = set()
    for visit in visits:
        if named(gallery, [visit])[visit] != visit.person:
            (line,) = gallery.enrol_all([(visit.person, visit.path)], face="central", force=force)
            counts[line.error.code if line.error else "added"] += 1
            missed.add(visit.person)
    return missed


def measure(
    fold: Fold, folder: Path, force: bool, outcomes: dict[str, Counter[str]], offers: Counter[str]
) -> None:
    start, changed = folder / "start.db", folder / "changed.db"
    with demiface.Gallery(start, recipe="deep") as gallery:
        list(gallery.enrol_all([(photo.person, photo.path) for photo in fold.enrolled], face="central"))
        before = named(gallery, fold.probes)
    enrolled = {photo.person for photo in fold.enrolled}
    strangers = [photo for photo in fold.probes if photo.person not in enrolled]
    visits = [own for person, own in by_person(fold.probes).items() if person in enrolled and len(own) > 1]
    for turn in range(max(map(len, visits))):
        later = [own[turn] for own in visits if turn < len(own)]
        with demiface.Gallery(shutil.copy(start, changed)) as gallery:
            missed = add_misses(
                gallery, [one for own in visits for one in own if one not in later], force, offers
            )
            after = named(gallery, later + strangers)
        for when, names in ("before", before), ("after", after):
            for photo in later:
                outcomes[when].update(
                    {
                        "visits": 1,
                        "named": names[photo] == photo.person,
                        "misnamed": names[photo] not in (None, photo.person),
                        "visits after a miss": photo.person in missed,
                        "named after a miss": photo.person in missed and names[photo] == photo.person,
                    }
                )
            outcomes[when]["strangers"] += len(strangers)
            outcomes[when]["strangers named"] += sum(names[photo] is not None for photo in strangers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--force", action="store_true", help="Reception overrules `different_faces`.")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    sets = photo_sets.read(options.data, options.work)
    others = [photo for photo in everyone(firsts(sets.web)) if photo.person not in sets.unmasked][:BYSTANDERS]
    outcomes: dict[str, Counter[str]] = {"before": Counter(), "after": Counter()}
    offers: Counter[str] = Counter()
    for fold in halves(firsts(sets.unmasked), sets.masked, others):
        with tempfile.TemporaryDirectory() as folder:
            measure(fold, Path(folder), options.force, outcomes, offers)
    heading("", "later visits named", "of people who were missed before", "misnamed", "strangers named")
    for when, count in outcomes.items():
        row(
            when,
            f"{count['named']}/{count['visits']}: {100 * count['named'] / count['visits']:.1f}",
            f"{count['named after a miss']}/{count['visits after a miss']}",
            count["misnamed"],
            f"{count['strangers named']}/{count['strangers']}",
        )
    print(f"\nMissed photos offered to enrolment: {dict(offers)}")


if __name__ == "__main__":
    main()
