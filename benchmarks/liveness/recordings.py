"""Clips as files, each with its faces, so that a second run only judges them."""

import pickle
import zlib

import av
import numpy as np

from benchmarks.liveness import clips, rooms
from benchmarks.liveness.people import frames_of
from demiface import detection, geometry, occlusion, pipeline
from demiface.video.frames import Pace
from demiface.video.orientation import UprightDetector
from demiface.video.presence import refined


def record(path, kind, cast, seconds):
    """Make the clip, unless it is there. Its folder and file name are its seed."""
    if path.exists():
        return path
    rng = np.random.default_rng(zlib.crc32(f"{path.parent.name}/{path.name}".encode()))
    rate = clips.RATES.get(kind, 5)
    times = np.arange(round(seconds * rate)) / rate
    scenes = (clips.ATTACKS | clips.BONA_FIDE)[kind](rng, cast, times)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(part := path.with_suffix(".part")), "w", "mp4") as container:
        options = {"crf": str(rng.integers(22, 35)), "preset": "superfast", "threads": "1"}
        stream = container.add_stream("libx264", rate, options, width=rooms.WIDTH, height=rooms.HEIGHT)
        for pixels in rooms.filmed(rng, scenes, times, hand_held=rng.random() < 0.5):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return part.rename(path)


def sightings(path, work):
    """The time, pixels, largest face and occlusion map of each frame in which `watch` would find a face."""
    pace, kept = Pace(), work / f"{path.parent.name}-{path.stem}.found"
    frames = [(seconds, pixels) for seconds, pixels in frames_of(path) if pace.takes(seconds)]
    if not kept.exists():
        detector = UprightDetector(pipeline.load("deep").detector)
        kept.write_bytes(pickle.dumps([_largest(pixels, detector(pixels)) for _, pixels in frames]))
    found = pickle.loads(kept.read_bytes())
    return [(*frame, *face) for frame, face in zip(frames, found, strict=True) if face]


def _largest(pixels, faces):
    if not faces:
        return None
    (aligned,) = detection.align([geometry.cut(pixels, faces[0])])
    (cover,) = occlusion.map_occlusion([aligned])
    return refined(faces[0], aligned), cover.hidden
