"""The accuracy tables of README.md and docs/results/accuracy.md, from the public photo sets.

    python -m benchmarks.accuracy DATA --work FOLDER [--write]

benchmarks/README.md says what DATA holds.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tables
from benchmarks.accuracy import ablation, photo_sets, promise, recognition
from benchmarks.accuracy.cells import Rows
from benchmarks.accuracy.drawing import Studio
from benchmarks.accuracy.recognition import pooled
from benchmarks.accuracy.splits import Folds, Splits, fold
from benchmarks.accuracy.systems import Peer, Recipe
from demiface import pipeline
from demiface.evaluation.protocols import Protocol, read_protocol
from demiface.evaluation.setup import Setup


def _protocols(splits: Splits) -> Folds:
    return pooled(splits.protocols())


def _cover_sets(splits: Splits) -> Folds:
    return [fold((), photos) for photos, _ in recognition.cover_sets(splits).values()]


@dataclass(frozen=True)
class Table:
    """`folds` hold every photo that `rows` reads. A table of `web_photos` leaves `classic` out."""

    corner: str
    rows: Callable[[Recipe, Splits], Rows] | None
    folds: Callable[[Splits], Folds] = _protocols
    peer_rows: Callable[[Peer, Recipe, Splits], Rows] | None = None
    peer_label: str = ""
    web_photos: bool = False


TABLES = {
    "headline": Table(
        "percent",
        recognition.headline,
        peer_rows=recognition.peer_headline,
        peer_label="OpenCV's YuNet and SFace, naming as many strangers",
    ),
    "protocols": Table("protocol", recognition.protocols),
    "peer": Table("protocol", None, peer_rows=recognition.beside_the_peer),
    "covers": Table("photos", recognition.covers, _cover_sets),
    "refusals": Table("photos of the protocols", promise.refusals),
    "groups": Table("group", promise.groups),
    "rates": Table("`--false-match`", promise.rates),
    "pairs": Table("pairs from", promise.pairs),
    "growth": Table("people", promise.growth, lambda splits: pooled(splits.growth()), web_photos=True),
    "many": Table("a stranger", promise.many, lambda splits: [own for own, _ in splits.many().values()]),
    "odd-cameras": Table(
        "six enrolled photos are", promise.odd_cameras, lambda splits: pooled(splits.odd_cameras())
    ),
    "odd-flaws": Table(
        "flaw",
        promise.odd_flaws,
        lambda splits: [one for sides in splits.odd_flaws().values() for side in sides for one in side],
    ),
    "more": Table("protocol", recognition.more, lambda splits: pooled(splits.sets.more), web_photos=True),
    "ablation": Table("left out", ablation.rows, ablation.folds),
    "hard": Table(
        "enrolled, then searched", recognition.hard, lambda splits: pooled(splits.hard()), web_photos=True
    ),
}


def side_by_side(corner: str, parts: dict[str, Rows]) -> str:
    """Each part's label stands before its first column."""
    header, columns = [corner], []
    for label, rows in parts.items():
        names = list(dict.fromkeys(name for row in rows.values() for name in row))
        header += [": ".join(filter(None, (label, names[0]))), *names[1:]] if names else []
        columns += [(rows, name) for name in names]
    labels = dict.fromkeys(label for rows in parts.values() for label in rows)
    return tables.markdown(
        header, ([label, *(rows[label].get(name, "") for rows, name in columns)] for label in labels)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the drawn photos between runs")
    parser.add_argument("--recipe", nargs="+", choices=pipeline.NAMES, default=pipeline.NAMES)
    parser.add_argument("--network", type=Path, help="deep's face network; the peer keeps SFace")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument(
        "--clear", type=Path, help="a protocol's CSV file, in place of the seeded split of web photos"
    )
    parser.add_argument("--people", type=int, help="so many of each set, 20 or more, for a quick trial")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    options = parser.parse_args()
    if options.write and (options.people or options.network):
        parser.error("The docs' tables are for all people, and for SFace.")

    options.work.mkdir(parents=True, exist_ok=True)
    studio = Studio(options.work / "photos")
    clear = read_protocol(options.clear).folds[0] if options.clear else None
    splits = Splits(photo_sets.read(options.data, options.work, options.people), studio, clear)
    chosen = {name: TABLES[name] for name in options.only}
    folds = {name: table.folds(splits) for name, table in chosen.items()}
    studio.finish(set(Protocol(pooled(folds)).paths))

    setup, columns = Setup(face="central", network=options.network), {name: [] for name in chosen}
    for name in options.recipe:
        own = {key: folds[key] for key, table in chosen.items() if name == "deep" or not table.web_photos}
        label = options.network.name if options.network and name == "deep" else name
        recipe = Recipe(f"`{label}`", name, setup, pooled(own))
        for key in own:
            columns[key].append(recipe)
    needs_peer = any(table.peer_rows for table in chosen.values())
    peer = Peer(options.work / "peer", _protocols(splits)) if needs_peer else None
    for name, table in chosen.items():
        parts = {recipe.label: table.rows(recipe, splits) for recipe in columns[name] if table.rows}
        if peer and table.peer_rows:
            parts[table.peer_label] = table.peer_rows(peer, columns[name][0], splits)
        if parts:
            tables.publish(name, side_by_side(table.corner, parts), options.write)


if __name__ == "__main__":
    main()
