"""Both error rates of the liveness check, by kind of clip, in the terms of ISO/IEC 30107-3.

    python -m benchmarks.liveness DATA --work WORK

`DATA` holds `live/`, `lfw/` and `fit/`. docs/results/video.md describes the clips.
"""

import argparse
import csv
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

import demiface
from benchmarks import tables
from benchmarks.liveness import clips, recordings
from benchmarks.liveness.people import Cast
from demiface.liveness import Liveness

SHORT, LONG = 3, 30
FIRST_NUMBER = {SHORT: 200, LONG: 0}
"""A clip's number is part of its seed. Short clips below 200 were studied while the method was developed."""
TURN_BEGINS = 0.4
"""The time of the last frontal frame in the clips of `live/`."""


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
    numbers = range(FIRST_NUMBER[seconds], FIRST_NUMBER[seconds] + count)
    paths = (recordings.record(folder / f"{kind}-{seconds}s-{n}.mp4", kind, cast, seconds) for n in numbers)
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
    """How many clips of `live/` get their name from `watch --live`, and how long after the turn begins."""
    gallery = demiface.Gallery(None)
    gallery.enrol_folder(data / "live/people.csv", face="central")
    with (data / "live/clips.csv").open() as file:
        listed = list(csv.DictReader(file))
    named_at = defaultdict(list)
    for row in listed:
        visits = list(gallery.watch(data / "live" / row["clip"], live=True))
        times = (visit.decided for visit in visits if visit.person == row["person"])
        named_at[row["kind"]].append(next(times, None))
    rows = []
    for kind, times in named_at.items():
        waits = [round(seconds - TURN_BEGINS, 1) for seconds in times if seconds is not None]
        summary = (
            [sum(wait <= 1 for wait in waits), f"{median(waits):.1f} s", f"{max(waits)} s"] if waits else []
        )
        rows.append([f"`{kind}`", f"{len(waits)} of {len(times)}", *(summary or [""] * 3)])
    is_live = trial(data / "live/real-turn.mp4", work).live_at is not None
    rows.append(["`real-turn.mp4`", f"{is_live:d} of 1", "", "", ""])
    return tables.markdown(["clips", "called live", "within 1 s", "median wait", "longest wait"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps the clips and their faces between runs"
    )
    parser.add_argument(
        "--split", choices=["score", "fit"], default="score", help="whose faces the clips show"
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
