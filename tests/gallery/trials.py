"""Seeded trials of a gallery: python tests/gallery/trials.py flips|kills|races|forwards COUNT [SEED]

It prints what happened as JSON, and fails at the first wrong name, traceback or loss. The tests run a share;
1,000 of each take a few minutes. The work on each photo is remembered from a first run, so that a trial
spends its time on the file.
"""

import faulthandler
import hashlib
import io
import json
import logging
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np
import typer.main

sys.path.insert(0, str(Path(__file__).parents[1]))

from gallery_checks import contents
from samples import face, people_folder
from webhook_receiver import SECRET, receiving

import demiface
from demiface import cli, pipeline
from demiface.executors import batch
from demiface.gallery import rebuild
from demiface.gallery.pooling import Pooling
from demiface.gallery.store import database, pooled_blocks
from demiface.gallery.store.records import Stale
from demiface.gallery.store.schema import PAGE_SIZE

FORMAT_1 = Path(__file__).with_name("format-1.gallery")
OWNERS = {"s10": "Ada", "s22": "004205", "s6": "Grace"}
SECONDS_TO_HANG = 120
PROBES = ("s10", "s22", "s5", "s35")  # s5 has expired, and s35 is a stranger


def remember(module, name, key):
    work, known = getattr(module, name), {}

    def remembered(*arguments):
        if (found := key(*arguments)) not in known:
            known[found] = work(*arguments)
        return known[found]

    setattr(module, name, remembered)


def key_of(job):
    return job.plan, job.known.get(job.source.digest()) if job.known else None, job.source.name


def enrol_from_list(gallery, name, photo, **details):
    """So that `sync` may erase or replace it."""
    (line,) = gallery.enrol_all([demiface.Entry(name, photo, listed_in="table", **details)])
    line.raise_error()


def office(path):
    with demiface.Gallery(path, recipe="deep") as gallery:
        for who, name in OWNERS.items():
            for number in (1, 3):
                enrol_from_list(gallery, name, face(who, number), label=f"Dr {name}", expires="2999-01-01")
            gallery.record(name)
        enrol_from_list(gallery, "Gone", face("s5", 1), expires="2001-01-01")
        gallery.add_person("No photo")
        gallery.record("No photo", direction="in")


def flips(folder, count, chance):
    office(clean := folder / "clean.db")
    image, path, outcomes = clean.read_bytes(), folder / "a.db", Counter()
    right = dict(answers(shutil.copy(clean, path)))
    assert [right[f"identify {who}"][0] for who in PROBES] == ["Ada", "004205", None, None]
    places = places_in(image, clean)
    for trial in range(count):
        place, bit = chance.choice(places[trial % len(places)]), chance.randrange(8)
        path.with_name("a.db-journal").unlink(missing_ok=True)
        path.write_bytes(image[:place] + bytes([image[place] ^ 1 << bit]) + image[place + 1 :])
        faulthandler.dump_traceback_later(SECONDS_TO_HANG, exit=True)
        try:
            outcomes[judged(dict(answers(path)), right)] += 1
        except BaseException as error:
            error.add_note(f"Trial {trial}: bit {bit} of byte {place}.")
            raise
    faulthandler.cancel_dump_traceback_later()
    return outcomes


def places_in(image, path):
    """Pictures and padding are most of a file, so three trials in four aim elsewhere."""
    with closing(sqlite3.connect(path)) as connection:
        roots = [page for (page,) in connection.execute("SELECT rootpage FROM sqlite_master")]
        bulk = b"".join(
            row[0] for row in connection.execute("SELECT png FROM crops UNION SELECT cells FROM cells")
        )
    pages = {start: image[start : start + PAGE_SIZE] for start in range(0, len(image), PAGE_SIZE)}

    def used(starts):
        return [start + at for start in starts for at, byte in enumerate(pages[start]) if byte or at < 12]

    trees = [start for start, page in pages.items() if page[0] in (2, 5, 10, 13) or start == 0]
    values = [start for start, page in pages.items() if start not in trees and page[500:540] not in bulk]
    return [
        range(len(image)),
        used(trees),
        used((root - 1) * PAGE_SIZE for root in roots if root),
        used(values),
    ]


