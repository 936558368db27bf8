"""Attendance, who is in, reception's corrections, and people who give no photo."""

import csv
import io
import json
import random
import zipfile
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from gallery_checks import contents, refusal
from samples import face
from time_zones import in_zone

import demiface
from demiface.gallery.check_ins import attendance
from demiface.gallery.store import log_blocks

MONDAY = datetime(2026, 3, 2)
BERLIN, ST_JOHNS = "CET-1CEST,M3.5.0,M10.5.0/3", "NST3:30NDT,M3.2.0,M11.1.0"
LORD_HOWE = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        opened.keep_log(36_500)
        yield opened


@pytest.fixture
def set_zone():
    with ExitStack() as zones:
        yield lambda zone: zones.enter_context(in_zone(zone))


def ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


@pytest.mark.parametrize(
    ("check_ins", "days"),
    [
        pytest.param("8 in, 12 out, 13 in, 17 out, 32 in", "0 8 17, 1 32 32", id="days"),
        pytest.param("22 in, 30 out, 46 in, 54 out", "0 22 30, 1 46 54", id="nights"),
        pytest.param("22 in, 25 out, 26 in, 30 out", "0 22 30", id="a break in the night"),
        pytest.param("22 in, 27 -, 30 out", "0 22 30", id="a ward's door in the night"),
        pytest.param("22 in, 30 out, 38 in, 44 out", "0 22 30, 1 38 44", id="back after a night"),
        pytest.param("17 in, 32 in, 41 out", "0 17 17, 1 32 41", id="forgot to check out"),
        pytest.param("8 in, 41 out", "0 8 8, 1 41 41", id="forgot both"),
        pytest.param("8 in, 20 out, 30 out", "0 8 20, 1 30 30", id="out twice"),
        pytest.param("8 -, 17 -, 29 -, 41 -", "0 8 17, 1 29 41", id="days without directions"),
        pytest.param("17 -, 32 -", "0 17 17, 1 32 32", id="late without directions"),
        pytest.param("20 -, 32 -, 44 -, 56 -", "0 20 32, 1 44 56", id="nights without directions"),
        pytest.param(", ".join(f"{hour} -" for hour in range(8, 40, 2)), "0 8 30, 1 32 38", id="never away"),
    ],
)
def test_a_shift_belongs_to_the_day_on_which_it_began(gallery, set_zone, check_ins, days):
    set_zone(ST_JOHNS)
    for hour, direction in map(str.split, reversed(check_ins.split(", "))):
        gallery.record("s10", MONDAY + timedelta(hours=int(hour)), direction=direction.strip("-") or None)
    gallery.record("s10", MONDAY + timedelta(hours=1), how="seen")

    def shown(row):
        hours = ((moment - MONDAY.astimezone()) // timedelta(hours=1) for moment in (row.first, row.last))
        return "{} {} {}".format((row.day - MONDAY.date()).days, *hours)

    assert ", ".join(map(shown, gallery.attendance())) == days
    each_day = [MONDAY.date() + timedelta(number) for number in range(-1, 4)]
    assert (
        ", ".join(shown(row) for day in each_day for row in gallery.attendance(since=day, until=day)) == days
    )


def test_shifts_are_those_that_the_rules_give_one_by_one():
    rng, hour = np.random.default_rng(0), 3600
    owners, directions = np.sort(rng.integers(1, 30, 5000)), rng.choice([0, 0, 1, 2], 5000)
    gaps = rng.choice([0, 1, 2, 2, 2, 2, 3, 5, 8, 15, 16], 5000) * hour
    times = np.concatenate([10**9 + np.cumsum(gaps[owners == owner]) for owner in range(1, 30)])
    expected = [0]
    for at in range(1, len(times)):
        gap, length = times[at] - times[at - 1], times[at] - times[expected[-1]]
        before, direction = (log_blocks.DIRECTIONS[one] for one in directions[at - 1 : at + 1])
        if direction == "out":
            goes_on = gap < (3 if before == "out" else 16) * hour
        elif gap < 3 * hour:
            goes_on = length < 24 * hour
        else:
            goes_on = direction is None and before != "out" and length < 13 * hour
        expected.append(expected[-1] if goes_on and owners[at] == owners[at - 1] else at)
    assert attendance._shift_starts(owners, times, directions).tolist() == expected


def test_a_night_across_daylight_saving_has_both_offsets(gallery, set_zone):
    set_zone(BERLIN)
    gallery.record("s10", datetime(2025, 10, 25, 20, tzinfo=UTC), direction="in")
    gallery.record("s10", datetime(2025, 10, 26, 5, tzinfo=UTC), direction="out")
    gallery.record("s22", datetime(2025, 10, 26, 22, 59, 59, tzinfo=UTC))
    assert gallery.attendance().to_csv().splitlines() == [
        "person,label,day,first,last",
        "s10,,2025-10-25,2025-10-25T22:00:00+02:00,2025-10-26T06:00:00+01:00",
        "s22,,2025-10-26,2025-10-26T23:59:59+01:00,2025-10-26T23:59:59+01:00",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("zone", [BERLIN, ST_JOHNS, LORD_HOWE, "UTC0"])
def test_the_fast_text_is_what_datetime_and_json_give(gallery, set_zone, zone):
    set_zone(zone)
    chance, start = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    gallery.update("s10", label='李 "Lee", Dr')
    moments = [start + timedelta(day, chance.randrange(86_400)) for day in range(0, 360, 3)]
    with gallery._session.store().database.writing():
        for moment in moments:
            gallery.record(chance.choice(["s10", "s22"]), moment)
    days = gallery.attendance()
    lines = list(map(json.loads, days.to_json_lines().splitlines()))
    assert lines == [row.to_dict() for row in days[:]]
    local = [moment.astimezone() for moment in moments]
    assert [(line["day"], line["first"]) for line in lines] == [
        (str(one.date()), one.isoformat()) for one in local
    ]


def test_who_is_in(gallery):
    for name, hours, direction, how in [
        ("s10", 15.9, None, "live"),
        ("s10", 1, "out", "seen"),
        ("s11", 16.1, "in", "live"),
        ("s12", 3, "in", "live"),
        ("s12", 2, "out", "reception"),
        ("s22", 1, "in", "live"),
        ("s22", 2, "out", "live"),
        ("s5", 1, "in", "seen"),
        ("s6", -1, "in", "live"),
    ]:
        if name not in gallery:
            gallery.add_person(name)
        gallery.record(name, ago(hours), direction=direction, how=how)
    assert [entry.person for entry in gallery.present()] == ["s10", "s22"]


def test_the_command_keeps_labels_as_text(gallery, run):
    assert (run("attendance", gallery.path).out, gallery.present()) == ("", [])
    gallery.update("s10", label='=1+1, "李"')
    gallery.record("s10", door="@door")
    for options in ([], ["--now"]):
        (row,) = csv.DictReader(io.StringIO(run("attendance", gallery.path, "--csv", *options).out))
        assert row["label"] == '\'=1+1, "李"' and row.get("door", "'@door") == "'@door"
        assert run("attendance", gallery.path, "--json", *options).lines[0]["label"] == '=1+1, "李"'
        assert '=1+1, "李"' in run("attendance", gallery.path, *options).out.splitlines()[1]
    for odd in (
        ["--now", "--since=today"],
        ["--since=2027-01-04 08:00"],
        ["--since=today", "--until=yesterday"],
    ):
        assert run("attendance", gallery.path, *odd).status == 2


def test_attendance_hides_what_is_past_its_time(gallery, monkeypatch):
    gallery.keep_log(90)
    gallery.record("s10")
    later = log_blocks.now() + 91 * 86_400
    monkeypatch.setattr(log_blocks, "now", lambda: later)
    assert not gallery.attendance()


def test_a_sighting_is_confirmed_at_its_own_time_and_door(gallery):
    seen = gallery.record("s10", ago(3), door="Back", direction="in", how="seen")
    confirmed = gallery.confirm(seen.id)
    assert confirmed.to_dict() == seen.to_dict() | {"id": seen.id + 1, "how": "reception"}
    assert gallery.log() == [confirmed] == [gallery.confirm(confirmed.id)]
    assert refusal(gallery.confirm, seen.id).code == "no_such_entry"


def test_a_withdrawn_entry_leaves_no_trace_and_a_restore_says_that_it_is_back(gallery, tmp_path):
    kept, wrong = gallery.record("s10", door="Front"), gallery.record("s10", door="The wrong door")
    gallery.backup(backup := tmp_path / "backup.db")
    assert gallery.withdraw(wrong.id) == wrong
    assert gallery.log() == [kept] and b"The wrong door" not in gallery.path.read_bytes()
    assert {refusal(gallery.withdraw, odd).code for odd in (wrong.id, 0, -1, 2**70)} == {"no_such_entry"}
    assert (
        "bring back 1 withdrawn check-in." in refusal(demiface.Gallery.restore, backup, gallery.path).message
    )
    assert gallery.record("s10", door="Back").id > wrong.id


@pytest.mark.slow
def test_someone_without_a_photo_is_checked_in_kept_exported_and_erased(gallery, run, tmp_path):
    assert gallery.identify(face("s10", 2))[0].person == "s10"
    person = gallery.add_person("Declines", label="No Photo Please", expires="2999-01-01")
    assert person.photos == () and person.expires == date(2999, 1, 1)
    assert refusal(gallery.add_person, "declines ").code == "name_taken"
    gallery.record("Declines", door="Front")
    assert gallery.identify(face("s10", 2))[0].person == "s10"
    assert gallery.verify("Declines", face("s10", 2)).outcome == "inconclusive"

    (staff := tmp_path / "staff.csv").write_text(f"person,path\nNew,{face('s35', 1)}\n")
    path, exported, backup = gallery.path, tmp_path / "all.zip", tmp_path / "backup.db"
    for command in (
        ["sync", path, staff, "--yes", "--many-leavers"],
        ["rebuild", path],
        ["duplicates", path],
        ["export", path, "Declines", exported],
        ["backup", path, backup],
        ["restore", backup, path],
    ):
        assert run(*command).status == 0, command
    assert contents(path)[1]["Declines"] == []
    assert b"Front" in zipfile.ZipFile(exported).read("log.csv")
    assert [row.label for row in gallery.attendance()] == ["No Photo Please"]
    assert run("remove", path, "Declines").status == 0
    assert not gallery.attendance() and b"No Photo Please" not in path.read_bytes()


@pytest.mark.parametrize("options", [[], ["--csv"], ["--json"]])
def test_someone_without_a_photo_is_listed(gallery, run, options):
    gallery.add_person("Declines")
    assert "Declines" in run("list", gallery.path, *options).out


def test_the_first_person_may_have_no_photo_and_give_one_later(models, tmp_path):
    with demiface.Gallery(tmp_path / "new.db") as gallery:
        assert refusal(gallery.add_person, "Ada", expires="soon").code == "bad_date"
        assert not gallery.attendance() and not gallery.path.exists()
        gallery.add_person("Ada")
        assert gallery.identify(face("s10", 2))[0].reason.code == "empty_gallery"
        assert gallery.duplicates() == []
        gallery.enrol("Ada", face("s10", 1))
        assert gallery.identify(face("s10", 2))[0].person == "Ada"
