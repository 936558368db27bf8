"""Attendance at size: python -m benchmarks.attendance

Everyone checks in and out on every day, and one in five works nights. Each command is a whole process.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import demiface
from benchmarks.timing import DEMIFACE, heading, machine, row
from demiface.gallery.store import log_blocks, rows
from demiface.gallery.store.database import Database
from demiface.gallery.store.log_blocks import SECONDS_A_DAY, Entry
from demiface.gallery.store.records import state_row

HOUR = 3600


def site(path: Path, people: int, days: int) -> None:
    """The entries are written a person at a time, which is far quicker than recording each."""
    rng, last_entry = np.random.default_rng(0), 0
    start = (log_blocks.now() // SECONDS_A_DAY - days - 1) * SECONDS_A_DAY
    with demiface.Gallery(None) as gallery:
        gallery.create()
        gallery.keep_log(days + 2)
        for number in range(people):
            gallery.add_person(f"{number:06}", label=f"Émile O’Brien {number}")
        gallery.backup(path)
    with Database.open(path).writing() as connection:
        for person in range(1, people + 1):
            usual = start + (8 if person % 5 else 21) * HOUR + np.arange(days) * SECONDS_A_DAY
            entries = []
            for arrival in (usual + rng.integers(0, HOUR, days)).tolist():
                for moment, direction in (arrival, "in"), (arrival + 8 * HOUR + person, "out"):
                    last_entry += 1
                    entries.append(Entry(last_entry, moment, moment, "Front", direction, "live"))
            log_blocks.replace(connection, person, [], entries)
        rows.update(connection, state_row(connection), last_entry=last_entry)


def timed(output: Path, *arguments: object) -> tuple[float, float]:
    """The command's seconds of CPU, and by the clock."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with output.open("wb") as stream:
        subprocess.run(
            [*DEMIFACE, *map(str, arguments)], stdout=stream, stderr=subprocess.DEVNULL, check=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--days", type=int, default=90)
    options = parser.parse_args()
    print(machine())
    heading("`attendance`", "lines", "CPU", "clock")
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "site.db"), Path(folder, "output")
        site(path, options.people, options.days)
        for arguments in (["--csv"], ["--json"], []):
            cpu, clock = sorted(timed(output, "attendance", path, *arguments) for _ in range(3))[1]
            lines = output.read_bytes().count(b"\n")
            row(
                f"`{arguments[0]}`" if arguments else "As a table",
                f"{lines:,}",
                f"{cpu:.1f} s",
                f"{clock:.1f} s",
            )


if __name__ == "__main__":
    main()
