"""The promise, with the shipped settings, on real faces.

The strangers and the odd one out are the demo's people, whom nothing is fitted on and no reference holds.
"""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, covered, face

from demiface import geometry, pipeline
from demiface.io import sources
from demiface.pipeline import reference_faces
from demiface.scoring import Searcher
from demiface.synthetic import flaws
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH

EVERYONE = (*PEOPLE, *STRANGERS)
ENROLLED, SEARCHED = (1, 2), (2, 3, 4, 5, 6)


def swirled(pixels):
    """A flaw that neither the reference nor the quality gate knows."""
    rows, columns = np.indices(pixels.shape[:2], np.float32)
    offsets = (columns - 46) + 1j * (rows - 60)
    turned = offsets * np.exp(0.4j * np.exp(-(np.abs(offsets / 35) ** 2)))
    return cv2.remap(pixels, np.float32(turned.real + 46), np.float32(turned.imag + 60), cv2.INTER_LINEAR)


def embossed(pixels):
    """Another."""
    values = np.float32(pixels)
    return np.uint8(np.clip(0.6 * values + 45 + 1.5 * (values - np.roll(values, (1, 1), (0, 1))), 0, 255))


def marked(pixels):
    """Lines across the face, as of a watermark."""
    rows, columns = np.indices(pixels.shape[:2])
    ink = (np.sin(rows / 3 + 2 * np.sin(columns / 7)) > 0.9)[..., None] * 0.3
    return np.uint8(pixels * (1 - ink) + 255 * ink)


def coarse(pixels):
    small = cv2.resize(pixels, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def flawed(name, seed=1):
    return lambda pixels: flaws.FLAWS[name](pixels, np.random.default_rng(seed))


CONDITIONS = {
    "bare": lambda pixels: pixels,
    "sunglasses": lambda pixels: covered(pixels, "sunglasses"),
    "mask": lambda pixels: covered(pixels, "mask"),
    "upside down": lambda pixels: np.ascontiguousarray(pixels[::-1, ::-1]),
    "swirled": swirled,
    "embossed": embossed,
    "shaken": lambda pixels: cv2.blur(pixels, (4, 1)),
    "coarse": coarse,
    "marked": marked,
    "dark": lambda pixels: pixels // 4,
    **{name: flawed(name) for name in ("smoothed", "hazy", "side_lit", "dappled")},
}


@cache
def template(recipe, condition, person, number):
    pixels = CONDITIONS[condition](sources.read(face(person, number)))
    crops = [geometry.cut(pixels, found) for found in recipe.detector(pixels, "central")]
    made = pipeline.make_templates(recipe.embedder, pipeline.analyse(crops), number in ENROLLED)
    return next((each for each in made if each.face.quality.usable), None)


@cache
def others(recipe):
    faces = pipeline.analyse(reference_faces.samples())
    return [[each] for each in pipeline.make_templates(recipe.embedder, faces, matched_covers=True)]


def strangers_named(recipe, condition, alone, **constants):
    """Each person in turn is enrolled under the condition, and the rest come under it as strangers.

    Only that person's name counts: the others stay the same, so one look-alike among them would recur.
    """
    named = []
    reference = replace(recipe.reference, constants=replace(recipe.reference.constants, **constants))
    for odd in EVERYONE:
        if enrolled := template(recipe, condition, odd, 1):
            searcher = Searcher.of(reference, [[enrolled], *([] if alone else others(recipe))])
            probes = (
                template(recipe, condition, one, photo)
                for one in EVERYONE
                if one != odd
                for photo in SEARCHED
            )
            verdicts = (
                searcher.verify([probe], 0, VERIFY_FALSE_MATCH)
                if alone
                else searcher.search([probe], SEARCH_FALSE_MATCH)
                for probe in filter(None, probes)
            )
            named += [verdict.person == 0 for verdict in verdicts]
    return named


def is_kept(named, rate):
    """Only faces that pass the quality gate are counted, and there must be enough of them to tell."""
    assert len(named) >= 100
    return sum(named) <= rate * len(named)


@pytest.mark.slow
@pytest.mark.parametrize("condition", CONDITIONS)
def test_strangers_who_share_it_with_one_enrolled_photo_get_no_name(recipe, condition):
    assert is_kept(strangers_named(recipe, condition, alone=False), SEARCH_FALSE_MATCH)
    assert is_kept(strangers_named(recipe, condition, alone=True), VERIFY_FALSE_MATCH)


@pytest.mark.slow
@pytest.mark.parametrize("condition", ["bare", "sunglasses", "mask", "upside down"])
def test_it_is_not_bought_by_naming_nobody(recipe, condition):
    enrolled = [[template(recipe, "bare", person, 1)] for person in EVERYONE]
    searcher = Searcher.of(recipe.reference, [*enrolled, *others(recipe)])
    probes = [
        (at, template(recipe, condition, one, photo)) for at, one in enumerate(EVERYONE) for photo in SEARCHED
    ]
    named = [(at, probe and searcher.search([probe], SEARCH_FALSE_MATCH).person) for at, probe in probes]
    assert all(person in (at, None) for at, person in named)
    assert np.mean([person == at for at, person in named]) >= {"deep": 0.9, "classic": 0.2}[recipe.name]


@pytest.mark.slow
def test_the_check_fails_without_the_allowance(recipe):
    named = strangers_named(recipe, "marked", alone=True, allowance=0, residual_allowance=0, prior_mean=0)
    assert not is_kept(named, VERIFY_FALSE_MATCH)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_another_good_photo_or_frame_does_not_lower_the_share_named(recipe, seed):
    """Some people, or all, add a photo in the cover that they come in, or a bare one."""
    rng = np.random.default_rng(seed)
    worn, added = (("mask", "mask"), ("sunglasses", "sunglasses"), ("mask", "bare"), ("bare", "mask"))[seed]
    adders = rng.permutation(len(EVERYONE))[: rng.choice([2, len(EVERYONE)])].tolist()

    def named(photos, frames):
        people = [[template(recipe, "bare", person, 1)] for person in EVERYONE]
        for at in adders * (photos - 1):
            people[at].append(template(recipe, added, EVERYONE[at], 2))
        searcher = Searcher.of(recipe.reference, [*people, *others(recipe)])
        attempts = (
            (at, [template(recipe, worn, EVERYONE[at], 3 + (first + step) % 4) for step in range(frames)])
            for at in range(len(EVERYONE))
            for first in range(4)
        )
        return sum(searcher.search(attempt, SEARCH_FALSE_MATCH).person == at for at, attempt in attempts)

    assert named(2, 1) >= named(1, 1)
    # LBP's scores vary so much between frames that a few true pairs of frames are refused as `mixed_frames`.
    assert named(1, 2) >= named(1, 1) - (recipe.name == "classic")
    assert named(2, 2) > 0
