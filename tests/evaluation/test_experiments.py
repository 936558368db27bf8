import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from made_networks import face_network
from PIL import Image
from samples import PEOPLE, STRANGERS, face, people_folder

import demiface
from demiface import evaluation
from demiface.evaluation import Setup, Split, black_squares
from demiface.evaluation.protocols import random_split
from demiface.methods import DICW, NearestNeighbour

SMALL = ("--aligned", "--size", "40x30")
OWN_METHOD = """
import numpy as np

class Correlation:
    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, crops, people):
        assert crops.shape[1:] == (40, 30)
        self.means = np.array([crops[people == person].mean(0).ravel() for person in np.unique(people)])

    def decision_function(self, crops):
        return self.sign * np.corrcoef(crops.reshape(len(crops), -1), self.means)[: len(crops), len(crops) :]

class Broken(Correlation):
    def decision_function(self, crops):
        return np.zeros((1, 1))
"""


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    """Ten photos a person: the six there are, and four of them again a little darker."""
    folder = people_folder(tmp_path_factory.mktemp("people"), PEOPLE, range(1, 7))
    for person in PEOPLE:
        for number in range(1, 5):
            Image.open(face(person, number)).point(lambda v: v * 0.9).save(folder / person / f"d{number}.png")
    return folder


@pytest.fixture
def protocol(tmp_path):
    """Six people; twelve mates and one more that is cut short; two strangers."""
    (tmp_path / "short.png").write_bytes(face("s5", 6).read_bytes()[:300])
    rows = [("enrol", person, face(person, number), "") for person in PEOPLE for number in (1, 3, 5)]
    rows += [("probe", person, face(person, n), f"${n}_[bold]$") for person in PEOPLE for n in (2, 4)]
    rows += [
        ("probe", "s5", "short.png", ""),
        *(("probe", person, face(person, 1), "") for person in STRANGERS),
    ]
    with (tmp_path / "p.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("role", "person", "path", "group"), *rows])
    return tmp_path / "p.csv"


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def overall(lines, name):
    return {line["method"]: line["value"] for line in lines if line["name"] == name and not line["group"]}


def test_a_protocol_gives_a_table_scores_and_plots_and_a_failed_photo_stays_in(run, protocol, tmp_path):
    done = run("evaluate", protocol, *SMALL)
    assert done.status == 1
    assert "short.png" in done.err
    assert "92.3 (" in next(line for line in done.out.splitlines() if line.startswith("dicw    all"))
    assert "$2_[bold]$" in done.out
    results = tmp_path / "evaluation"
    scores = table(results / "scores.csv")
    assert len(scores) == 15 * 6
    assert {(row["score"], row["error"]) for row in scores if row["probe"] == "short.png"} == {
        ("", "damaged")
    }
    assert [row["error"] for row in table(results / "failures.csv")] == ["damaged"]
    for plot in ("cmc", "det", "det-search"):
        assert Image.open(results / f"{plot}.png").width > 500

    # The raw scores hold all that the figures rest on, and a second run replaces nothing.
    run("evaluate", "--scores", results / "scores.csv")
    assert table(tmp_path / "evaluation-2" / "figures.csv") == table(results / "figures.csv")
    assert "would replace" in run("evaluate", "--scores", results / "scores.csv", "--out", results).err


@pytest.mark.slow
def test_scores_from_elsewhere_stand_beside_a_method(run, protocol, tmp_path):
    (tmp_path / "theirs.csv").write_text(f"probe,candidate,score\n{face('s6', 2)},s6,0.9\n")
    done = run("evaluate", protocol, "--scores", "theirs.csv", *SMALL, "--method", "dicw", "--json")
    assert overall(done.lines, "rank-1") == {"theirs": 1 / 13, "dicw": 12 / 13}


def test_the_scores_are_the_estimators_own(protocol, tmp_path):
    report = evaluation.protocol(protocol, Setup([DICW(window=0.05)], aligned=True))
    report.files["scores.csv"](tmp_path / "scores.csv")
    crops = [Image.open(face(person, number)).convert("L") for person in PEOPLE for number in (1, 3, 5)]
    dicw = DICW(window=0.05).fit(crops, np.repeat(PEOPLE, 3))
    expected = dicw.decision_function([Image.open(face(PEOPLE[0], 2)).convert("L")])[0]
    first = {row["candidate"]: float(row["score"]) for row in table(tmp_path / "scores.csv")[:6]}
    assert first == dict(zip(dicw.classes_, expected.tolist(), strict=True))


@pytest.mark.slow
def test_a_recipe_scores_and_decides_as_a_gallery_does(recipe_name, staff, protocol, tmp_path):
    report = evaluation.protocol(protocol, Setup(recipes=[recipe_name]))
    report.files["scores.csv"](tmp_path / "scores.csv")
    rows = table(tmp_path / "scores.csv")
    with demiface.Gallery(staff) as gallery:
        for photo in (face("s6", 2), face(STRANGERS[0], 1)):
            (result,) = gallery.identify(photo)
            ours = {row["candidate"]: row for row in rows if row["probe"] == str(photo)}
            assert [name for name, row in ours.items() if row["named"] == "1"] == [result.person] * bool(
                result.person
            )
            for candidate in result.candidates:
                assert float(ours[candidate.person]["score"]) == pytest.approx(candidate.score, abs=0.06)


@pytest.mark.slow
def test_another_network_is_evaluated_as_the_deep_recipe(run, models, protocol, tmp_path):
    face_network(tmp_path / "mine.onnx")
    done = run("evaluate", protocol, "--network", "mine.onnx", "--json", "--out", "mine")
    assert overall(done.lines, "rank-1") == {"deep": 12 / 13}, done.err
    assert "mine.onnx, with the input rgb-" in done.err


@pytest.mark.slow
def test_methods_get_the_found_face_of_a_whole_photo(run, protocol):
    done = run("evaluate", protocol, "--method", "dicw-normalised", "--method", "lbph", "--json")
    assert min(overall(done.lines, "rank-1").values()) >= 10 / 13


@pytest.mark.slow
def test_any_estimator_may_be_the_method(run, people, tmp_path):
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    good = [
        "own_method:Correlation",
        "sklearn.neighbors:KNeighborsClassifier(n_neighbors=1)",
        "NearestNeighbour",
    ]
    options = [word for method in (*good, "own_method:Correlation(sign=-1)") for word in ("--method", method)]
    done = run("evaluate", *SMALL, people, *options, "--json")
    assert done.status == 0
    assert list(overall(done.lines, "rank-1").values()) == [1, 1, 1, 0]

    broken = run("evaluate", people, *SMALL, "--method", "own_method:Broken")
    assert broken.status == 2
    assert "own_method:Broken failed: ValueError: its scores have shape (1, 1)" in broken.err
    assert "Traceback" not in broken.err


@pytest.mark.parametrize(
    ("module", "code", "line"),
    [
        ("fails_to_fit", "class Own:\n    def fit(self, *_):\n        return 1 / 0", "line 3, in fit"),
        ("refuses_all", "class Own:\n    def fit(self, *_):\n        int('x')", "line 3, in fit"),
        ("fails_to_import", "\n1 / 0", "line 2, in <module>"),
        ("is_not_python", "def", "line 1"),
    ],
)
def test_a_users_method_that_raises_shows_its_traceback(run, people, tmp_path, module, code, line):
    (tmp_path / f"{module}.py").write_text(code)
    done = run("evaluate", people, *SMALL, "--method", f"{module}:Own")
    assert done.status == 2
    assert f'{module}.py", {line}' in done.err


@pytest.mark.slow
def test_a_run_that_stops_keeps_what_is_done_and_goes_on_from_there(run, people, tmp_path, monkeypatch):
    command = "evaluate", people, *SMALL, "--method", "nn", "--method", "dicw", "--json"
    whole = run(*command, "--out", "whole")

    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(DICW, "fit", fail)
        assert "run this again with --out evaluation" in run(*command).err
    with monkeypatch.context() as patch:
        patch.setattr(NearestNeighbour, "fit", fail)
        assert run(*command, "--seed", "1", "--out", "evaluation").status == 2
        assert run(*command, "--out", "evaluation").lines == whole.lines
    assert not (tmp_path / "evaluation" / "unfinished").exists()


def test_a_kept_piece_that_was_cut_short_is_done_again(people, tmp_path):
    setup = Setup(["nn"], aligned=True, size=(40, 30), keep=tmp_path / "kept")
    whole = evaluation.split(people, setup).figures
    file = next((tmp_path / "kept").iterdir())
    for length in (0, 20, file.stat().st_size - 8):
        file.write_bytes(file.read_bytes()[:length])
        assert evaluation.split(people, setup).figures == whole


def test_a_long_run_shows_progress_in_a_log(run, people, monkeypatch):
    monkeypatch.setattr("demiface.cli.experiments._SECONDS_BETWEEN_LINES", -1)
    assert "Reading photos: 60 of 60" in run("evaluate", people, *SMALL).err


@pytest.mark.slow
def test_another_executor_gives_the_same_figures(people):
    setup, how = Setup(["nn", "dtw"], aligned=True, size=(40, 30)), Split(1, 4, strangers=0.3)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        executor.slots = 5
        elsewhere = evaluation.split(people, Setup(**{**vars(setup), "executor": executor}), how)
    assert elsewhere.figures == evaluation.split(people, setup, how).figures


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "dicv"], "There is no method 'dicv'"),
        (["--method", "dicw(0.2)"], "Cannot read the settings"),
        (["--method", "dicw(window=print())"], "Cannot read the settings"),
        (["--method", "dicw(widow=0.2)"], "Invalid parameter 'widow'"),
        (["--method", "dicw(window=19)"], "window is a number from 0 to 1"),
        (["--method", "no_such_module:Class"], "No module named 'no_such_module'"),
        (["--method", "detector"], "recognises nobody"),
        (["--recipe", "shallow"], "no recipe named 'shallow'"),
        (["--recipe", "classic", "--network", "mine.onnx"], "A network is for the deep recipe"),
        (["--network", "missing.onnx"], "missing.onnx"),
        (["--size", "big"], "--size is height x width"),
        (["--size", "9000x9000"], "A crop has from 1 to 65,536 pixels"),
        (["--strangers", "30"], "share of strangers"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing_behind(run, people, tmp_path, options, cause):
    done = run("evaluate", people, *(["--aligned"] if "--size" in options else SMALL), *options)
    assert done.status == 2
    assert cause in done.err
    assert not list(tmp_path.iterdir())


def test_crops_of_different_sizes_need_a_size(run, protocol, tmp_path):
    Image.open(face("s5", 6)).resize((50, 50)).save(tmp_path / "short.png")
    done = run("evaluate", protocol, "--aligned")
    assert done.status == 2
    assert "short.png differs in size from other crops. Resize all with --size 112x92" in done.err


@pytest.mark.parametrize("percent", black_squares.PERCENTS)
def test_a_black_square_has_its_share_and_lands_anywhere(percent):
    rng, crop = np.random.default_rng(0), np.ones((80, 65), np.uint8)
    black = np.array([black_squares.with_square(crop, percent, rng) == 0 for _ in range(400)])
    assert black.mean(axis=(1, 2)) == pytest.approx(percent / 100, abs=0.009)
    assert (black.any(axis=1).sum(axis=1) == black.any(axis=2).sum(axis=1)).all()
    assert not percent or all(black[:, edge].any() and black[:, :, edge].any() for edge in (0, -1))


def test_each_case_covers_its_own_side(people):
    listed = black_squares.under_every_condition(random_split(people, Split(4, 4)))
    crops = dict.fromkeys(listed.paths, np.ones((80, 65), np.uint8))
    shares = {}
    for fold in listed.folds:
        covered = black_squares.covered_crops(0, fold, crops)
        sides = (
            np.mean([covered[shot.path] == 0 for shot in shots]) for shots in (fold.enrolled, fold.probes)
        )
        shares[fold.condition] = tuple(round(side, 1) for side in sides)
    assert len(shares) == 16
    expected = {"neither 0%": (0, 0), "probe 30%": (0, 0.3), "gallery 20%": (0.2, 0), "both 50%": (0.5, 0.5)}
    assert expected.items() <= shares.items()


@pytest.mark.slow
def test_the_block_preset_prints_three_cases_and_its_departures(run, people, tmp_path):
    done = run(
        "evaluate", "blocks", people, "--aligned", "--method", "nn", "--method", "dicw", "--out", "out"
    )
    assert done.status == 0
    assert done.out.count("rank-1 in percent") == 3
    assert "not 100 people of FRGC" in done.out
    assert "80×65" in done.out
    first = {
        (row["method"], row["condition"]): float(row["value"])
        for row in table(tmp_path / "out/figures.csv")
        if row["name"] == "rank-1"
    }
    assert first["nn", "neither 0%"] > first["nn", "both 30%"] < first["dicw", "both 30%"]
    assert Image.open(tmp_path / "out/blocks.png").width > 1500


@pytest.mark.slow
def test_the_realistic_preset_runs_every_method_of_the_paper(people):
    first = [figure for figure in evaluation.realistic(people).figures if figure.name == "rank-1"]
    assert {"nn", "src", "dtw", "nbnn", "dicw", "dtw-normalised", "nbnn-normalised"} < {
        one.method for one in first
    }
    assert {(figure.cases, figure.value > 0.9) for figure in first} == {(12, True)}
