"""The staff list at size, without any face being analysed: python -m benchmarks.staff_list

An unchanged `sync` is a whole process, beside one that only hashes the same files.
The rest run in a warm one.
"""

import argparse
import hashlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import demiface
from benchmarks.timing import DEMIFACE, heading, machine, row, run
from demiface import demo
from demiface.gallery.store import names, rows
from demiface.gallery.store.database import Database
from demiface.gallery.store.records import touch
from demiface.gallery.store.rows import PersonRow, PhotoRow, TemplateRow

HASH_ALL = """import hashlib, pathlib, sys
for file in pathlib.Path(sys.argv[1]).glob("*.jpg"): hashlib.sha256(file.read_bytes())"""
GIVEN, FAMILY = ("Émile", "Søren", "Mary-Jane", "Łukasz", "Zoe"), ("O’Brien", "Nowak", "Müller", "Adams")


def office(folder: Path, people: int, photo_bytes: int) -> Path:
    """A gallery and its list. Everyone has one real template, and a file of their own, of random bytes."""
    folder.mkdir()
    path, rng, lines = folder / "staff.db", np.random.default_rng(0), ["person,label,expires,path"]
    with demiface.Gallery(path) as gallery:
        list(gallery.enrol_all([demiface.Entry("first", demo.photo("s10", 1), listed_in="table")]))
    lines.append(f"first,,,{demo.photo('s10', 1)}")
    with Database.open(path).writing() as connection:
        (photo,), (template,) = rows.select(connection, PhotoRow), rows.select(connection, TemplateRow)
        for number in range(2, people + 1):
            name, label, content = (
                f"{number:06}",
                f"{rng.choice(GIVEN)} {rng.choice(FAMILY)}",
                rng.bytes(photo_bytes),
            )
            if photo_bytes:
                (folder / f"{name}.jpg").write_bytes(content)
            lines.append(f"{name},{label},2999-01-01,{name}.jpg")
            rows.insert(connection, PersonRow(number, names.bucket(name), name, label, None, "2999-01-01", 1))
            rows.insert(
                connection, photo._replace(id=number, person=number, sha256=hashlib.sha256(content).digest())
            )
            rows.insert(connection, template._replace(id=number, photo=number, person=number))
        touch(connection, people=people - 1, photos=people - 1)
    (folder / "staff.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def milliseconds(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{(time.process_time() - began) * 1000:.0f} ms of CPU"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo-bytes", type=int, default=300_000)
    options = parser.parse_args()
    print(machine())
    heading("job", "takes")
    with tempfile.TemporaryDirectory() as name:
        path = office(Path(name) / "small", 2_000, options.photo_bytes)
        synced = run(*DEMIFACE, "sync", path, path.with_name("staff.csv"))
        assert not synced.lines
        row("`sync` of an unchanged list of 2,000", f"{synced.seconds:.1f} s")
        row("Only hashing its photos", f"{run(sys.executable, '-c', HASH_ALL, path.parent).seconds:.1f} s")
        with demiface.Gallery(office(Path(name) / "large", 10_000, 0)) as gallery:
            row("The first page of 10,000 people", milliseconds(gallery.find_people))
            row("A search among them", milliseconds(lambda: gallery.find_people("obrien soren")))
            gallery.update(2, label="Ada")
            row("A page after a change", milliseconds(gallery.find_people))


if __name__ == "__main__":
    main()