def answers(path):
    """What each use of the gallery gives, or the code of its error. Any other exception ends the trial."""

    def named(result):
        return result.person, result.label, [(one.person, round(one.score, 2)) for one in result.candidates]

    def listed(gallery):
        return [
            (one.name, one.label, one.expires, [photo.id for photo in one.photos]) for one in gallery.people()
        ]

    uses = {
        **{f"identify {who}": lambda g, who=who: named(g.identify(face(who, 2))[0]) for who in PROBES},
        "verify a stranger": lambda g: named(g.verify("Ada", face("s35", 2))),
        "verify the expired": lambda g: named(g.verify("Gone", face("s5", 2))),
        "list": listed,
        "log": lambda g: [entry.to_dict() for entry in g.log()],
        "attendance": lambda g: [row.to_dict() for row in g.attendance()],
        "present": lambda g: [entry.to_dict() for entry in g.present()],
        "export": lambda g: g.export("Ada", io.BytesIO()).name,
        "backup": lambda g: g.backup(Path(path).with_name("backup.db")),
        "rebuild": lambda g: g.rebuild(),
        "enrol": lambda g: g.enrol("Ada", face("s10", 5)).person,
        "withdraw": lambda g: g.withdraw(1).to_dict(),
        "remove": lambda g: g.remove("Grace").person.name,
        **{f"then {who}": lambda g, who=who: (g.identify(face(who, 2))[0].person, who) for who in PROBES},
    }
    try:
        gallery = demiface.Gallery(path, create=False)
    except demiface.GalleryError as error:
        yield "open", error
        return
    with gallery:
        for name, use in uses.items():
            try:
                yield name, use(gallery)
            except demiface.GalleryError as error:
                yield name, error


def judged(given, right):
    """Every answer is the undamaged gallery's, or an error. A list or a rebuild may lack a photo."""
    for use, answer in given.items():
        if isinstance(answer, demiface.GalleryError):
            continue
        if use == "list":
            assert all(one[:3] in [other[:3] for other in right[use]] for one in answer), answer
        elif use in ("log", "attendance", "present"):
            assert all(entry in right[use] for entry in answer), answer
        elif use.startswith("then"):
            assert answer[0] in (None, right[use][0]), (use, answer)
        else:
            assert answer == right[use], (use, answer, right[use])
    codes = [answer.code for answer in given.values() if isinstance(answer, demiface.GalleryError)]
    return codes[0] if codes else "no error"


