"""Frames and clips of the demo's people, for the tests of video. They need the `models` fixture."""

from functools import cache

from samples import covered, face

from demiface.demo import clip
from demiface.io import sources

SIZE, FPS = (480, 270), 5


@cache
def picture(person, cover=None, number=2):
    return covered(face(person, number), cover) if cover else sources.read(face(person, number))


def walk(person, start, end, cover=None, **where):
    """At one size throughout, so that no jump of the box tells one visitor from the next."""
    return clip.Walk(picture(person, cover), start, end, **{"first_size": 0.7} | where)


def frames(*walks, fps=FPS, size=SIZE):
    return list(clip.frames_of(walks, size, fps))


def names(visits):
    """Who was named, in the order of their coming. Takes visits, or their lines of JSON."""
    lines = [visit if isinstance(visit, dict) else visit.to_dict() for visit in visits]
    return [line["person"] for line in sorted(lines, key=lambda line: (line["start"], line["box"]))]
