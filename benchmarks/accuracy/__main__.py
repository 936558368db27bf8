"""What a scorecard does not show. Prints Markdown tables.

python benchmarks/accuracy DATA [--recipe classic] [--only pairs growth]

DATA holds protocols/*.csv, covers.csv and the photos that they name; see docs/accuracy.md.
"""

import argparse
from pathlib import Path

import cv2
import gains
import promise
from photos import Album
from threadpoolctl import threadpool_limits

from demiface import recipes

PARTS = {
    part.__name__: part
    for part in (
        promise.rates,
        promise.pairs,
        promise.growth,
        promise.many,
        promise.groups,
        gains.hard,
        gains.ingredients,
    )
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("--recipe", choices=recipes.NAMES, default="deep")
parser.add_argument("--only", nargs="+", choices=PARTS)
given = parser.parse_args()
cv2.setNumThreads(1)
threadpool_limits(1)
album = Album(given.data, recipes.load(given.recipe))
for name in given.only or [
    name for name in PARTS if given.recipe == "deep" or name not in ("hard", "ingredients")
]:
    PARTS[name](album)
