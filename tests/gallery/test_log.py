"""The log of check-ins: what is one entry, how it is read, and how long it is kept."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from gallery_checks import cited, refusal
from time_zones import in_zone

import demiface
from demiface.gallery.check_ins import recording, retention
from demiface.gallery.store import log_blocks, rows

START = datetime.now(UTC).replace(microsecond=0) - timedelta(2)


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        yield opened


@pytest.fixture
def set_clock(monkeypatch):
    """Sets the log's clock so many days ahead of the true one."""
    now = log_blocks.now()
    return lambda days: monkeypatch.setattr(log_blocks, "now", lambda: now + days * 86_400)


@pytest.fixture
def in_auckland():
    with in_zone("NZST-12NZDT,M9.5.0,M4.1.0/3"):
        yield


def at(seconds):
    return START + timedelta(seconds=seconds)


def stored(gallery):
    with gallery._session.store().database.reading() as connection:
        return len(log_blocks.unpack(rows.select(connection, rows.LogRow)))


@pytest.mark.parametrize(
    ("sightings", "entries"),
    [
        pytest.param("0 seen, 6 seen, 12 seen, 20 seen, 30 seen", "1 0 seen", id="one stay"),
        pytest.param("0 live, 299 live, 598 live, 898 live", "1 0 live, 2 898 live", id="five minutes apart"),
        pytest.param("60 live, 0 live", "1 0 live", id="written out of order"),
        pytest.param("0 seen, 0 live, 9 seen", "2 0 live", id="live after it was named"),
        pytest.param("0 seen, 0 reception, 1 reception", "2 0 reception", id="confirmed twice"),
        pytest.param("0 attended, 2 live, 4 attended", "1 0 live", id="a check-in keeps its id"),
        pytest.param(
            "0 seen, 200 seen, 400 live, 600 seen, 800 seen, 1000 live",
            "2 400 live, 4 1000 live",
            id="a portrait neither dates nor swallows an arrival",
        ),
        pytest.param("0 live a, 1 live b, 2 live A", "1 0 live, 2 1 live", id="two doors"),
        pytest.param(
            "0 live a in, 9 live a out, 20 live a in, 30 live a in",
            "1 0 live, 2 9 live, 3 20 live",
            id="in, out and in again",
        ),
        pytest.param("0 live a in, 9 seen b out, 20 live a in", "1 0 live, 2 9 seen", id="only seen leaving"),
    ],
)
def test_which_sightings_are_one_entry(gallery, sightings, entries):
    for sighting in sightings.split(", "):
        seconds, how, door, direction = [*sighting.split(), None, None][:4]
        entry = gallery.record("s22", at(int(seconds)), door=door, direction=direction, how=how)
        assert entry in gallery.log()
    assert ", ".join(f"{one.id} {(one.time - START).seconds} {one.how}" for one in gallery.log()) == entries


def test_a_stay_across_the_end_of_a_block_is_one_entry(gallery):
    day = date.today().toordinal() // log_blocks.DAYS_A_BLOCK * log_blocks.DAYS_A_BLOCK
    midnight = datetime.fromordinal(day).replace(tzinfo=UTC)
    for seconds in (-100, 100, 350, 600):
        gallery.record("s22", midnight + timedelta(seconds=seconds))
    assert [entry.time for entry in gallery.log()] == [midnight - timedelta(seconds=100)]


@pytest.mark.slow
def test_a_reader_by_id_gets_every_check_in_once_and_in_order(gallery):
    chance, read = random.Random(0), []
    for _ in range(150):
        who, how = chance.choice(["s5", "s22"]), chance.choice(["seen", "seen", "live", "attended"])
        gallery.record(who, at(chance.randrange(-9000, 0)), door=chance.choice("ab"), how=how)
        read += gallery.log(after=read[-1].id if read else 0, limit=1)
    ids = [entry.id for entry in read]
    assert ids == sorted(set(ids))
    check_ins = [entry.id for entry in read if entry.how != "seen"]
    assert check_ins == sorted(entry.id for entry in gallery.log() if entry.how != "seen")
    assert len(check_ins) > 30


def test_each_query_gives_what_a_plain_filter_does(gallery):
    chance = random.Random(0)
    with gallery._session.store().database.writing():
        made = [
            gallery.record(
                chance.choice(["s5", "s22"]), at(-hours * 3600), door=chance.choice(["a", "é", None])
            )
            for hours in chance.sample(range(1500), 200)
        ]
    for _ in range(60):
        since, until = sorted(chance.choice(made).time for _ in range(2))
        who, after, limit = (chance.choice([None, value]) for value in ("s5", chance.randrange(200), 7))
        plain = [
            one
            for one in made
            if since <= one.time <= until and who in (None, one.person) and one.id > (after or 0)
        ]
        plain = sorted(plain, key=lambda one: one.time)[-(limit or 999) :] if after is None else plain[:limit]
        assert gallery.log(who, since=since, until=until, after=after, limit=limit) == plain


def test_an_id_is_never_given_out_again(gallery):
    last = gallery.record("s5").id
    gallery.remove("s5")
    assert gallery.record("s22").id == last + 1