def kills(folder, count, chance):
    people, staff, backup = folder / "people", folder / "staff.csv", folder / "backup.db"
    people_folder(people, ["s10", "s22"], [1, 3])
    office(folder / "office.db")
    with demiface.Gallery(shutil.copy(folder / "office.db", folder / "earlier.db")) as earlier:
        earlier.remove("Ada")
        earlier.enrol("Left", face("s11", 1))
        earlier.backup(backup)
    listed = [("Ada", "s10", 1), ("Ada", "s10", 5), ("004205", "s22", 1), ("New", "s12", 1)]
    staff.write_text(
        "person,label,path\n" + "".join(f"{name},Dr X,{face(*photo)}\n" for name, *photo in listed)
    )
    path = folder / "now" / "a.db"
    jobs = {
        "enrol": (None, ["enrol", path, people]),
        "sync": (folder / "office.db", ["sync", path, staff, "--yes"]),
        "remove": (folder / "office.db", ["remove", path, "004205"]),
        "rebuild": (folder / "office.db", ["rebuild", path, "--recipe", "classic"]),
        "restore": (folder / "office.db", ["restore", backup, path, "--yes"]),
        "migration": (FORMAT_1, ["list", path]),
    }
    kept = backup.read_bytes()
    report = {
        name: killed(path, start, [str(word) for word in command], -(-count // len(jobs)), chance)
        for name, (start, command) in jobs.items()
    }
    assert backup.read_bytes() == kept
    return report


def killed(path, start, arguments, count, chance):
    command = typer.main.get_command(cli.app)

    def reset():
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir()
        if start:
            shutil.copyfile(start, path)

    def run():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            try:
                assert not command.main(arguments, standalone_mode=False)
            except demiface.GalleryError as error:  # the kill came after the job was done
                assert (arguments[0], error.code) == ("remove", "no_such_person")

    def killed_after(seconds, before_commit=False):
        reset()
        began = time.perf_counter()
        if not (child := os.fork()):
            try:
                if before_commit:
                    die_before_the_first_commit(path)
                run()
            finally:
                os._exit(0)
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return time.perf_counter() - began

    reset()
    before = facts(path)
    reset()
    run()
    finished, whole = facts(path), min(killed_after(None) for _ in range(3))
    in_a_write = 0
    for trial in range(count):
        # The first kill falls within a write, however fast the machine is. The others come at random times.
        killed_after(chance.uniform(0, whole) if trial else None, before_commit=not trial)
        in_a_write += Path(f"{path}-journal").exists()
        if chance.random() < 0.5:  # or else the command itself meets the journal
            now = facts(path)
            assert before & finished <= now <= before | finished | {("recipe", "deep")}, now
            assert arguments[0] in ("enrol", "sync") or now in (before, finished), now
        run()
        assert facts(path) == finished
    return {"kills": count, "in a write": in_a_write, "changes": len(before ^ finished)}


def die_before_the_first_commit(path):
    def watch(statement):
        if statement == "COMMIT" and Path(f"{path}-journal").exists():
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(file):
        connection = connect(file)
        connection.set_trace_callback(watch)
        return connection

    connect, database.connect = database.connect, watched


def races(folder, count, chance):
    """In each round two writers, a slow writer, two backups to one file and a restore run at once."""
    database.BUSY_SECONDS = SECONDS_TO_HANG
    office(path := folder / "a.db")
    backup, outcomes, ids = folder / "backup.db", Counter(), []
    for trial in range(count):
        with demiface.Gallery(path) as gallery:
            for person in gallery.people():
                if person.name.startswith("New"):
                    gallery.remove(person.id)
            gallery.enrol("New, and erased", face("s12", 1))
            gallery.backup(backup)
        before, overwrite = marks(path), chance.random() < 0.5
        jobs = {
            "check in": partial(check_in, path, f"front {trial}"),
            "enrol": partial(enrol_and_erase, path, f"New {trial}"),
            "slow writer": partial(write_slowly, path, f"back {trial}", chance.uniform(0, 0.3)),
            "backup": partial(back_up, path, backup),
            "killed backup": partial(back_up, path, backup),
            "restore": partial(restore, backup, path, overwrite),
        }
        children = {name: started(job, chance.uniform(0, 0.3)) for name, job in jobs.items()}
        time.sleep(chance.uniform(0, 0.4))
        os.kill(children["killed backup"][0], signal.SIGKILL)
        reports = {name: report_of(*child) for name, child in children.items()}
        outcomes["backups killed"] += reports.pop("killed backup") is None
        assert all(reports.values()), (trial, reports)

        outcome, restored_at = reports["restore"]["result"], reports["restore"]["ended"]
        outcomes[outcome] += 1
        now = marks(path)
        for name in ("check in", "enrol", "slow writer"):
            report = reports[name]
            ids += report["result"]["ids"]
            if outcome != "restored with consent" or report["began"] > restored_at:
                assert set(report["result"]["made"]) <= now, (trial, name, outcome)
                assert name != "enrol" or "New, and erased" not in now, (trial, outcome)
        assert len(ids) == len(set(ids)), "an id of the log was given out twice"
        (copy := folder / "copy.db").unlink(missing_ok=True)
        demiface.Gallery.restore(backup, copy).close()
        assert before - {"New, and erased"} <= now & marks(copy), trial
    left = sorted(one.name for one in folder.rglob("*") if one.is_file() and one.stat().st_size)
    assert left == ["a.db", "backup.db", "copy.db"], left
    return outcomes


def forwards(folder, count, chance):
    """`forward` is killed at random, while check-ins are recorded and the receiver fails one post in four."""
    with demiface.Gallery(path := folder / "a.db", recipe="deep") as gallery:
        people = [gallery.add_person(f"Person {number}").id for number in range(20)]
    command, outcomes, moods = typer.main.get_command(cli.app), Counter(), random.Random(chance.random())
    os.environ["DEMIFACE_WEBHOOK_SECRET"] = SECRET

    def record_all():
        with demiface.Gallery(path) as gallery:
            for number in range(count):
                gallery.record(chance.choice(people), door=f"Door {number}")
                if number % 10 == 0:
                    gallery.record(chance.choice(people), door=f"Hall {number}", how="seen")
                time.sleep(chance.uniform(0, 0.02))

    def forward(url):
        with redirect_stderr(io.StringIO()):
            command.main(["forward", str(path), url], standalone_mode=False)

    recorder = started(record_all, 0)
    with receiving(lambda _: moods.choice([200] * 12 + [None, 302, 429, 500])) as receiver:

        def is_done():
            return len({entry["id"] for entry in receiver.accepted}) == count

        while not is_done():
            # The kill follows a number of posts and not a time, so that a slow machine gets on too.
            posts, began = len(receiver.requests) + chance.randrange(10), time.monotonic()
            child = started(partial(forward, receiver.url), 0)
            while len(receiver.requests) < posts and not is_done():
                assert time.monotonic() - began < SECONDS_TO_HANG, (
                    f"stuck after {len(receiver.requests)} posts"
                )
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.01))
            assert outcomes["kills"] < 10 * count, "forward makes no progress"
            os.kill(child[0], signal.SIGKILL)
            assert report_of(*child) is None, "forward ended by itself"
            outcomes["kills"] += 1
    assert report_of(*recorder)
    ids = [entry["id"] for entry in receiver.accepted]
    assert ids == sorted(ids), "a check-in came after a later one"
    with demiface.Gallery(path) as gallery:
        recorded = [entry.to_dict() for entry in gallery.log(after=0) if entry.how != "seen"]
    assert list({entry["id"]: entry for entry in receiver.accepted}.values()) == recorded
    failed = len(receiver.requests) - len(ids)
    return {
        "delivered": len(recorded),
        "repeats": len(ids) - len(recorded),
        "failed posts": failed,
        **outcomes,
    }


