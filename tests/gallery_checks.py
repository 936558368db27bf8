"""What must hold of a gallery's file, whatever happened to its writer, and how refusals are read."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import demiface


def contents(path):
    """The recipe, and each person's photos, after checking that every photo is whole."""
    with demiface.Gallery(path, create=False) as gallery:
        recipe = gallery.recipe
        people = {person.name: sorted(photo.source for photo in person.photos) for person in gallery.people()}
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        templates = "vectors JOIN cells ON cells.vector = vectors.id JOIN state USING (edition)"
        counts = [
            connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("people", "photos", "crops", templates)
        ]
    assert counts == [len(people), *[sum(map(len, people.values()))] * 3]
    return recipe, people


def refusal(call, *arguments, **options):
    with pytest.raises(demiface.DemifaceError) as raised:
        call(*arguments, **options)
    return raised.value


def cited(message):
    """The arguments of each command that a message cites."""
    return [shlex.split(command) for command in re.findall(r"`demiface (.*?)`", message)]


def trials(kind, count):
    """In a process of its own, since it forks."""
    command = [sys.executable, Path(__file__).parent / "gallery" / "trials.py", kind, str(count)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
