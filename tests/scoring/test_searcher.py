"""The scoring's steps, on real faces and on made-up people."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, covered, face

import demiface
from demiface import pipeline
from demiface.io.sources import source_of
from demiface.methods import vectors
from demiface.pipeline.photo import Plan, analyse_photo
from demiface.scoring import Searcher, constants, likeness, normalise, policy, rerank
from demiface.template import conditions, patches
from demiface.types import Outcome

EVERYONE = (*PEOPLE, *STRANGERS)


@cache
def template(recipe, person, number, kind=None):
    photo = covered(face(person, number), kind) if kind else face(person, number)
    plan = Plan(recipe.spec, "central", purpose="enrol")
    return analyse_photo(plan, None, source_of(photo)).faces[0].template


def staff(recipe, *kinds):
    return Searcher.of(
        recipe.reference, [[template(recipe, one, 1, kind) for kind in kinds] for one in EVERYONE]
    )


@pytest.fixture
def deep(models):
    return pipeline.load("deep")


def made_up(recipe, count, seed=0):
    """Templates of people who are random directions, each from a camera of their own."""
    rng, real = np.random.default_rng(seed), template(recipe, "s10", 1)
    people = []
    for embedding in vectors.unit(rng.standard_normal((count, real.embeddings.shape[1]), np.float32)):
        own = real.conditions.copy()
        own[conditions.CAPTURE] = vectors.unit(rng.standard_normal(96))
        people.append(replace(real, embeddings=np.array([embedding] * 3), conditions=own))
    return people


@pytest.mark.parametrize("length", [8, 127, 1536, 16_384])
def test_the_first_pass_agrees_with_plain_products(length):
    rows = vectors.unit(np.random.default_rng(length).standard_normal((33, length), np.float32))
    rows[1] = length**-0.5  # the largest sum that there can be
    for probe in rows[:2]:
        np.testing.assert_allclose(
            vectors.dot_products(*vectors.quantised(rows), probe), rows @ probe, atol=0.01
        )


def test_nobody_off_the_short_list_outscores_anybody_on_it(deep):
    people = made_up(deep, 5000)
    enrolled = Searcher.of(deep.reference, [[one] for one in people])
    for probe in made_up(deep, 20, seed=1):
        verdict = enrolled.search([probe], 0.01)
        assert verdict.best == verdict.scores.argmax()
    assert enrolled.search([people[4321]], 0.01).person == 4321
    assert enrolled.search([people[4321]], 0.01, without=[4321]).scores[4321] == -np.inf


def test_the_threshold_rises_with_the_gallery_and_with_a_stricter_rate():
    def threshold(rate, people):
        return policy.threshold(rate, people, constants.NETWORK)

    thresholds = [threshold(0.01, people) for people in (1, 10, 1000, 10**6)]
    assert thresholds == sorted(set(thresholds))
    assert threshold(0.001, 10) == pytest.approx(threshold(0.01, 100))
    assert threshold(0.001, 1) > 3.09


@pytest.mark.slow
def test_a_drawn_cover_brings_a_mate_in_that_cover_closer(deep):
    for kind, cover in (("sunglasses", conditions.Cover.EYES), ("mask", conditions.Cover.MOUTH)):
        probes = [template(deep, person, 2, kind) for person in EVERYONE]
        assert {int(conditions.cover_of(probe.conditions)) for probe in probes} == {cover}
        cosines = np.mean(
            [
                template(deep, one, 1).embeddings @ probe.embeddings[0]
                for one, probe in zip(EVERYONE, probes, strict=True)
            ],
            0,
        )
        assert cosines.argmax() == cover


@pytest.mark.slow
def test_a_mask_and_sunglasses_together_show_more_than_either(deep):
    def mean_score(*kinds):
        enrolled = staff(deep, *kinds)
        return np.mean(
            [enrolled.search([template(deep, one, 4)], 0.01).scores[at] for at, one in enumerate(EVERYONE)]
        )

    assert mean_score("mask", "sunglasses") > max(mean_score("mask"), mean_score("sunglasses"))


@pytest.mark.parametrize("frames", [[(4,)], [(2, "mask")], [(2, "mask"), (2, "sunglasses"), (4,)]])
def test_the_regions_carry_the_difference_between_a_mate_and_an_impostor(recipe, frames):
    """The allowance belongs to no region, so it is left out."""
    plain = replace(recipe.reference.constants, allowance=0, residual_allowance=0)
    people = [[template(recipe, one, 1)] for one in EVERYONE]
    enrolled = Searcher.of(replace(recipe.reference, constants=plain), people)
    attempt = [template(recipe, PEOPLE[0], *frame) for frame in frames]
    verdicts = [enrolled.verify(attempt, person, 0.001) for person in (0, 3)]
    mate, impostor = (verdict.explain(recipe.embedder) for verdict in verdicts)
    assert mate.regions.sum() - impostor.regions.sum() == pytest.approx(
        verdicts[0].score - verdicts[1].score, rel=0.35
    )


def test_dicws_terms_add_up_to_its_similarity(deep):
    probes = [template(deep, "s10", 2, "mask").patches, template(deep, "s10", 4).patches]
    photos = [template(deep, "s10", 1).patches, template(deep, "s10", 3, "sunglasses").patches]
    (similarity,) = rerank.similarities(deep.reference.warping, probes, [photos])
    assert similarity > 2
    assert rerank.terms(deep.reference.warping, probes, photos).sum() == pytest.approx(similarity, abs=0.02)


def test_two_covers_are_not_alike_to_dicw_however_same(deep):
    analysis = template(deep, "s10", 1).face

    def saved(hidden):
        own = patches.of(
            replace(analysis, map=replace(analysis.map, hidden=np.full((64, 64), hidden, np.float32)))
        )
        return rerank.savings([own], [[own]])[0].item()

    assert saved(1) == pytest.approx(0, abs=0.5)
    assert saved(0) > patches.STEPS / 2


@pytest.mark.slow
def test_dicw_lifts_mates_before_one_camera_in_both_recipes(recipe):
    enrolled = Searcher.of(recipe.reference, [[template(recipe, one, 1, "scarf")] for one in EVERYONE])
    verdicts = [
        enrolled.verify([template(recipe, one, 1, "sunglasses")], at, 0.001)
        for at, one in enumerate(EVERYONE)
    ]
    assert any(verdict.explain.warping_slope > 0 for verdict in verdicts)


def test_frames_of_two_people_are_mixed_and_frames_of_one_are_not(deep):
    enrolled = Searcher.of(deep.reference, [[template(deep, one, 1)] for one in PEOPLE])
    own = [template(deep, "s10", 2), template(deep, "s10", 4, "mask"), template(deep, "s10", 6, "sunglasses")]
    assert enrolled.search(own, 0.01).person == PEOPLE.index("s10")
    for other in (
        template(deep, "s22", 2),
        template(deep, "s22", 4, "mask"),
        template(deep, STRANGERS[0], 2),
    ):
        for frames in ([own[0], other], [other, *own]):
            assert enrolled.search(frames, 0.01).reason == policy.MIXED_FRAMES.reason


def test_a_poor_photo_supports_no_match_on_either_side(deep):
    good = template(deep, "s10", 1)
    own = good.conditions.copy()
    own[conditions.UNUSABLE] = 1
    poor = replace(
        good,
        conditions=own,
        face=replace(good.face, quality=replace(good.face.quality, problems=("blurred",))),
    )

    def verdict(enrolled, frames):
        found = Searcher.of(deep.reference, [enrolled]).verify(frames, 0, 0.001)
        return found.outcome, found.reason and found.reason.code

    assert verdict([poor], [good]) == (Outcome.INCONCLUSIVE, "poor_enrolment")
    assert verdict([good], [poor]) == (Outcome.INCONCLUSIVE, "poor_photo")
    assert verdict([poor, template(deep, "s22", 1)], [good]) == (Outcome.NO_MATCH, None)
    assert verdict([good], [poor, template(deep, "s22", 1)]) == (Outcome.NO_MATCH, None)


def test_embed_gives_a_direction_and_landmarks_in_the_photo(recipe_name):
    first, again, other = (
        demiface.embed(face(*photo), recipe=recipe_name)[0] for photo in (("s10", 1), ("s10", 2), ("s22", 1))
    )
    assert np.linalg.norm(first.embedding) == pytest.approx(1)
    assert first.embedding @ again.embedding > first.embedding @ other.embedding
    left, top, right, bottom = first.box
    assert ((first.landmarks > (left, top)) & (first.landmarks < (right, bottom))).all()
    assert (first.quality.usable, first.score, demiface.embed(np.zeros((99, 99), np.uint8))) == (
        True,
        None,
        [],
    )


def test_the_allowance_follows_its_equation():
    chosen = replace(
        constants.NETWORK, least_likeness=0.2, allowance=3, residual_allowance=0.5, prior_people=10
    )
    own = np.array([0.1, 0.6, 1.0])

    def allowance(cohort):
        return likeness.allowance(own, likeness.highest(np.float32(cohort)), np.array([len(cohort)]), chosen)

    np.testing.assert_allclose(allowance([]), [0, 1.75, 3.5])
    np.testing.assert_allclose(allowance([0.2] * 200), [0, 1.75, 3.5], atol=1e-5)
    chosen = replace(chosen, most_allowed=2)
    np.testing.assert_allclose(allowance([]), [0, 1.75, 2.5])
    np.testing.assert_allclose(allowance([1] * 10), [0, 0.25, 2], atol=1e-5)
    np.testing.assert_allclose(allowance([1] * 40 + [0] * 100), [0, 0.25, 1.1], atol=1e-5)


def test_a_large_cohort_outweighs_the_priors_and_one_outlier():
    similarities = np.random.default_rng(0).normal(2, 1.2, 100_000)
    similarities[0] = 1e6
    found = normalise.mean_and_std(normalise.cohort_of(similarities), constants.NETWORK)
    np.testing.assert_allclose(found, [[2], [1.2]], atol=0.02)
    nobody = normalise.mean_and_std(normalise.cohort_of(np.zeros(0)), constants.NETWORK)
    np.testing.assert_allclose(nobody, [[constants.NETWORK.prior_mean], [1]], rtol=1e-6)


@pytest.mark.slow
def test_the_capture_embedding_sees_the_cover_more_than_the_person(deep):
    def alike(first, second):
        return likeness.between(template(deep, *first).conditions, template(deep, *second).conditions)

    for person, other in pairwise(EVERYONE):
        assert alike((person, 1, "mask"), (other, 1, "mask")) > alike((person, 1, "mask"), (person, 1))


def test_a_mate_who_fails_only_by_the_allowance_is_not_called_a_stranger(deep):
    one, other = made_up(deep, 2)
    mate = replace(one, embeddings=vectors.unit(one.embeddings + 1.8 * other.embeddings))

    def verdict(conditions):
        probe = replace(mate, conditions=conditions)
        return Searcher.of(deep.reference, [[one]]).verify([probe], 0, 0.001)

    assert verdict(other.conditions).outcome is Outcome.MATCH
    withheld = verdict(one.conditions)
    assert (withheld.outcome, withheld.reason.code) == (Outcome.INCONCLUSIVE, "unknown_camera")
    assert "nrol" not in withheld.reason.message


def test_classic_cannot_say_no_match_across_two_cameras(recipe):
    enrolled, stranger = template(recipe, "s10", 1), template(recipe, "s22", 1)
    elsewhere = replace(stranger, conditions=made_up(recipe, 1)[0].conditions)
    searcher = Searcher.of(recipe.reference, [[enrolled]])
    assert searcher.verify([replace(stranger, conditions=enrolled.conditions)], 0, 0.001).reason is None
    for verdict in (searcher.verify([elsewhere], 0, 0.001), searcher.search([elsewhere], 0.01)):
        wanted = policy.OTHER_CAMERA if recipe.name == "classic" else policy.NO_MATCH
        assert (verdict.outcome, verdict.reason) == wanted


def test_a_shared_warp_counts_as_likeness_and_so_do_two_covers_for_lbp(deep):
    probe, other = (each.conditions for each in made_up(deep, 2))

    def alike(column, own, theirs, chosen):
        first, second = probe.copy(), other.copy()
        first[column], second[column] = own, theirs
        return likeness.to_probe(first, second[None], chosen).item()

    assert alike(conditions.DISTORTION, 0.3, 0.6, constants.NETWORK) == pytest.approx(0.75)
    assert alike(conditions.DISTORTION, 0.8, 0.6, constants.NETWORK) == pytest.approx(1.5)
    assert alike(conditions.DISTORTION, 0, 0.6, constants.NETWORK) < 0.3
    assert alike(conditions.EYES, 1, 1, constants.LOCAL_TEXTURE) == pytest.approx(0.7)
    assert (
        max(
            alike(conditions.EYES, 1, 0, constants.LOCAL_TEXTURE),
            alike(conditions.EYES, 1, 1, constants.NETWORK),
        )
        < 0.3
    )


@pytest.mark.parametrize(("sharing", "is_named"), [(1, True), (4, False)])
def test_a_flaw_that_lifts_everyone_who_shares_it_names_none_of_them(deep, sharing, is_named):
    """The allowance is left out. One enrolled photo with the flaw cannot show its effect, but four can."""
    flaw, stranger, *people = made_up(deep, 102)

    def flawed(one, strength):
        embeddings = vectors.unit(one.embeddings + strength * flaw.embeddings)
        return replace(one, embeddings=embeddings, conditions=flaw.conditions)

    people[:sharing] = [flawed(one, 0.8 if at else 1.5) for at, one in enumerate(people[:sharing])]
    plain = replace(deep.reference.constants, allowance=0, residual_allowance=0, most_lowered=0)
    enrolled = Searcher.of(replace(deep.reference, constants=plain), [[one] for one in people])
    verdict = enrolled.verify([flawed(stranger, 1)], 0, 0.0001)
    assert (verdict.outcome is Outcome.MATCH) == is_named


def test_the_neighbours_are_the_three_captured_most_alike():
    similarities = np.array([9, 1, 5, 3, 7], np.float32)
    likenesses = np.array([[0.5, 0.9, 0.8, 0.7, 0.6], [-1, 0.9, 0, 0, 0.8], [0.9, 0, 0, 0, 0]])
    assert normalise.of_neighbours(similarities, likenesses).tolist() == [3, 1, -np.inf]
    assert normalise.of_neighbours(similarities[:1], likenesses[:1, :1]).tolist() == [-np.inf]


def test_dicw_counts_by_the_share_of_peers_and_not_for_a_turned_head():
    peers = np.array([0, 1.9, 6, 11])
    np.testing.assert_allclose(rerank.trust(peers, 11, yaw=5), [0, 0, 0.5, 1])
    np.testing.assert_allclose(rerank.trust(peers, 11, yaw=27.5), [0, 0, 0.25, 0.5])
    assert not rerank.trust(peers, 11, yaw=45).any()


def test_a_drawn_cover_widens_the_impostors_spread_a_third_as_much_as_a_real_one(deep):
    bare, shaded = np.zeros((2, conditions.COUNT))
    shaded[conditions.EYES] = 1
    narrow, wide = deep.reference.stds[:2]
    both = np.array([bare, shaded])
    np.testing.assert_allclose(deep.reference.std_between(bare, both), narrow)
    np.testing.assert_allclose(deep.reference.std_between(shaded, both), [narrow + (wide - narrow) / 3, wide])