def started(job, delay):
    """Runs a job in a child. Gives its process id, and the pipe on which it reports if it succeeds."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(2 * SECONDS_TO_HANG)
            time.sleep(delay)
            report = {"began": time.monotonic(), "result": job(), "ended": time.monotonic()}
            os.write(writing, json.dumps(report).encode())
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    return child, reading


def report_of(child, pipe):
    os.waitpid(child, 0)
    with os.fdopen(pipe) as report:
        return json.loads(report.read() or "null")


def marks(path):
    """Everyone's name, and the door of each entry of the log."""
    names = set(contents(path)[1])
    require_right_blocks(path)
    with demiface.Gallery(path) as gallery:
        return names | {entry.door for entry in gallery.log()}


def check_in(path, door):
    with demiface.Gallery(path) as gallery:
        entries = [gallery.record(name, door=f"{door} {name}") for name in OWNERS.values()]
    return {"made": [entry.door for entry in entries], "ids": [entry.id for entry in entries]}


def write_slowly(path, door, seconds):
    with demiface.Gallery(path) as gallery, gallery._session.store().database.writing():
        entry = gallery.record("Ada", door=door)
        time.sleep(seconds)
    return {"made": [door], "ids": [entry.id]}


def enrol_and_erase(path, name):
    with demiface.Gallery(path) as gallery:
        gallery.remove("New, and erased")
        gallery.enrol(name, face("s12", 1))
    return {"made": [name], "ids": []}


def back_up(path, backup):
    with demiface.Gallery(path) as gallery:
        gallery.backup(backup)


def restore(backup, path, overwrite):
    try:
        demiface.Gallery.restore(backup, path, overwrite=overwrite).close()
    except demiface.UsageError as error:
        assert error.code == "later_changes"
        return "refused"
    return "restored with consent" if overwrite else "restored with nothing to undo"


def require_right_blocks(path):
    """What is read through the blocks is what the templates give."""
    with demiface.Gallery(path) as gallery, suppress(Stale):  # a kept gallery is not rebuilt yet
        store = gallery._session.store()
        pooling = Pooling(store, pipeline.load(gallery.recipe))
        with store.database.reading() as connection:
            read = np.concatenate(list(pooling.of_everyone(connection)))
        right = pooling.from_templates([person.id for person in gallery.people()])
        for field in ("id", "photo_count", "last_day", "clearest_photos"):
            assert np.array_equal(read[field], right[field]), field


def facts(path):
    if not path.exists():
        return set()
    recipe, photos = contents(path)
    require_right_blocks(path)
    with demiface.Gallery(path) as gallery:
        found = {("log", entry.person, entry.time) for entry in gallery.log()}
        for person in gallery.people():
            found |= {("person", person.name, person.expires), ("label", person.name, person.label)}
            found |= {
                ("picture", person.name, hash(gallery.picture(person.id, one.id))) for one in person.photos
            }
    return found | {("recipe", recipe)} | {("photo", name, one) for name in photos for one in photos[name]}


def main(kind, count, seed=0):
    logging.getLogger("demiface").addHandler(logging.NullHandler())
    # Small blocks, so that these small galleries have some.
    pooled_blocks.PEOPLE_A_BLOCK, pooled_blocks.MOST_BLANKED = 2, 1
    remember(batch, "analyse_photos", lambda jobs: tuple(map(key_of, jobs)))
    remember(rebuild, "template_of", lambda recipe, crop: (recipe.name, hashlib.sha1(crop.pixels).digest()))
    with tempfile.TemporaryDirectory() as folder:
        print(
            json.dumps(
                {"flips": flips, "kills": kills, "races": races, "forwards": forwards}[kind](
                    Path(folder), int(count), random.Random(int(seed))
                )
            )
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
