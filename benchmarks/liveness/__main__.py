"""Both error rates of the liveness check, by kind of clip, in the terms of ISO/IEC 30107-3.

    python -m benchmarks.liveness DATA --work WORK

`DATA` holds `live/`, `lfw/` and `fit/`. docs/liveness.md describes the clips.
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

import demiface
from benchmarks import tables
from benchmarks.liveness import clips, recordings
from benchmarks.liveness.people import IN_VIEW, Cast
from demiface.liveness import Liveness

SHORT, LONG = 3, 30


@dataclass(frozen=True)
class Trial:
    """`live_at` is when the clip was first called live, or None. `cost` is in seconds of CPU a frame."""

    live_at: float | None
    frames: int
    cost: float


def trial(path, work, counts_from=0.0):
    sightings, liveness = recordings.sightings(path, work), Liveness()
    started = time.process_time()
    for frames, (seconds, *rest) in enumerate(sightings, 1):
        if liveness.add(seconds, *rest) and seconds >= counts_from - 1e-3:
            return Trial(seconds, frames, time.process_time() - started)
    return Trial(None, len(sightings), time.process_time() - started)


def made(kind, seconds, count, cast, folder):
    paths = (
        recordings.record(folder / f"{kind}-{seconds}s-{n}.mp4", kind, cast, seconds) for n in range(count)
    )
    return [trial(path, folder.parent, clips.SWAP_AT if kind == "swap" else 0) for path in paths]


def passed(trials):
    return sum(each.live_at is not None for each in trials)


def rate(errors, count):
    most = binomtest(errors, count, alternative="less").proportion_ci().high
    return f"{errors} of {count}: {errors / count:.1%} ({most:.0%})"


def cost(trials):
    return f"{1000 * sum(each.cost for each in trials) / sum(each.frames for each in trials):.1f}"


def attack_table(cast, folder, count):
    rows = []
    for kind in clips.ATTACKS:
        short, long = (
            made(kind, SHORT, count, cast, folder),
            made(kind, LONG, max(1, count // 10), cast, folder),
        )
        rows.append(
            [kind, rate(passed(short), len(short)), f"{passed(long)} of {len(long)}", cost(short + long)]
        )
    return tables.markdown(["attack", f"APCER, {SHORT} s", f"passes within {LONG} s", "ms a frame"], rows)


def bona_fide_table(cast, folder, count):
    rows = []
    for kind in clips.BONA_FIDE:
        trials = made(kind, SHORT, count, cast, folder)
        times = [each.live_at for each in trials if each.live_at is not None]
        wait = f"{median(times):.1f} s" if times else ""
        rows.append([kind, rate(count - passed(trials), count), wait, cost(trials)])
    return tables.markdown(["live person", f"BPCER, {SHORT} s", "median time to live", "ms a frame"], rows)


def given_table(data, work):
    """The clips of `live/` that `watch` names, split by whether the person was in view for the constants."""
    gallery = demiface.Gallery(None)
    gallery.enrol_folder(data / "live/people.csv", face="central")
    with (data / "live/clips.csv").open() as file:
        listed = list(csv.DictReader(file))
    in_view, kinds = sorted({row["person"] for row in listed})[:IN_VIEW], {}
    for row in listed:
        groups = kinds.setdefault(row["kind"], ([], []))
        names = [visit.result.person for visit in gallery.watch(data / "live" / row["clip"], live=True)]
        groups[row["person"] not in in_view].append(row["person"] in names)
    kinds["real-turn.mp4"] = [trial(data / "live/real-turn.mp4", work).live_at is not None], []
    rows = [
        [f"`{kind}`", *(f"{sum(each)} of {len(each)}" if each else "" for each in groups)]
        for kind, groups in kinds.items()
    ]
    return tables.markdown(["clips", "called live: people in view", "other people"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps the clips and their faces between runs"
    )
    parser.add_argument(
        "--split", choices=["score", "fit"], default="score", help="choose constants on `fit` only"
    )
    parser.add_argument(
        "--attacks", type=int, default=60, help="short clips of each kind; a tenth as many are long"
    )
    parser.add_argument("--live", type=int, default=20, help="clips of each kind")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    arguments = parser.parse_args()
    cast, folder = Cast.of(arguments.data, arguments.split), arguments.work / arguments.split
    folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        if arguments.split == "score":
            tables.publish("liveness-given", given_table(arguments.data, arguments.work), arguments.write)
        tables.publish("liveness-attacks", attack_table(cast, folder, arguments.attacks), arguments.write)
        tables.publish("liveness-live", bona_fide_table(cast, folder, arguments.live), arguments.write)


if __name__ == "__main__":
    main()
