"""Batches and the cold start as whole processes, taking turns with a peer.

The peer is a Python script that takes `enrol GALLERY FOLDER` and
`identify GALLERY FOLDER --json --face central`.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from PIL import Image, ImageOps
from timing import DEMIFACE, Run, heading, machine, row, run

from demiface.io.sources import gather

CENTRAL = ("--json", "--face", "central")
PARTS = ("bare", "masked", "cold", "memory", "large")


def batch_of(photos: Path, count: int, folder: Path) -> Path:
    """So many photos in one folder, going round again if there are too few."""
    folder.mkdir()
    for number, source in zip(range(count), itertools.cycle(gather(photos)), strict=False):
        shutil.copyfile(source.name, folder / f"{number:06}{Path(source.name).suffix}")
    return folder


def enlarge(photo: str, size: tuple[int, int], path: Path) -> None:
    ImageOps.fit(Image.open(photo).convert("RGB"), size, Image.Resampling.BILINEAR).save(path, quality=92)


def in_turns(commands: list[list[object]], rounds: int) -> list[list[Run]]:
    """Taking turns spreads a slow spell of the machine over every program."""
    return [
        list(runs)
        for runs in zip(*([run(*command) for command in commands] for _ in range(rounds)), strict=True)
    ]


def seconds(runs: list[Run]) -> float:
    return median(one.seconds for one in runs)


def beside_the_peer(
    ours: list[object], peer: list[object], options: argparse.Namespace, scratch: Path
) -> None:
    heading("", options.recipe, "the peer", "ratio")
    for part in sorted({"bare", "masked"}.intersection(options.parts)):
        batch = batch_of(getattr(options, part), options.batch, scratch / part)
        both = in_turns([[*ours, batch, *CENTRAL], [*peer, batch, *CENTRAL]], options.rounds)
        assert all(len(one.lines) == options.batch for runs in both for one in runs)
        mine, theirs = (options.batch / seconds(runs) for runs in both)
        row(
            f"{options.batch} {part} faces, photos a second",
            f"{mine:.1f}",
            f"{theirs:.1f}",
            f"{mine / theirs:.2f}×",
        )
    if "cold" in options.parts:
        one = batch_of(options.bare, 1, scratch / "one")
        mine, theirs = map(
            seconds, in_turns([[*ours, one, *CENTRAL], [*peer, one, *CENTRAL]], 3 * options.rounds)
        )
        row("One photo from a cold start, seconds", f"{mine:.2f}", f"{theirs:.2f}", f"{mine / theirs:.2f}×")


def alone(ours: list[object], options: argparse.Namespace, scratch: Path) -> None:
    heading("", "seconds", "peak MB")
    cases: dict[str, list[object]] = {}
    if "cold" in options.parts:
        cases["`--help`"] = [*DEMIFACE, "--help"]
    if "memory" in options.parts:
        for count in (150, 1500):
            cases[f"A batch of {count:,}"] = [
                *ours,
                batch_of(options.bare, count, scratch / str(count)),
                *CENTRAL,
            ]
    if "large" in options.parts:
        for size in ((3000, 4000), (6144, 8160), (12240, 16320)):
            path = scratch / f"{size[0]}.jpg"
            # Made elsewhere, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(enlarge, next(gather(options.bare)).name, size, path).result()
            cases[f"A {size[0] * size[1] / 1e6:.0f} MP JPEG portrait, from a cold start"] = [
                *ours,
                path,
                *CENTRAL,
            ]
    for label, command in cases.items():
        (runs,) = in_turns([command], 1 if "batch" in label else options.rounds)
        row(label, f"{seconds(runs):.2f}", f"{max(one.peak_megabytes for one in runs):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--people", type=Path, required=True, help="a folder of <person>/* to enrol")
    parser.add_argument("--bare", type=Path, required=True, help="photos of uncovered faces")
    parser.add_argument("--masked", type=Path, required=True, help="photos of masked faces")
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--batch", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        scratch, peer = Path(name), [sys.executable, options.peer]
        run(*DEMIFACE, "enrol", scratch / "ours", options.people, *CENTRAL, "--recipe", options.recipe)
        ours: list[object] = [*DEMIFACE, "identify", scratch / "ours"]
        if {"bare", "masked", "cold"}.intersection(options.parts):
            run(*peer, "enrol", scratch / "peer", options.people)
            beside_the_peer(ours, [*peer, "identify", scratch / "peer"], options, scratch)
        alone(ours, options, scratch)


if __name__ == "__main__":
    main()
