"""The scale table of docs/results/performance.md: one photo's search in a warm process, as a gallery grows.

    python -m benchmarks.scale DATA --work FOLDER [--write]

The galleries stay in FOLDER, at about 15 kB a person. benchmarks/README.md says what DATA holds.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from benchmarks import tables
from benchmarks.timing import machine, run, workloads

SEARCHES = """
import json, sys, time, uuid
from pathlib import Path
from statistics import median
import demiface

def timed(step, *arguments, **options):
    began = time.perf_counter()
    step(*arguments, **options)
    return time.perf_counter() - began

def search(photo):
    return timed(gallery.identify, photo, face="central")

photos = sorted(Path(sys.argv[2]).iterdir())
# `other` shares only the file with `gallery`, as another process would.
with demiface.Gallery(sys.argv[1], create=False) as gallery, demiface.Gallery(sys.argv[1]) as other:
    first, *later = map(search, photos[-31:])
    turns = []
    for joiner, photo in zip(photos[-40:-31], photos[-9:]):
        enrolment = timed(gallery.enrol, uuid.uuid4().hex, joiner, face="central")
        after_enrolment = search(photo)
        # The earliest person is the worst to erase, because the gallery's mean changes with them.
        earliest = next(name for name in map(str, range(2, 10**6)) if name in other)
        erasure = timed(other.remove, earliest)
        turns.append((after_enrolment, search(photo), enrolment, erasure))
print(json.dumps([first, median(later), *map(median, zip(*turns))]))
"""
FIRST_SEARCH = """
import sys, time
from pathlib import Path
import demiface

with demiface.Gallery(sys.argv[1], create=False) as gallery:
    began = time.perf_counter()
    gallery.identify(max(Path(sys.argv[2]).iterdir()), face="central")
print(time.perf_counter() - began)
"""
HEADER = (
    "people",
    "a search, ms",
    "after an enrolment, ms",
    "after an erasure, ms",
    "an enrolment, ms",
    "an erasure, ms",
    "the first search, s",
    "the same from the disk, s",
    "peak MB",
)


def drop_from_page_cache(path: Path) -> None:
    """Linux only. On a virtual machine, the host may still have the file in its own cache."""
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the galleries between runs")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 100_000, 1_000_000])
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    options = parser.parse_args()
    photos, rows = workloads(options.data, options.work) / "bare", []
    for size in options.sizes:
        gallery = options.work / f"{options.recipe}-{size}.db"
        run(sys.executable, "-m", "benchmarks.generated", gallery, size, options.recipe, photos)
        drop_from_page_cache(gallery)
        from_disk = float(run(sys.executable, "-c", FIRST_SEARCH, gallery, photos).lines[-1])
        done = run(sys.executable, "-c", SEARCHES, gallery, photos)
        first, search, *after, enrolment, erasure = json.loads(done.lines[-1])
        milliseconds = (
            f"{1000 * search:.0f}",
            *(f"{1000 * seconds:.0f} ({seconds / search:.2f}×)" for seconds in after),
            f"{1000 * enrolment:.0f}",
            f"{1000 * erasure:.0f}",
        )
        rows.append(
            (f"{size:,}", *milliseconds, f"{first:.1f}", f"{from_disk:.1f}", f"{done.peak_megabytes:,.0f}")
        )
    name = "scale" + "-classic" * (options.recipe == "classic")
    tables.publish(name, f"{tables.markdown(HEADER, rows)}\n{machine()}.\n", options.write)


if __name__ == "__main__":
    main()
