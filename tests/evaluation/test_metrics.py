import numpy as np
import pytest
from sklearn.metrics import roc_curve

from demiface.evaluation import metrics, recognition_report
from demiface.evaluation.metrics import Searches
from demiface.evaluation.protocols import Sample
from demiface.evaluation.resampling import Resamples
from demiface.evaluation.scores import NOBODY, Trial

nan = np.nan


def trial(who, people, scores, groups=None, named=None):
    probes = [Sample(f"{at}.jpg", None, name, groups[at] if groups else "") for at, name in enumerate(who)]
    return Trial("m", "", "1", probes, list(people), np.array(scores, float), [""] * len(who), named)


def values(*trials):
    figures = recognition_report.report_of("", trials, [], []).figures
    return {(figure.group, figure.name): figure.value for figure in figures}


def random_trial(seed):
    """Rounded scores tie, one probe in ten fails, and a third of the people are strangers."""
    rng = np.random.default_rng(seed)
    who = rng.integers(45, size=330)
    scores = (rng.normal(size=(330, 30)) + 3 * (who[:, None] == np.arange(30))).round(1)
    scores[rng.random(330) < 0.1] = nan
    return trial(list(map(str, who)), map(str, range(30)), scores)


def naive_figures(probes, people):
    """From the definitions, by trying every threshold. `probes` are (person, scores)."""
    mates = [(dict(zip(people, scores, strict=True)), who) for who, scores in probes if who in people]
    wrong = [s for who, row in probes for name, s in zip(people, row, strict=True) if name != who and s == s]
    tops = [max(scores) for who, scores in probes if who not in people]

    def lowest(scores, rate):
        scores = np.array(scores)
        return min(bar for bar in set(scores[scores == scores]) if (scores > bar).mean() <= rate)

    first = [all(row[who] > s for name, s in row.items() if name != who) for row, who in mates]
    own = np.array([row[who] for row, who in mates])
    return {
        "rank-1": np.mean(first),
        "FNMR at FMR 1%": 1 - np.mean(own > lowest(wrong, 0.01)),
        "FNMR at FMR 0.1%": 1 - np.mean(own > lowest(wrong, 0.001)),
        "FNMR at FMR 1%, without failures": np.mean(own[own == own] <= lowest(wrong, 0.01)),
        "FNIR at FPIR 1%": 1 - np.mean(first & (own > lowest(tops, 0.01))),
    }


@pytest.mark.parametrize("seed", range(5))
def test_figures_follow_their_definitions(seed):
    case = random_trial(seed)
    found = metrics.estimates(Searches.of([case]))
    probes = [(probe.person, scores) for probe, scores in zip(case.probes, case.scores, strict=True)]
    for name, expected in naive_figures(probes, case.people).items():
        assert found[name].value == pytest.approx(expected), name


def test_intervals_are_the_spread_over_resampled_people(monkeypatch):
    monkeypatch.setattr("demiface.evaluation.resampling.RESAMPLES", 20)
    case = random_trial(0)
    resamples = Resamples([probe.person for probe in case.probes])
    spread = []
    for weights in resamples.weights:
        drawn = np.repeat(np.arange(len(case.probes)), weights[resamples.person])
        spread.append(naive_figures([(case.probes[at].person, case.scores[at]) for at in drawn], case.people))
    found = metrics.estimates(Searches.of([case]))
    for name in spread[0]:
        low, high = np.quantile([figures[name] for figures in spread], [0.025, 0.975])
        unseen = 1 - 0.025 ** (1 / 30)
        assert found[name][1:3] == pytest.approx((min(low, 1 - unseen), max(high, unseen))), name


def test_a_threshold_is_found_when_one_person_holds_all_the_high_scores():
    probes, scores = np.repeat(np.arange(4), 500), -np.arange(2000.0)
    resamples = Resamples(list("abcd"))
    expected = [np.repeat(scores, weights[probes])[20] for weights in resamples.weights]
    assert metrics._thresholds(resamples, scores, probes, 0.01).tolist() == expected


def test_more_photos_of_the_same_people_do_not_narrow_an_interval():
    right = np.arange(20) < 15
    few = Resamples(np.arange(20)).share(right, np.ones(20))
    many = Resamples(np.repeat(np.arange(20), 50)).share(np.repeat(right, 50), np.ones(1000))
    assert few[:3] == many[:3]
    assert few.low < 0.6 < 0.88 < few.high


def test_no_errors_among_few_people_is_no_proof_of_none():
    assert Resamples(np.arange(10)).share(np.zeros(10), np.ones(10)).high == pytest.approx(0.3085, abs=1e-4)
    assert Resamples(np.arange(10)).share(np.ones(10), np.ones(10)).low == pytest.approx(0.6915, abs=1e-4)


def test_a_method_that_scores_everyone_alike_gets_nothing_right():
    found = values(trial("abz", "ab", np.zeros((3, 2))))
    assert (found["", "rank-1"], found["", "FNMR at FMR 1%"], found["", "FNIR at FPIR 1%"]) == (0, 1, 1)


def test_failed_probes_and_failed_enrolments_stay_in_the_count():
    found = values(trial("aabc", "abc", [[9, 1, nan], [nan, nan, nan], [1, 9, nan], [1, 2, nan]]))
    assert (found["", "rank-1"], found["", "failed"], found["", "FNMR at FMR 1%"]) == (0.5, 0.25, 0.5)
    assert found["", "FNMR at FMR 1%, without failures"] == 0


def test_curves_agree_with_scikit_learn_and_with_the_ranks():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(40, 40)) + 2 * np.eye(40)
    curves = metrics.curves(Searches.of([trial(range(40), range(40), scores)]), 40)
    fmr, tmr, _ = roc_curve(np.eye(40).ravel(), scores.ravel(), drop_intermediate=False)
    np.testing.assert_allclose(curves["det"][1], [1 - tmr[fmr <= x + 1e-12].max() for x in curves["det"][0]])
    places = np.argsort(np.argsort(-scores)).diagonal()
    np.testing.assert_allclose(curves["cmc"][1], [(places < rank).mean() for rank in range(1, 41)])


def test_groups_get_their_own_figures_and_their_errors_at_the_shared_threshold():
    scores = np.zeros((100, 2))
    scores[:, 0], scores[0, 1], scores[1, 1] = 5, 6, 1
    found = values(trial("a" * 100, "ab", scores, ["x", "x", *["y"] * 97, ""]))
    assert [found[group, "rank-1"] for group in ("", "x", "y", "(none)")] == [0.99, 0.5, 1, 1]
    assert [found[group, "FMR where all have 1%"] for group in "xy"] == [0.5, 0]


def test_a_recipe_is_also_judged_by_its_own_answers():
    found = values(trial("aabbyz", "ab", np.zeros((6, 2)), named=np.array([0, 0, 0, NOBODY, 1, NOBODY])))
    assert [found["", name] for name in metrics.DECISION_NAMES] == [0.5, 0.25, 0.5]


def test_distances_given_as_scores_are_pointed_out():
    report = recognition_report.report_of("", [trial(range(12), range(12), 1 - np.eye(12))], [], [])
    assert any("If these are distances" in note for note in report.notes)
