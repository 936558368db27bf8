"""The benchmarks' bookkeeping: the published layouts, the splits, the peer and the docs' tables."""

import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, face

from benchmarks import tables
from benchmarks.accuracy import photo_sets
from benchmarks.accuracy.__main__ import TABLES, side_by_side
from benchmarks.accuracy.drawing import Studio
from benchmarks.accuracy.splits import Splits, everyone, fold
from benchmarks.accuracy.systems import Peer
from demiface.evaluation.protocols import Sample

TRAINED_ON = (tables.ROOT / "training/lfw-photos.txt").read_text().split()[0]


@pytest.fixture
def sets(tmp_path):
    """Empty files, laid out as the sets are published."""
    people = [f"P{number}" for number in range(40)]
    names = [f"lfw/{who}/{who}_{at:04}.jpg" for who in (*people, TRAINED_ON) for at in (1, 2, 3)]
    names += [f"mfr2/M{who}/M{who}_{at:04}.png" for who in people for at in (1, 2, 3)]
    names += [
        f"london/{kind}_front/{who:03}_0{at}.jpg"
        for who in range(24)
        for kind, at in (("neutral", 3), ("smiling", 8))
    ]
    lamps = ("A+000E+00", "A-025E+00", "A+010E-20", "A+035E+15", "A+000E+90", "_Ambient")
    names += [f"yale/yaleB{who:02}/yaleB{who:02}_P00{lamp}.pgm" for who in range(20) for lamp in lamps]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    kinds = {1: "no-mask", 2: "cloth", 3: "surgical_blue"}
    (tmp_path / "mfr2/mfr2_labels.txt").write_text(
        "".join(f"M{who}, {at}, {kind}\n" for who in people for at, kind in kinds.items())
    )
    (tmp_path / "london/london_faces_info.csv").write_text("face_id,face_eth\n003,black\n")
    (tmp_path / "covers.csv").write_text(
        "path,covered\n" + "".join(f"lfw/{who}/{who}_0001.jpg,eyes\n" for who in people[:6])
    )
    return photo_sets.read(tmp_path, tmp_path)


def test_the_published_layouts_are_read(sets):
    assert (len(sets.web), len(sets.sunglasses), len(sets.neutral), len(sets.smiling)) == (40, 6, 24, 24)
    assert TRAINED_ON not in sets.web
    assert not set(everyone(sets.web)) & set(everyone(sets.sunglasses))
    assert [len(people["MP0"]) for people in (sets.unmasked, sets.masked)] == [1, 2]
    assert len(sets.grey["yaleB00"]) == 3
    assert (sets.smiling["003"][0].path.name, sets.smiling["003"][0].group) == ("003_08.jpg", "black")


def test_the_folds_are_seeded_and_no_photo_searches_for_itself(sets, tmp_path):
    one, other = (Splits(sets, Studio(tmp_path)) for _ in range(2))
    for name, table in TABLES.items():
        assert table.folds(one) == table.folds(other), name
        for each in table.folds(one):
            assert each.probes, name
            assert not {photo.path for photo in each.enrolled} & {photo.path for photo in each.probes}, name
    for name, folds in one.protocols().items():
        assert any(photo.person not in each.people for each in folds for photo in each.probes), name


@pytest.mark.slow
def test_the_peer_can_be_held_to_any_number_of_false_matches(models, tmp_path):
    def photos(people, numbers):
        return [Sample(who, face(who, number), who) for who in people for number in numbers]

    folds = [fold(photos(PEOPLE, [1]), photos([*PEOPLE, *STRANGERS], [2, 3]))]
    peer = Peer(tmp_path, folds)
    for allowed in (0, 3):
        searches = peer.searches(folds, peer.threshold_naming(folds, allowed))
        assert np.sum(searches.named & ~searches.is_mate) == allowed
        assert searches.named_rightly.sum() >= 2 * len(PEOPLE) - 1


def test_a_table_replaces_only_its_own_place(tmp_path):
    page = "a\n<!-- table: one -->\n{}<!-- /table -->\nb\n<!-- table: one-more -->\nkept\n<!-- /table -->\n"
    (tmp_path / "README.md").write_text(page.format("old\n"))
    table = side_by_side("x", {"A": {"row": {"n": "1", "m": r"\1"}}, "B": {"row": {"n": "3"}}})
    tables.publish("one", table, True, tmp_path)
    expected = "| x | A: n | m | B: n |\n| --- | --- | --- | --- |\n| row | 1 | \\1 | 3 |\n"
    assert (tmp_path / "README.md").read_text() == page.format(expected)
