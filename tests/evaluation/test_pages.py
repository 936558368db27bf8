"""The examples of the papers' and the evaluation's pages run."""

import numpy as np
import pytest
from manual import blocks
from PIL import Image
from samples import PEOPLE, face, people_folder

from demiface.evaluation.protocols import read_protocol
from demiface.evaluation.scores import read_scores


def test_the_methods_example_runs():
    def shots(number):
        return np.array([Image.open(face(person, number)).convert("L") for person in PEOPLE])

    names = {
        "gallery": shots(1),
        "people": PEOPLE,
        "probes": shots(2),
        "clean": shots(3),
        "other_clean": shots(4),
    }
    exec(blocks("papers.md", "python")[0], names)
    assert names["path"].costs.sum() == pytest.approx(names["distances"][0, 0], rel=1e-5)
    assert names["covered"].shape == (6, 24)


@pytest.mark.slow
def test_the_evaluation_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people_folder(tmp_path / "crops", PEOPLE, range(1, 7))
    exec(blocks("evaluate.md", "python")[0], {})
    assert (tmp_path / "results" / "det-search.png").exists()

    protocol, scores, _ = blocks("evaluate.md", "csv")
    (tmp_path / "protocol.csv").write_text(protocol)
    (tmp_path / "scores.csv").write_text(scores)
    assert read_protocol(tmp_path / "protocol.csv").folds[0].people == ["Ada"]
    assert read_scores(tmp_path / "scores.csv")[0].scores.tolist() == [[0.83, 0.12]]
