"""Rebuilds every shipped aggregate from two folders of people."""

import argparse
import time
from pathlib import Path

from demiface.models import assets
from training import alignment, covers, embeddings, judging, samples, sites, things, views
from training.workshop import Workshop

STAGES = {
    "samples": samples.draw,
    "things": things.collect,
    "sites": sites.draw,
    "trees": alignment.fit_trees,
    "aligner": alignment.fit_network,
    "views": views.describe,
    "deep-covers": covers.fit_deep,
    "classic-covers": covers.fit_classic,
    "repair": embeddings.fit_repair,
    "deep-whitening": embeddings.fit_deep_whitening,
    "classic-whitening": embeddings.fit_classic_whitening,
    "visits": judging.describe,
    "warping": judging.fit_warping,
    "judges": judging.fit_judges,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("people", type=Path, help="PEOPLE/<person>/*: bare faces, from many cameras")
    parser.add_argument("studio", type=Path, help="STUDIO/<person>/*: other people, before one camera")
    parser.add_argument(
        "--work", type=Path, required=True, help="a folder for 14 GB of scratch, which shows faces"
    )
    parser.add_argument("--out", type=Path, default=assets.SHIPPED, help="default: the package's own")
    parser.add_argument("--models", type=Path, help="the folder with YuNet and SFace")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", choices=STAGES, default=STAGES, metavar="STAGE", help=", ".join(STAGES)
    )
    given = parser.parse_args()
    for folder in (given.people, given.studio):
        if not any(folder.glob("*/*")):
            parser.error(f"{folder} holds no photos as <person>/<photo>")
    for folder in (given.work, given.out):
        folder.mkdir(parents=True, exist_ok=True)
    shop = Workshop(given.people, given.studio, given.models, given.work, given.out, given.seed)
    for name in (name for name in STAGES if name in given.only):
        print(name, flush=True)
        start = time.monotonic()
        STAGES[name](shop)
        print(f"  done in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
