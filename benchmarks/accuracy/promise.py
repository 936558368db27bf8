"""Whether strangers stay unnamed: at other rates, in pairs, in large galleries, in many frames, by group."""

from itertools import cycle, islice

import numpy as np
from photos import Album, Fold, Photo, protocol, rows_of
from searches import named, searched, share, strangers_named, table

from demiface.recipes import trials
from demiface.types import Outcome


def _protocols(album: Album, prefix: tuple[str, ...] = ("",)) -> list[Fold]:
    files = sorted(album.data.glob("protocols/*.csv"))
    return [
        fold for file in files if file.stem.startswith(prefix) for fold in protocol(album.data, file.stem)
    ]


def rates(album: Album) -> None:
    results = {rate: searched(album, _protocols(album), rate) for rate in (0.1, 0.01, 0.001)}
    rows = [(str(rate), strangers_named(each), named(each)) for rate, each in results.items()]
    table("Searches of every protocol", ("--false-match", "strangers named", "mates named"), rows)


def pairs(album: Album) -> None:
    """Two photos, and no gallery to learn from."""
    matcher, rows = album.recipe.matcher(album.recipe.judge), []
    for name in (
        "studio",
        "studio-sunglasses-both",
        "studio-scarf-both",
        "studio-hand",
        "mask-both",
        "sunglasses-both",
        "grey-crops",
    ):
        accepted: dict[bool, list[bool]] = {True: [], False: []}
        for fold in protocol(album.data, name):
            album(fold.photos())
            for person, photos in fold.enrolled.items():
                if own := album(photos[:1]):
                    alone = trials.roster_of(matcher, [own])
                    for frames, searcher in fold.searches:
                        found = album(frames)
                        is_match = bool(found) and alone.verify(found, 0, 0.001).outcome is Outcome.MATCH
                        accepted[searcher == person].append(is_match)
        rows.append((name, share(accepted[False]), 100 * np.mean(accepted[True])))
    table("verify, on every pair of photos", ("pairs from", "strangers accepted", "mates accepted"), rows)


def growth(album: Album) -> None:
    """Everyone is enrolled from one photo, and searches a gallery of the others with each of theirs."""
    people = {}
    for fold in _protocols(album):
        for photos, person in [*((photos, name) for name, photos in fold.enrolled.items()), *fold.searches]:
            people.setdefault(person, {}).update(dict.fromkeys(photos))
    album(photo for photos in people.values() for photo in photos)
    everyone = [found for photos in people.values() if (found := album(list(photos)[:3]))]
    everyone = [everyone[place] for place in np.random.default_rng(0).permutation(len(everyone))]
    matcher, rows = album.recipe.matcher(album.recipe.judge), []
    for size in (10, 100, 400, len(everyone)):
        strangers, mates = [], []
        for start in range(0, len(everyone) - size + 1, size):
            group = everyone[start : start + size]
            roster = trials.roster_of(matcher, [own[:1] for own in group])
            for number, own in enumerate(group):
                strangers += [
                    roster.search([photo], 0.01, without=number).person is not None for photo in own
                ]
                mates += [roster.search([photo], 0.01).person == number for photo in own[1:]]
        rows.append(
            (size, f"{matcher.judge.threshold(0.01, size):.2f}", share(strangers), 100 * np.mean(mates))
        )
    table("As the gallery grows", ("people", "threshold", "strangers named", "mates named"), rows)


def many(album: Album) -> None:
    rows = []
    for folder in ("london", "yale"):
        people = {
            person.name: [Photo(str(path.relative_to(album.data))) for path in sorted(person.iterdir())]
            for person in sorted((album.data / folder).iterdir())
        }
        thirds = [list(people)[start::3] for start in range(3)]
        turns = [thirds[turn:] + thirds[:turn] for turn in range(3)]
        frames = [
            Fold(
                {name: people[name][start : start + 1] for name in one + other},
                [(list(islice(cycle(people[name]), 30)), name) for name in strangers],
            )
            for one, other, strangers in turns
            for start in range(0, 9, 2)
        ]
        rows.append((folder, "thirty frames of a stranger", strangers_named(searched(album, frames))))
        flags: dict[str, list[bool]] = {"one photo": [], "every photo": []}
        for one, other, strangers in turns:
            enrolled = {name: people[name][-1:] for name in one} | {name: people[name] for name in other}
            fold = Fold(enrolled, [([photo], name) for name in strangers for photo in people[name]])
            for each in searched(album, [fold]):
                flags["one photo"].append(each.named in one)
                flags["every photo"].append(each.named in other)
        rows += [
            (folder, f"taken for someone enrolled with {kind}", share(each)) for kind, each in flags.items()
        ]
    table("Many frames, and many photos", ("people", "case", "strangers named"), rows)


def groups(album: Album) -> None:
    labelled = [row for row in rows_of(album.data / "covers.csv") if row["group"]]
    searches, rows = searched(album, _protocols(album, ("studio", "kiosk"))), []
    for group in sorted({row["group"] for row in labelled}):
        paths = [row["path"] for row in labelled if row["group"] == group]
        alarms = [template.occlusion.covered for template in album(map(Photo, paths))]
        own = [each for each in searches if each.person in {path.split("/")[1] for path in paths}]
        counts = (named(own), strangers_named(own)) if own else ("", "")
        rows.append((group, f"{sum(alarms)}/{len(alarms)}", *counts))
    table("By group", ("group", "clear faces called covered", "mates named", "strangers named"), rows)
