"""How a calibration reaches a gallery. The fit itself takes more people than the tests have faces for."""

import shutil

import pytest
from samples import face, people_folder

import demiface
from demiface.decision.calibration import Calibration, Site
from demiface.recipes import calibrating
from demiface.recipes.calibrating import CalibrationReport, Rates


@pytest.fixture
def fitted_on(monkeypatch):
    """Fits a camera before which strangers look very alike. Collects each person's number of photos."""
    counts = []

    def calibrate(recipe, people, false_match):
        counts.extend(map(len, people))
        calibration = Calibration(Site(3.0, 0.01, 0.5), Site(3.0, 0.01, 0.5), 0.5, recipe.judge.tail)
        return CalibrationReport(calibration, 2, 4, Rates(1, 0, 0.25), Rates(0.75, 0, 0), False, "Fitted.")

    monkeypatch.setattr(calibrating, "calibrate", calibrate)
    return counts


def test_too_few_people_change_nothing(run, own_staff, tmp_path):
    before = own_staff.read_bytes()
    done = run("calibrate", own_staff, people_folder(tmp_path / "site", numbers=[2, 4]), "--json")
    (report,) = done.lines
    assert (done.status, report["calibrated"], report["enough"], report["people"]) == (0, False, False, 6)
    assert "Too few" in report["message"]
    assert own_staff.read_bytes() == before


def test_a_calibration_holds_until_it_is_reset_or_the_recipe_changes(run, own_staff, tmp_path, fitted_on):
    site = people_folder(tmp_path / "site", ["s16", "s35"], [2, 4])
    shutil.copy(face("s16", 2), site / "s16" / "copy.png")
    (site / "s35" / "empty.jpg").touch()
    with demiface.Gallery(own_staff) as gallery:

        def score():
            return gallery.identify(face("s22", 2))[0].candidates[0].score

        plain, done = score(), run("calibrate", own_staff, site)
        assert (done.status, "empty.jpg" in done.err, fitted_on) == (1, True, [2, 2])
        assert done.out.splitlines()[1].split() == ["before", "100.0%", "0.0%", "25.0%"]
        assert (calibrated := score()) < plain - 1
        assert len(gallery) == 6

        assert "ended" not in run("rebuild", own_staff).err
        assert score() == calibrated
        run("calibrate", own_staff, "--reset")
        assert score() == plain
        gallery.calibrate(site)
        assert "ended the gallery's calibration" in run("rebuild", own_staff, "--recipe", "classic").err
