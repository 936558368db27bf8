"""The promise, with the shipped settings, on real faces.

The strangers and the odd one out are the demo's people, whom nothing is fitted on and no reference holds.
"""

from functools import cache

import cv2
import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, covered, face
from scipy.stats import binom

from demiface import geometry, pipeline
from demiface.io import sources
from demiface.pipeline import reference_faces
from demiface.scoring import Searcher, decision, margins, normalisation
from demiface.synthetic import flaws
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH

EVERYONE = (*PEOPLE, *STRANGERS)
SEARCHED = (2, 3, 4, 5, 6)


def swirled(pixels):
    """A flaw that neither the reference nor the quality gate knows."""
    rows, columns = np.indices(pixels.shape[:2], np.float32)
    offsets = (columns - 46) + 1j * (rows - 60)
    turned = offsets * np.exp(0.7j * np.exp(-(np.abs(offsets / 35) ** 2)))
    return cv2.remap(pixels, np.float32(turned.real + 46), np.float32(turned.imag + 60), cv2.INTER_LINEAR)


def embossed(pixels):
    """Another."""
    values = np.float32(pixels)
    return np.uint8(np.clip(0.6 * values + 45 + 1.5 * (values - np.roll(values, (1, 1), (0, 1))), 0, 255))


def flawed(name, seed=1):
    return lambda pixels: flaws.FLAWS[name](pixels, np.random.default_rng(seed))


CONDITIONS = {
    "bare": lambda pixels: pixels,
    "sunglasses": lambda pixels: covered(pixels, "sunglasses"),
    "mask": lambda pixels: covered(pixels, "mask"),
    "upside down": lambda pixels: np.ascontiguousarray(pixels[::-1, ::-1]),
    "swirled": swirled,
    "embossed": embossed,
    **{name: flawed(name) for name in ("barrel", "bulged", "shaken", "coarse", "dark", "photocopied")},
    **{name: flawed(name) for name in ("smoothed", "hazy", "side_lit", "dappled")},
}


@cache
def template(recipe, condition, person, number):
    pixels = CONDITIONS[condition](sources.read(face(person, number)))
    crops = [geometry.cut(pixels, found) for found in recipe.detector(pixels, "central")]
    return next(iter(pipeline.make_templates(recipe.embedder, pipeline.analyse(crops), number == 1)), None)


@cache
def others(recipe):
    faces = pipeline.analyse(reference_faces.samples())
    return [[each] for each in pipeline.make_templates(recipe.embedder, faces, matched_covers=True)]


def strangers_named(recipe, condition, alone):
    """Each person in turn is enrolled under the condition, and the rest come under it as strangers.

    Only that person's name counts: the others stay the same, so one look-alike among them would recur.
    """
    named = []
    for odd in EVERYONE:
        if enrolled := template(recipe, condition, odd, 1):
            searcher = Searcher.of(recipe.reference, [[enrolled], *([] if alone else others(recipe))])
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
    return binom.sf(sum(named) - 1, len(named), rate) >= 0.01


@pytest.mark.parametrize("condition", CONDITIONS)
def test_strangers_who_share_it_with_one_enrolled_photo_get_no_name(recipe, condition):
    assert is_kept(strangers_named(recipe, condition, alone=False), SEARCH_FALSE_MATCH)
    assert is_kept(strangers_named(recipe, condition, alone=True), VERIFY_FALSE_MATCH)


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


def test_the_check_fails_without_the_allowances(models, monkeypatch):
    monkeypatch.setattr(margins, "NETWORK", margins.CameraMargins())
    monkeypatch.setattr(normalisation, "NEIGHBOUR_WEIGHT", 0)
    monkeypatch.setattr(decision, "ALLOWANCE", -0.5)
    assert not is_kept(strangers_named(pipeline.load("deep"), "sunglasses", alone=True), VERIFY_FALSE_MATCH)
