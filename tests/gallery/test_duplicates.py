import shutil

import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, covered, face

import demiface
from demiface.gallery.enrol import pairs
from demiface.methods.vectors import unit

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("count", [1, 7, 8, 30])
def test_blocks_find_what_a_plain_loop_does(monkeypatch, count):
    monkeypatch.setattr(pairs, "BLOCK", 7)
    rows = unit(np.random.default_rng(count).standard_normal((count, 16), np.float32))
    closest, cosines = pairs.closest_earlier(rows)
    assert closest[1:].tolist() == [np.argmax(rows[:at] @ rows[at]) for at in range(1, count)]
    assert cosines == pytest.approx(
        [max(rows[:at] @ rows[at], default=-np.inf) for at in range(count)], abs=1e-5
    )


def test_long_directions_are_shortened_but_scored_in_full(monkeypatch):
    monkeypatch.setattr(pairs, "LARGE_GALLERY", 100)
    rows = np.random.default_rng(0).standard_normal((200, 1536), np.float32)
    rows[150:] += 0.5 * rows[:50]
    (closest, cosines), (exact, exact_cosines) = (
        pairs._partners(unit(rows), map),
        pairs.closest_earlier(unit(rows)),
    )
    assert closest[150:].tolist() == list(range(50)) and (closest != exact).any()
    assert cosines[150:] == pytest.approx(exact_cosines[150:], abs=1e-5)


def test_people_who_share_a_look_are_no_pairs(recipe):
    rng = np.random.default_rng(0)
    rows = unit(rng.standard_normal((400, recipe.reference.embeddings.shape[1]), np.float32))
    rows[:30] += rows[30]
    rows[-1] += 1.5 * rows[100]
    rows = unit(np.delete(rows, 30, 0))
    assert [pair[:2] for pair in pairs.likely_pairs(rows, recipe.reference, 0.001)] == [(398, 99)]


def test_second_entries_are_listed_the_likeliest_first(run, staff, tmp_path):
    path = shutil.copy(staff, tmp_path)
    assert (run("duplicates", path).out, run("duplicates", path).status) == ("", 0)
    with demiface.Gallery(path) as gallery:
        list(gallery.enrol_all((who, face(who, 1)) for who in STRANGERS))
        gallery.enrol("Masked", covered(face("s10", 2), "mask"))
        gallery.enrol("Again", face("s22", 3), label="Ada", expires="2001-01-01")
        found = [pair.to_dict() for pair in gallery.duplicates()]
    assert [(pair["person"], pair["other"]) for pair in found[:2]] == [("Again", "s22"), ("Masked", "s10")]
    assert len(found) == 2 or staff.stem == "classic"
    assert run("duplicates", path, "--json").lines == found
    assert run("duplicates", path, "--csv").out.splitlines()[1].startswith("Again,s22,")
    assert "Again s22 --merge`" in run("duplicates", path).err


def test_the_smallest_galleries(run, tmp_path):
    assert (run("duplicates", tmp_path / "a.db").status, list(tmp_path.iterdir())) == (2, [])
    with demiface.Gallery(None) as gallery:
        for name, photo, count in (
            ("a", (PEOPLE[0], 1), 0),
            ("b", (PEOPLE[0], 3), 1),
            ("c", (PEOPLE[1], 1), 1),
        ):
            gallery.enrol(name, face(*photo))
            assert len(gallery.duplicates()) == count
        with pytest.raises(demiface.UsageError):
            gallery.duplicates(false_match=2)
