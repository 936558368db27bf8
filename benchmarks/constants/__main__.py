"""Chooses the constants of demiface/scoring/constants.py, and writes their table in docs/results/accuracy.md.

    python -m benchmarks.constants PEOPLE --work FOLDER [--write]

PEOPLE is a folder of people who are in no protocol: the one that `python -m training.prepare` fills.
The table is for the constants that are shipped. The search starts from them, and exits with 1 if it prefers
others.
"""

import argparse
from pathlib import Path

from benchmarks import tables
from benchmarks.constants import choice, measuring
from demiface import pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("people", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the templates between runs")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    trials, templates = measuring.prepared(options.people, options.work)
    header, rows, changed = ["trials"], {family: [family] for family in choice.HEADROOM}, []
    for name in pipeline.NAMES:
        reference = pipeline.load(name).reference
        searches = measuring.measured(reference, trials, templates[name])
        constants = choice.chosen(searches, reference.constants)
        print(f"{name}: {constants}", flush=True)
        changed += [name] * (constants != reference.constants)
        header += [f"`{name}`: mates named", "strangers named", "headroom"]
        for family, own in choice.figures(searches, reference.constants).items():
            named = "" if own.named is None else f"{own.named:.0f}"
            rows[family] += [named, f"{own.strangers_named}/{own.strangers:,}", f"{own.headroom:.2f}"]
    tables.publish("constants", tables.markdown(header, rows.values()), options.write)
    if changed:
        raise SystemExit(f"The constants of {' and '.join(changed)} differ from those that are shipped.")


if __name__ == "__main__":
    main()
