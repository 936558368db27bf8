"""The tables of docs/results/enrolment.md.

    python -m benchmarks.enrolment choose DATA --work WORK
    python -m benchmarks.enrolment refusal DATA --work WORK [--write]
    python -m benchmarks.enrolment duplicates DATA --work WORK [--write]

`choose` gives namesakes.REFUSAL_RATES, from DATA/fit/<person>/*.jpg and ORL. The others score on the people
of DATA/protocols/*.csv, which are tables as `demiface evaluate` takes them.
WORK keeps templates and galleries.
"""

import argparse
from pathlib import Path

from benchmarks import tables
from benchmarks.enrolment import cases, duplicates, refusal
from benchmarks.enrolment.templates import templates_of
from benchmarks.timing import machine
from demiface import pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["choose", "refusal", "duplicates"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--recipes", nargs="+", default=["deep", "classic"])
    parser.add_argument("--people", type=int, default=100_000, help="in the gallery for duplicates")
    parser.add_argument("--planted", nargs="+", default=["clear", "studio", "mask"], help="their protocols")
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    options = parser.parse_args()
    data, work, recipes = options.data, options.work, [pipeline.load(name) for name in options.recipes]
    work.mkdir(parents=True, exist_ok=True)
    is_fit = options.table == "choose"
    found = cases.for_fitting(data / "fit", work) if is_fit else cases.of_protocols(data / "protocols")
    if options.table == "duplicates":
        planted = {name: found[name] for name in options.planted}
        rows = [
            row
            for one in recipes
            for row in duplicates.rows(one, options.people, data / "fit", planted, work)
        ]
        tables.publish(
            "duplicates", f"{tables.markdown(duplicates.HEADER, rows)}\n{machine()}.\n", options.write
        )
        return
    header, columns = ["photos"], []
    for recipe in recipes:
        templates = templates_of(recipe, work, cases.stored_in(found), cases.offered_in(found))
        if is_fit:
            print(refusal.choice(recipe, found, templates))
            continue
        header += [f"`{recipe.name}`: true photos refused", "strangers stopped"]
        columns.append(refusal.cells(recipe, found, templates))
    if columns:
        rows = [(name, *(cell for own in columns for cell in own.get(name, ["", ""]))) for name in columns[0]]
        tables.publish("refusal", tables.markdown(header, rows), options.write)


if __name__ == "__main__":
    main()
