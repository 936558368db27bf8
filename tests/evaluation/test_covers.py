"""The AR presets on a stand-in made of other faces, and block accuracy against masks."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from samples import PEOPLE, face

from demiface import evaluation, geometry
from demiface.errors import UsageError
from demiface.evaluation import Setup, ar, block_truth
from demiface.evaluation.crops import GreyCrop
from demiface.evaluation.detector_runs import read_covers

NAMES = ["m-001", "M-002", "m-003", "w-001", "W-002", "w-003"]
# The top and bottom of the black band in each of AR's first 13 shots, in photos 112 high.
BANDS = {**dict.fromkeys((8, 9, 10), (42, 56)), **dict.fromkeys((11, 12, 13), (84, 112))}


def banded(person, number, band):
    photo = np.array(Image.open(face(person, number)).convert("L"))
    mask = np.zeros_like(photo)
    photo[slice(*band)], mask[slice(*band)] = 0, 255
    return photo, mask


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """The last person missed the second session, and the one before has no scarf."""
    folder = tmp_path_factory.mktemp("ar")
    (folder / "masks").mkdir()
    for name, person, suffix in zip(NAMES, PEOPLE, ["bmp", "png", "TIF", "pgm", "png", "bmp"], strict=True):
        for shot in range(1, 14 if name == "w-003" else 27):
            if name != "W-002" or shot not in (11, 24):
                photo, mask = banded(person, 1 + shot % 6, BANDS.get(shot - 13 * (shot > 13), (0, 0)))
                Image.fromarray(photo).save(folder / f"{name}-{shot:02}.{suffix}")
                Image.fromarray(mask).save(folder / "masks" / f"{name}-{shot}.{suffix}.png")
    shutil.copytree(folder, folder / "crops", ignore=shutil.ignore_patterns("masks"))
    return shutil.move(folder / "crops", tmp_path_factory.mktemp("only")), folder


def by_group(report, name, method="detector"):
    return {
        figure.group: figure for figure in report.figures if (figure.method, figure.name) == (method, name)
    }


def test_table_two_takes_the_evenly_lit_shots_that_each_person_has(stand_in):
    folds = ar.table_two(ar.index(stand_in[1], but_not=stand_in[1] / "masks")).folds

    def numbers(shots):
        return sorted({int(shot.path.stem[-2:]) for shot in shots})

    bare = [1, 2, 3, 4, 14, 15, 16, 17]
    assert [(numbers(fold.enrolled), numbers(fold.probes), len(fold.probes)) for fold in folds] == [
        (bare, [8, 21], 11),
        (bare, [11, 24], 9),
        ([8, 11, 21, 24], bare, 44),
        ([11, 24], [8, 21], 9),
        ([8, 21], [11, 24], 9),
    ]


@pytest.mark.slow
def test_the_recognition_preset_runs_on_the_stand_in(run, stand_in, tmp_path):
    done = run("evaluate", "ar-recognition", stand_in[0], "--method", "dicw", "--json", "--out", tmp_path)
    first = {line["condition"]: line["value"] for line in done.lines if line["name"] == "rank-1"}
    assert (done.status, len(first), first["bare gallery, scarf"]) == (0, 5, 1)
    assert "83×60" in done.err
    assert "The folder has 6 people" in done.err
    paper = {
        row[0]: row[1:] for row in csv.reader((tmp_path / "paper.csv").read_text("utf-8-sig").splitlines())
    }
    assert paper["method"] == list(first)
    assert paper["dicw"] == [f"{100 * value:.1f}" for value in first.values()]
    assert paper["DTW, the paper"] == ["99.0", "96.5", "87.7", "55.0", "61.5"]


def test_a_folder_that_is_not_ar_or_has_a_shot_twice_is_refused(stand_in, tmp_path):
    with pytest.raises(UsageError, match="no image named as in AR"):
        ar.index(tmp_path)
    with pytest.raises(UsageError, match="the same AR shot"):
        ar.index(stand_in[1])


def test_black_bands_are_found_where_the_masks_have_them(stand_in, tmp_path):
    single = "detector-single(grid=(8, 8), radius=1)"
    report = evaluation.ar_detection(stand_in[1], Setup([single], aligned=True), stand_in[1] / "masks")
    accuracy, clear = by_group(report, "accuracy", single), by_group(report, "always clear", single)
    assert (clear["sunglasses"].value, clear["scarf"].value) == (7 / 8, 6 / 8)
    assert (accuracy["sunglasses"].cases, accuracy["scarf"].cases) == (11 * 64, 9 * 64)
    assert accuracy["validation"].value == 1
    assert min(accuracy["sunglasses"].value, accuracy["scarf"].value) > 0.97
    assert {"blocks.csv", "distances.png", "thresholds.png"} < {file.name for file in report.save(tmp_path)}


@pytest.mark.slow
def test_without_masks_faces_are_found_and_the_assumed_cover_is_declared(run, stand_in, tmp_path):
    done = run("evaluate", "ar-detection", stand_in[0], "--json", "--out", tmp_path)
    found = {
        (line["group"], line["name"]): line["value"] for line in done.lines if line["method"] == "detector"
    }
    assert {line["method"] for line in done.lines} == {"detector", "detector-single"}
    assert "ASSUMED" in done.err
    # The stand-in's band starts lower than a real scarf, so only part of the assumed cover is there to find.
    assert found["scarf", "cover found"] > found["scarf", "false alarms"]
    rows = list(csv.reader((tmp_path / "paper.csv").read_text("utf-8-sig").splitlines()))
    assert rows[:2] == [
        ["method", "scarf", "sunglasses"],
        ["LocalDistanceDetector, the paper", "77.8", "80.2"],
    ]
    assert rows[3][:2] == ["detector", f"{100 * found['scarf', 'accuracy']:.1f}"]


@pytest.mark.slow
def test_ready_made_crops_need_no_masks(stand_in, tmp_path):
    report = evaluation.ar_detection(stand_in[0], Setup(["detector(grid=(16, 8))"], aligned=True))
    report.files["blocks.csv"](tmp_path / "blocks.csv")
    rows = {"sunglasses": set(), "scarf": set()}
    for block in csv.DictReader((tmp_path / "blocks.csv").read_text("utf-8-sig").splitlines()):
        if block["covered"] == "1":
            rows[block["group"]].add(int(block["block"]) // 8)
    # A row is 7 pixels of these photos, whose eyes are at about 50 and whose mouth is at about 88.
    assert 7 in rows["sunglasses"] <= set(range(4, 10))
    assert {12, 15} <= rows["scarf"] <= set(range(10, 16))


def test_blocks_that_reach_outside_the_photo_are_not_counted(stand_in):
    shifted = GreyCrop(np.zeros((40, 40), np.uint8), (100, 35), np.array([[1.0, 0, -1], [0, 1, 0]]))
    assert block_truth.inside(shifted, (2, 2)).tolist() == [False, True, False, False]

    whole, found = (
        by_group(evaluation.ar_detection(stand_in[0], Setup(aligned=aligned)), "accuracy, without failures")
        for aligned in (True, False)
    )
    assert found["validation"].cases < whole["validation"].cases == 5 * 24


def test_an_assumed_cover_lies_over_the_eyes_or_below_the_nose():
    frame = GreyCrop(np.zeros((112, 112), np.uint8), (112, 112), np.eye(2, 3), np.eye(2, 3))
    columns, rows = geometry.FRAME_LANDMARKS.astype(int).T
    hidden = {
        kind: block_truth.assumed(kind, frame, (112, 112)).reshape(112, 112)[rows, columns].tolist()
        for kind in block_truth.ASSUMED_COVERS
    }
    assert hidden == {"sunglasses": [1, 1, 0, 0, 0], "scarf": [0, 0, 0, 1, 1]}


@pytest.fixture
def covers(tmp_path):
    rows = [("person", "path", "truth")]
    for person in PEOPLE:
        photo, mask = banded(person, 3, (56, 112))
        Image.fromarray(photo).save(tmp_path / f"{person}.png")
        Image.fromarray(mask).save(tmp_path / f"{person}-mask.png")
        rows += [(person, face(person, 1), ""), (person, f"{person}.png", f"{person}-mask.png")]
    with (tmp_path / "covers.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return tmp_path / "covers.csv"


def test_nobody_is_tested_by_a_detector_that_they_trained_or_validated(covers):
    folds = read_covers(covers, None, 0).folds
    for fold in folds:
        parts = [{shot.person for shot in shots} for shots in (fold.training, fold.validation, fold.tested)]
        assert sorted(person for part in parts for person in part) == sorted(PEOPLE)
        assert all(shot.group == "bare" for shot in (*fold.training, *fold.validation))
    assert len({shot.path for fold in folds for shot in fold.tested}) == 12


@pytest.mark.slow
def test_a_failed_photo_has_all_its_blocks_wrong(run, covers, tmp_path):
    (tmp_path / "s5.png").write_bytes(b"")
    detector = "detector(threshold=1e9, grid=(4, 4))"
    done = run(
        "evaluate", "detection", covers, "--aligned", "--method", detector, "--json", "--out", tmp_path
    )
    found = {line["name"]: line["value"] for line in done.lines if line["group"] == "covered"}
    assert done.status == 1
    assert (found["accuracy"], found["accuracy, without failures"]) == (pytest.approx(5 / 12), 0.5)


@pytest.mark.parametrize(
    ("levels", "covered", "counted"),
    [
        ((0, 255, 255, 0), [0, 1, 1, 0], [1, 1, 1, 1]),
        ((0, 1, 1, 0), [0, 1, 1, 0], [1, 1, 1, 1]),
        ((128, 255, 0, 128), [0, 1, 0, 0], [1, 1, 0, 1]),
    ],
)
def test_a_mask_is_read_through_the_crops_own_map(tmp_path, levels, covered, counted):
    mask = np.zeros((60, 50), np.uint8)
    mask[20:, :40] = np.kron(np.reshape(levels, (2, 2)), np.ones((20, 20)))
    Image.fromarray(mask).save(tmp_path / "mask.png")
    to_photo = geometry.resizing(2) + np.array([[0, 0, 0], [0, 0, 20]])
    crop = GreyCrop(np.zeros((20, 20), np.uint8), (50, 60), to_photo)
    assert np.array_equal(block_truth.from_mask(tmp_path / "mask.png", crop, (2, 2)), [covered, counted])
    with pytest.raises(UsageError, match=r"mask.png is \(50, 60\), but its photo is \(60, 50\)"):
        block_truth.from_mask(tmp_path / "mask.png", GreyCrop(crop.pixels, (60, 50), to_photo), (2, 2))
