"""Rebuilds every model asset from two folders of people. docs/training.md describes it."""

import argparse
import time
from pathlib import Path

import cv2
import torch
from threadpoolctl import threadpool_limits

from demiface.models import assets
from training import (
    aligner,
    capture,
    clean_faces,
    labels,
    negatives,
    reference,
    samples,
    segmenter,
    trees,
    whitening,
)
from training.run import Run

STAGES = {
    "labels": labels.label,
    "reference": reference.pack,
    "samples": samples.draw,
    "negatives": negatives.collect,
    "clean-faces": clean_faces.fit,
    "whitening": whitening.fit,
    "aligner": aligner.train,
    "segmenter": segmenter.train,
    "trees": trees.fit,
    "capture": capture.train,
}
# The capture network would take half a day on a CPU, so there it is trained only when it is asked for.
DEFAULT_STAGES = [name for name in STAGES if name != "capture" or torch.cuda.is_available()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `python -m training.prepare` filled")
    parser.add_argument("--yunet", type=Path, required=True, help="the makers' yunet_n_dynamic.onnx")
    parser.add_argument("--work", type=Path, required=True, help="for 7 GB of scratch, which shows faces")
    parser.add_argument("--out", type=Path, default=assets.SHIPPED, help="default: the package's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1, help="scales the steps of each training")
    parser.add_argument(
        "--only", nargs="+", choices=STAGES, default=DEFAULT_STAGES, metavar="STAGE", help=", ".join(STAGES)
    )
    given = parser.parse_args()
    for folder in (given.data / "people", given.data / "orl"):
        if not any(folder.glob("*/*")):
            parser.error(f"{folder} holds no photos as <person>/<photo>")
    if not given.yunet.is_file():
        parser.error(f"{given.yunet} is no file")
    for folder in (given.work, given.out):
        folder.mkdir(parents=True, exist_ok=True)
    # With one thread, the order of every sum is fixed, and a seed repeats its weights.
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    threadpool_limits(1)
    run = Run(given.data, given.yunet, given.work, given.out, given.seed, given.effort)
    for name in (name for name in STAGES if name in given.only):
        print(name, flush=True)
        start = time.process_time()
        STAGES[name](run)
        print(f"  done in {time.process_time() - start:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
