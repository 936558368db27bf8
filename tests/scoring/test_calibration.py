"""Calibrating a gallery to one camera."""

import shutil

import pytest
from PIL import Image
from samples import face, people_folder

import demiface
from demiface.pipeline import recipes, reference_faces
from demiface.scoring import policy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three photos each of 21 people before the demo's camera."""
    folder, (pixels, _, people) = tmp_path_factory.mktemp("site"), reference_faces._photos()
    for person in sorted({one for one in people if (people == one).sum() >= 3})[:21]:
        (folder / f"p{person}").mkdir()
        for number, photo in enumerate(pixels[people == person][:3]):
            Image.fromarray(photo).save(folder / f"p{person}" / f"{number}.png")
    return folder


def test_too_few_people_change_nothing(run, own_staff, tmp_path):
    before = own_staff.read_bytes()
    done = run("calibrate", own_staff, people_folder(tmp_path / "site", numbers=[2, 4]), "--json")
    (report,) = done.lines
    assert (done.status, report["calibrated"], report["enough"], report["people"]) == (0, False, False, 6)
    assert "Too few" in report["message"]
    assert own_staff.read_bytes() == before


def test_a_calibration_holds_until_it_is_reset_or_the_scoring_changes(
    run, site, tmp_path, monkeypatch, caplog
):
    path, photos = tmp_path / "a.db", shutil.copytree(site, tmp_path / "site")
    (photos / "p1" / "empty.jpg").touch()
    with demiface.Gallery(path, recipe="classic") as gallery:
        gallery.enrol("Ada", face("s22", 1))

        def score():
            return gallery.identify(face("s22", 2))[0].score

        plain, done = score(), run("calibrate", path, photos, "--json")
        (report,) = done.lines
        assert (done.status, "empty.jpg" in done.err, report["calibrated"]) == (1, True, True)
        assert report["after"]["named"] >= report["before"]["named"]
        assert report["after"]["strangers_named"] <= 0.04
        assert (calibrated := score()) != plain
        assert len(gallery) == 1

        assert "ended" not in run("rebuild", path).err
        assert score() == calibrated
        with monkeypatch.context() as later_release:
            later_release.setattr(recipes, "_loaded", {})
            later_release.setattr(policy, "LEAD", 0.6)
            assert demiface.Gallery(path).identify(face("s22", 2))[0].score == plain
            assert "ended the calibration" in caplog.text
        assert "ended the gallery's calibration" in run("rebuild", path, "--recipe", "deep").err
        run("rebuild", path, "--recipe", "classic")
        gallery.calibrate(site)
        run("calibrate", path, "--reset")
        assert score() == plain
