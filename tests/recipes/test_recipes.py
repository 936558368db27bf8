"""What both recipes must do, on real faces."""

from functools import cache

import cv2
import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, face

from demiface import aggregates, drawn_covers, geometry, recipes, sources, weights
from demiface.decision import conditions
from demiface.decision.conditions import Condition
from demiface.matching import warping
from demiface.matching.sface import SFace, _serialised, _with_float_weights
from demiface.recipes import trials
from demiface.types import Outcome

EVERYONE = (*PEOPLE, *STRANGERS)


@cache
def drawn(person, number, kind=None, seed=5):
    """A photo with room around the head, its landmarks when bare, and what the cover hides."""
    pixels = cv2.resize(
        sources.read(face(person, number)), None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC
    )
    pixels = np.pad(pixels, ((30, 30), (40, 40), (0, 0)), constant_values=40)
    landmarks = recipes.load("deep").find(pixels)[0].landmarks
    if kind is None:
        return pixels, landmarks, np.zeros(pixels.shape[:2], bool)
    pixels, hidden = drawn_covers.draw(kind, pixels, landmarks, np.random.default_rng(seed))
    return pixels, landmarks, hidden


def described(recipe, pixels):
    crop = geometry.cut(pixels, recipe.find(pixels)[0])
    return crop, recipe.describe(crop)


@cache
def template(recipe, *photo):
    return described(recipe, drawn(*photo)[0])[1]


def roster(recipe, people):
    return trials.roster_of(recipe.matcher(recipe.judge), people)


def test_bare_faces_with_beards_and_spectacles_are_clear(recipe):
    occlusions = [template(recipe, person, number).occlusion for person in EVERYONE for number in (1, 4)]
    assert not any(occlusion.covered for occlusion in occlusions)


@pytest.mark.parametrize(
    ("kind", "hidden", "shown"),
    [("sunglasses", "eyes", "mouth"), ("mask", "mouth", "eyes"), ("scarf", "mouth", "eyes")],
)
def test_a_cover_is_named_and_outlined(recipe, kind, hidden, shown):
    overlaps = []
    for seed, person in enumerate(EVERYONE, 1):
        pixels, landmarks, truth = drawn(person, 2, kind, seed)
        crop, made = described(recipe, pixels)
        assert made.occlusion.covered
        assert hidden in made.occlusion.parts
        assert shown not in made.occlusion.parts
        reported = np.zeros(truth.shape, np.uint8)
        geometry.paint(reported, crop, made.occlusion.outline)
        rows, columns = np.indices(truth.shape)
        in_frame = geometry.moved(np.dstack([columns, rows]), geometry.inverse(geometry.frame_on(landmarks)))
        on_face = np.linalg.norm((in_frame - [56, 70]) / [36, 43], axis=-1) < 1
        overlaps.append(((reported > 0) & truth)[on_face].sum() / ((reported > 0) | truth)[on_face].sum())
    assert np.mean(overlaps) > 0.8


def test_a_cap_is_no_cover(recipe):
    occlusions = [template(recipe, person, 2, "cap", seed).occlusion for seed, person in enumerate(EVERYONE)]
    assert not any(occlusion.covered for occlusion in occlusions)
    assert any(occlusion.parts == ("forehead",) for occlusion in occlusions)


def test_a_mouth_outside_the_photo_is_unseen_and_not_covered(recipe):
    pixels, landmarks, _ = drawn(PEOPLE[0], 1)
    crop = geometry.cut(pixels[: int(landmarks[2, 1]) + 8], recipe.find(pixels)[0])
    occlusion = recipe.describe(crop).occlusion
    assert occlusion.unseen == ("mouth",)
    assert not occlusion.covered


@pytest.mark.parametrize("kind", ["sunglasses", "mask"])
def test_landmarks_hold_under_cover(recipe, kind):
    errors = []
    for seed, person in enumerate(EVERYONE):
        pixels, bare, _ = drawn(person, 2, kind, seed)
        error = np.linalg.norm(recipe.find(pixels)[0].landmarks - bare, axis=1).mean()
        errors.append(error / np.linalg.norm(bare[0] - bare[1]))
    assert np.mean(errors) < 0.1