def test_the_log_follows_its_people(gallery, run):
    for who, hours in (("s22", 1), ("s10", 72), ("s5", 2)):
        gallery.record(who, at(-hours * 3600), door="=Front", direction="in", how="live")
    assert gallery.record("Nobody") is None
    gallery.update("s10", name="s22", label="=Ada", merge=True)
    gallery.remove("s5")
    lines = run("log", gallery.path, "--person", "S22", "--json").lines
    assert [(line["id"], line["person"], line["label"]) for line in lines] == [
        (2, "s22", "=Ada"),
        (1, "s22", "=Ada"),
    ]
    assert lines[1]["time"] == f"{at(-3600):%Y-%m-%dT%H:%M:%SZ}"
    assert run("log", gallery.path, "--since", at(-7200).isoformat(), "--csv").out.splitlines() == [
        "time,person,label,person_id,id,door,direction,how",
        f"{lines[1]['time']},s22,'=Ada,{lines[1]['person_id']},1,'=Front,in,live",
    ]
    assert run("log", gallery.path, "--after", 1).out.split()[-4:] == ["=Front", "in", "live", "2"]


def test_dates_are_whole_local_days_and_any_year_may_be_asked_for(gallery, run, in_auckland):
    def ids(*options):
        done = run("log", gallery.path, "--json", *options)
        assert done.status == 0, done.err
        return [line["id"] for line in done.lines]

    day = date.today() - timedelta(5)
    midnight = datetime.fromordinal(day.toordinal())
    for door, seconds in enumerate((-1, 0, 86_399, 86_400)):
        gallery.record("s22", midnight + timedelta(seconds=seconds), door=str(door))
    assert ids("--since", day, "--until", day) == [2, 3]
    assert ids("--until", f"{day} 00:00") == [1, 2]
    assert ids("--since", "9999-12-31T23:59") == ids("--until", "0001-01-01") == ids("--after", 10**30) == []
    assert ids("--since", "0001-01-01T00:00+14:00", "--until", "9999-12-31") == [1, 2, 3, 4]
    assert run("log", gallery.path, "--until", "31/12/2027 08:00").status == 2


@pytest.mark.parametrize(
    "odd", [{"door": " "}, {"door": "a" * 201}, {"direction": "up"}, {"how": "x"}, {"time": datetime.min}]
)
def test_an_odd_check_in_is_refused(gallery, odd):
    assert isinstance(refusal(gallery.record, "s22", **odd), demiface.UsageError)
    assert stored(gallery) == 0


def test_a_damaged_block_is_reported_and_keeps_nobody_out(gallery):
    gallery.record("s22", at(0))
    with closing(sqlite3.connect(gallery.path)) as connection, connection:
        connection.execute("UPDATE log SET entries = zeroblob(30)")
    assert refusal(gallery.log).code == "gallery_damaged"
    assert [gallery.record("s22", at(1))] == gallery.log(after=1)


def test_the_log_keeps_90_days_unless_told_otherwise(gallery, run):
    for days in (92, 89, 10):
        gallery.record("s22", datetime.now(UTC) - timedelta(days))
    assert (len(gallery.log()), stored(gallery)) == (2, 2)
    for mistake in (["--person", "nobody"], ["--since", "soon"], ["--after", -1], ["--json", "--csv"]):
        assert run("log", gallery.path, "--keep-days", 1, *mistake).status == 2
    assert run("log", gallery.path, "--keep-days", 0).status == 2
    assert (gallery.log_days, stored(gallery)) == (90, 2)
    assert "30 days" in run("log", gallery.path, "--keep-days", 30).err
    assert (gallery.log_days, stored(gallery)) == (30, 1)


def test_check_ins_share_the_work_of_erasing(gallery, set_clock, monkeypatch):
    monkeypatch.setattr(recording, "BLOCKS_TRIMMED", 1)
    day = log_blocks.today() // log_blocks.DAYS_A_BLOCK * log_blocks.DAYS_A_BLOCK - 28
    gallery.keep_log(log_blocks.today() - day)
    for who in ("s5", "s22"):
        for later in (0, 1):
            gallery.record(who, datetime.fromordinal(day + later).replace(tzinfo=UTC))
    set_clock(1)
    for left in (3, 2):
        gallery.record("s10")
        assert stored(gallery) == left + 1


def test_a_weekend_delays_no_erasure(gallery, set_clock):
    gallery.record("s22", datetime.now(UTC) - timedelta(85))
    for days, left in ((1, 1), (4, 1), (7, 0)):
        set_clock(days)
        gallery.log()
        assert stored(gallery) == left


@pytest.mark.parametrize("wrong", [[365], [365, 365, 366, 369, 730], [-9000, 365], [30], [-365]])
def test_a_wrong_clock_erases_nothing(gallery, run, set_clock, tmp_path, wrong):
    entries = [gallery.record("s22", datetime.now(UTC) - timedelta(days)) for days in (80, 1)]
    for days in wrong:
        set_clock(days)
        gallery.record("s5")
        assert run("log", gallery.path, "--keep-days", 90).status == 0
        gallery.export("s22", tmp_path / "s22.zip")
    set_clock(0)
    assert gallery.log("s22") == entries


@pytest.mark.parametrize("wrong", [365, -9000])
def test_a_clock_that_is_put_right_is_trusted_again(gallery, set_clock, wrong):
    for days in (0, wrong, 1):
        set_clock(days)
        gallery.log()
    assert retention.doubted_days(gallery._session.store()) == 0


def test_after_a_true_gap_old_entries_are_hidden_and_go_in_their_time(gallery, set_clock):
    gallery.record("s22")
    for days in range(365, 365 + 97, 6):
        set_clock(days)
        assert (gallery.log(), stored(gallery)) == ([], int(days < 365 + 90))
    assert retention.doubted_days(gallery._session.store()) == 0


def test_the_cited_command_erases_what_a_jump_has_spared(gallery, run, set_clock):
    gallery.record("s22")
    set_clock(365)
    (command,) = cited(run("log", gallery.path).err)
    assert stored(gallery) == 1
    assert (cited(run(*command).err), stored(gallery)) == ([], 0)
