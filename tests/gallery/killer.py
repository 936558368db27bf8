"""Runs a command again and again, and kills it at seeded moments: killer.py START GALLERY COMMAND...

A process of its own, since it forks. The recipes' work is remembered from a first run, so that the
moments fall among the writes and not among seconds of starting up and looking at faces.
"""

import hashlib
import json
import os
import random
import shutil
import signal
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import cv2
import typer.main
from gallery_checks import contents

from demiface import cli, pipeline
from demiface.errors import GalleryError

MOMENTS = 100


def remember(recipe, method, pixels_of):
    work, known = getattr(recipe, method), {}

    def remembered(thing):
        key = hashlib.sha1(pixels_of(thing)).digest()
        if key not in known:
            known[key] = work(thing)
        return known[key]

    vars(recipe)[method] = remembered


def main(start, gallery, *arguments):
    start, gallery, command = Path(start), Path(gallery), typer.main.get_command(cli.app)

    def reset():
        shutil.rmtree(gallery.parent, ignore_errors=True)
        shutil.copytree(start, gallery.parent)

    def run():
        with open(os.devnull, "w") as quiet, redirect_stdout(quiet), redirect_stderr(quiet):  # noqa: PTH123
            try:
                assert not command.main(list(arguments), standalone_mode=False)
            except GalleryError as error:  # the kill came after the job was done
                assert error.code == "no_such_person"

    def killed_after(seconds):
        reset()
        began = time.perf_counter()
        if not (child := os.fork()):
            try:
                run()
            finally:
                os._exit(0)
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return time.perf_counter() - began

    cv2.setNumThreads(0)
    for name in pipeline.NAMES:
        remember(pipeline.load(name), "find", lambda pixels: pixels)
        remember(pipeline.load(name), "describe", lambda crop: crop.pixels)
    reset()
    run()
    finished, whole, moments = contents(gallery), min(killed_after(None) for _ in range(3)), random.Random(0)
    midway = 0
    for _ in range(MOMENTS):
        killed_after(moments.uniform(0, whole))
        midway += Path(f"{gallery}-journal").exists()
        if gallery.exists():
            contents(gallery)
        run()
        assert contents(gallery) == finished
        assert not Path(f"{gallery}-journal").exists()
    print(json.dumps({"finished": finished, "killed_in_a_write": midway}))


if __name__ == "__main__":
    main(*sys.argv[1:])
