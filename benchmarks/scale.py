"""The scale table of docs/performance.md: one photo's search in a warm process, as a gallery grows.

    python -m benchmarks.scale DATA --work FOLDER [--write]

The galleries stay in FOLDER, at about 15 kB a person. benchmarks/README.md says what DATA holds.
"""

import argparse
import json
import sys
from pathlib import Path

from benchmarks import tables
from benchmarks.timing import machine, run, workloads

SEARCHES = """
import json, sys, time, uuid
from pathlib import Path
from statistics import median
import demiface

def timed(step, *arguments):
    began = time.perf_counter()
    step(*arguments, face="central")
    return time.perf_counter() - began

photos = sorted(Path(sys.argv[2]).iterdir())
with demiface.Gallery(sys.argv[1], create=False) as gallery:
    first, *later = (timed(gallery.identify, photo) for photo in photos[-31:])
    turns = [
        (timed(gallery.enrol, uuid.uuid4().hex, joiner), timed(gallery.identify, photo))
        for joiner, photo in zip(photos[-40:-31], photos[-9:])
    ]
print(json.dumps([first, median(later), *map(median, zip(*turns))]))
"""
HEADER = (
    "people",
    "a search, ms",
    "after an enrolment, ms",
    "an enrolment, ms",
    "the first search, s",
    "peak MB",
)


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
        done = run(sys.executable, "-c", SEARCHES, gallery, photos)
        first, search, enrolment, after = json.loads(done.lines[-1])
        milliseconds = (
            f"{1000 * search:.0f}",
            f"{1000 * after:.0f} ({after / search:.2f}×)",
            f"{1000 * enrolment:.0f}",
        )
        rows.append((f"{size:,}", *milliseconds, f"{first:.1f}", f"{done.peak_megabytes:,.0f}"))
    name = "scale" + "-classic" * (options.recipe == "classic")
    tables.publish(name, f"{tables.markdown(HEADER, rows)}\n{machine()}.\n", options.write)


if __name__ == "__main__":
    main()
