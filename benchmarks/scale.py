"""One photo's search in a warm process, as a gallery of generated people grows.

Each generated person has one template, whose every value is that of a random real one. They are written to
real gallery files, about 10 kB a person for deep, and searched through `Gallery.identify`.
"""

import argparse
import itertools
import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from timing import heading, machine, row, run

import demiface
from demiface.parallel import batch
from demiface import recipes
from demiface.io.sources import gather
from demiface.gallery.store.database import Database
from demiface.gallery.store.names import bucket
from demiface.gallery.store.records import NewPhoto, Store, touch

SEARCHES = 30
# Enrolling a million people one by one would take several times as long.
COPIES_OF_THE_FIRST = (
    "INSERT INTO people (id, bucket, name) VALUES (:id, :bucket, :id)",
    "INSERT INTO photos SELECT :id, :id, 1, padding, source, sha256, added, box FROM photos WHERE id = 1",
    "INSERT INTO crops SELECT :id, padding, placement, png FROM crops WHERE photo = 1",
    "INSERT INTO vectors SELECT :id, 1, :id, padding, :vector, occlusion FROM vectors WHERE id = 1",
    "INSERT INTO cells (vector, cells) VALUES (:id, :cells)",
)


def generate(path: Path, size: int, recipe_name: str, photos: Path) -> None:
    recipe = recipes.load(recipe_name)
    store = Store(Database.create(path, recipe.name, recipe.fingerprint))
    if store.state().edition.fingerprint != recipe.fingerprint:
        sys.exit(f"{path} is from another release. Delete it.")
    if (held := store.count("people")) >= size:
        return
    looks = batch.look(list(gather(photos))[:200], batch.Plan(recipe_name, face="central"))
    real = [sighting for look in looks for sighting in look.faces]
    vectors = np.stack([sighting.template.vector for sighting in real])
    if not held:
        crop = replace(real[0].crop, pixels=real[0].crop.pixels[:1, :1])
        store.add(1, "1", NewPhoto("generated", b"", real[0].box, crop, real[0].template))
    rng, columns = np.random.default_rng(held), np.arange(vectors.shape[1])
    for start in range(max(1, held) + 1, size + 1, 10_000):
        ids = range(start, min(size + 1, start + 10_000))
        mixed = vectors[rng.integers(len(real), size=(len(ids), len(columns))), columns]
        rows = [
            {
                "id": number,
                "bucket": bucket(str(number)),
                "vector": vector.tobytes(),
                "cells": one.template.cells,
            }
            for number, vector, one in zip(ids, mixed, itertools.cycle(real), strict=False)
        ]
        with store.database.writing() as connection:
            for statement in COPIES_OF_THE_FIRST:
                connection.executemany(statement, rows)
            touch(connection)


def search(path: Path, photos: Path) -> None:
    """Prints the seconds of the first search, which loads the gallery, and the median of later ones."""
    times = []
    with demiface.Gallery(path, create=False) as gallery:
        for source in list(gather(photos))[-SEARCHES - 1 :]:
            began = time.perf_counter()
            gallery.identify(source, face="central")
            times.append(time.perf_counter() - began)
    print(json.dumps([times[0], median(times[1:])]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of real faces")
    parser.add_argument("--galleries", type=Path, required=True, help="a folder to keep the galleries in")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 100_000, 300_000, 1_000_000])
    parser.add_argument("--step", choices=["generate", "search"], help="do only this, in this process")
    options = parser.parse_args()
    paths = {size: options.galleries / f"{options.recipe}-{size}.db" for size in options.sizes}
    if options.step:
        for size, path in paths.items():
            if options.step == "generate":
                generate(path, size, options.recipe, options.photos)
            else:
                search(path, options.photos)
        return
    again = [sys.executable, *sys.argv, "--step"]
    run(*again, "generate")
    print(machine())
    heading("people", "first search, s", "later ones, ms", "ratio", "peak MB")
    smallest = None
    for size in options.sizes:
        searched = run(*again, "search", "--sizes", size)
        first, later = json.loads(searched.lines[-1])
        smallest = smallest or later
        row(
            f"{size:,}",
            f"{first:.2f}",
            f"{later * 1000:.1f}",
            f"{later / smallest:.2f}×",
            f"{searched.peak_megabytes:.0f}",
        )


if __name__ == "__main__":
    main()