def test_conditions_notice_grey_blur_and_size(recipe):
    pixels = drawn(PEOPLE[0], 1)[0]

    def seen(pixels):
        return conditions.unpacked(described(recipe, pixels)[1].vector)[1]

    plain = seen(pixels)
    assert plain[Condition.GREY] == 1
    assert seen(np.uint8(pixels * [1, 0.75, 0.6]))[Condition.GREY] < 0.2
    assert seen(cv2.GaussianBlur(pixels, (0, 0), 3))[Condition.BLURRED] > plain[Condition.BLURRED] + 0.3
    small = cv2.resize(pixels, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    assert seen(small)[Condition.SMALL] > plain[Condition.SMALL] + 0.3


@pytest.mark.parametrize("kind", ["sunglasses", "mask"])
def test_strangers_in_the_very_same_cover_are_not_one_person(recipe, kind):
    for enrolled in EVERYONE:
        alone = roster(recipe, [[template(recipe, enrolled, 1, kind)]])
        for other in set(EVERYONE) - {enrolled}:
            assert alone.verify([template(recipe, other, 2, kind)], 0, 0.001).outcome is not Outcome.MATCH


def test_a_portrait_is_found_when_a_black_mask_merges_with_the_backdrop(recipe):
    assert all(recipe.find(drawn(person, 1, "mask", 0)[0]) for person in EVERYONE)


def test_a_mask_and_sunglasses_together_show_deep_more_than_either(models):
    recipe = recipes.load("deep")

    def mean_score(*kinds):
        enrolled = roster(
            recipe, [[template(recipe, person, 1, kind) for kind in kinds] for person in EVERYONE]
        )
        searches = [enrolled.search([template(recipe, person, 4)], 0.01) for person in EVERYONE]
        return np.mean([verdict.scores[number] for number, verdict in enumerate(searches)])

    assert mean_score("mask", "sunglasses") > max(mean_score("mask"), mean_score("sunglasses"))


@pytest.mark.parametrize("frames", [[(4,)], [(2, "mask")], [(2, "mask"), (2, "sunglasses"), (4,)]])
def test_the_terms_of_a_score_add_up_to_it(recipe, frames):
    enrolled = roster(
        recipe, [[template(recipe, person, 1), template(recipe, person, 1, "mask")] for person in EVERYONE]
    )
    attempt = [template(recipe, PEOPLE[0], *frame) for frame in frames]
    scores = enrolled.search(attempt, 0.01).scores
    for person in (0, 3):
        evidence = enrolled.explain(attempt, person)
        assert evidence.regions.sum() + evidence.baseline == pytest.approx(scores[person], abs=0.01)


def test_describing_repeats_exactly(recipe):
    crop, first = described(recipe, drawn(PEOPLE[1], 2, "mask")[0])
    again = recipe.describe(crop)
    assert (first.vector == again.vector).all()
    assert first.cells == again.cells


def test_sfaces_cells_add_up_to_what_the_whole_network_gives(models):
    import onnx
    from onnx.reference import ReferenceEvaluator

    file = weights.locate()[1]
    view = geometry.sampled(drawn(PEOPLE[0], 1)[0], geometry.frame_on(drawn(PEOPLE[0], 1)[1]), (112, 112))
    model = onnx.load(file)
    nodes, constants = _with_float_weights(model.graph)
    whole = onnx.load_from_string(_serialised(model, nodes, constants))
    whole.graph.ClearField("output")
    whole.graph.output.extend(model.graph.output)
    net = cv2.dnn.readNetFromONNX(np.frombuffer(whole.SerializeToString(), np.uint8))
    net.setInput(np.float32(view.transpose(2, 0, 1))[None])
    network = SFace(file)
    np.testing.assert_allclose(network(view)[1].sum(0) + network.bias, net.forward()[0], atol=1e-3)

    step = next(node for node in model.graph.node if node.op_type == "DequantizeLinear")
    by_the_standard = ReferenceEvaluator(step, opsets={"": 21}).run(
        None, {name: constants[name] for name in step.input}
    )
    np.testing.assert_allclose(constants[step.output[0]], by_the_standard[0])


def test_two_covers_are_not_alike_to_dicw_however_same():
    grey = np.random.default_rng(0).integers(0, 255, (160, 160), np.uint8)

    def saved(hidden):
        cells = [warping.patches_of(grey, np.full(warping.GRID**2, hidden))]
        sides = warping.Sequences.of(cells, enrolled=False), [warping.Sequences.of(cells, enrolled=True)]
        return warping.savings(*sides)[0].item()

    assert saved(1.0) == pytest.approx(0, abs=0.01)
    assert saved(0.0) > warping.STEPS


def test_the_aggregates_stay_under_fifteen_megabytes():
    assert 1e6 < sum(file.stat().st_size for file in aggregates.SHIPPED.glob("*.*")) < 15e6
