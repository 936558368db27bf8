import os
import re
import tracemalloc
from datetime import date

import pytest
from playwright.sync_api import expect
from samples import PEOPLE, face

import demiface
from demiface.explain import Report, report
from web import made_up
from web.serving import AWKWARD_NAMES


def written(path, lines):
    with Report(path, title="<b>door</b> $style") as report:
        for line in lines:
            report.add(line)
    return path


def test_doubtful_results_come_first(tmp_path):
    expected = [
        made_up.line("undecided", "inconclusive", 9),
        made_up.line("nearly named", "no_match", 3.8),
        made_up.line("barely named", "match", 4.5),
        made_up.refused("torn"),
        made_up.line("stranger", "no_match", 0),
        made_up.line("certain", "match", 12),
    ]
    text = written(tmp_path / "r.html", reversed(expected)).read_text(encoding="utf-8")
    assert sorted(expected, key=lambda line: text.index(f">{line.path}</figcaption>")) == expected


def test_only_its_owner_can_read_it_and_nothing_is_left_beside_it(tmp_path):
    path = written(tmp_path / "new" / "r.html", [])
    assert list(path.parent.iterdir()) == [path]
    assert os.name != "posix" or path.stat().st_mode & 0o077 == 0


def test_a_batch_that_breaks_off_leaves_the_old_report(tmp_path):
    path = written(tmp_path / "r.html", [made_up.refused("old")])
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), Report(path) as unfinished:
        unfinished.add(made_up.refused("new"))
        raise KeyboardInterrupt
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("target", ["staff.db", "staff.db/r.html", "folder.html"])
def test_a_wrong_path_is_refused_before_any_work(tmp_path, target):
    (tmp_path / "staff.db").write_text("precious")
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(demiface.UsageError, match=target):
        Report(tmp_path / target)
    assert (tmp_path / "staff.db").read_text() == "precious"


def test_memory_does_not_grow_with_the_photos(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "article", lambda sheet, **_: sheet.path * 20_000)
    tracemalloc.start()
    path = written(tmp_path / "r.html", (made_up.refused(f"{number:03}") for number in range(300)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10


def test_names_and_paths_show_as_typed(page, tmp_path):
    lines = [
        made_up.line(f"{name}.jpg", "match", 5 + number, name) for number, name in enumerate(AWKWARD_NAMES)
    ]
    page.goto(written(tmp_path / "r.html", lines).as_uri())
    expect(page.locator("h3")).to_have_text(AWKWARD_NAMES)
    expect(page.locator(".whole figcaption")).to_have_text([line.path for line in lines])
    assert page.title() == "demiface: <b>door</b> $style"


def test_a_thousand_photos_can_be_filtered_by_keyboard_on_a_phone(page, tmp_path, monkeypatch):
    sheets = {outcome: report.sheet_of(made_up.line("@@", outcome, 5)) for outcome in ("match", "no_match")}
    articles = {
        id(sheet): report.article(sheet, verdicts=sheet.cards[0].verdict, named="[]")
        for sheet in sheets.values()
    }
    # Each kind is drawn once, since a thousand drawings would test nothing more.
    monkeypatch.setattr(
        report, "sheet_of", lambda line: sheets["no_match" if line.path.endswith("7") else "match"]
    )
    numbers = iter(range(1000))
    monkeypatch.setattr(
        report, "article", lambda sheet, **_: articles[id(sheet)].replace("@@", f"é{next(numbers)}.jpg")
    )
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(written(tmp_path / "r.html", (made_up.refused(str(n)) for n in range(1000))).as_uri())

    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("radio", name="No match 100")).to_be_checked()
    expect(page.locator("#shown")).to_have_text(re.compile("Showing 100 of 1000"))
    page.keyboard.press("Tab")
    page.keyboard.insert_text("E\u0301997")
    expect(page.locator(".photo:visible .whole figcaption")).to_have_text(["é997.jpg"])
    expect(page.locator(".photo:visible img").first).to_have_js_property("naturalWidth", 240)


@pytest.fixture
def day(page, tmp_path):
    """A report on people whose names hold each other, and on a stranger who is closest to one of them."""
    lines = [
        made_up.line("1.jpg", "match", 9, "Ann"),
        made_up.line("2.jpg", "match", 4.3, "Ann"),
        made_up.line("3.jpg", "match", 9, "Anna"),
        made_up.line("4.jpg", "match", 9, "007", "Ann Lee"),
        made_up.line("5.jpg", "match", 9, "008", "Ann Lee"),
        made_up.line("6.jpg", "no_match", 3.5, "Ann"),
        *(made_up.line(f"crowd/{number}x.jpg", "no_match", 0, "Ann") for number in range(6)),
    ]
    page.goto(written(tmp_path / "r.html", lines).as_uri())
    return page.locator(".photo:not([hidden]) .whole figcaption")


def test_one_person_can_be_picked(page, day):
    for typed, found in (
        ("ann", "21"),
        ("An", "21345"),
        ("ee", "45"),
        ("lee ann", "45"),
        ("007", "4"),
        ("3.jpg", "3"),
    ):
        page.get_by_label("Find a name or a file").fill(typed)
        expect(day).to_have_text([f"{number}.jpg" for number in found])
    page.get_by_label("Find a name or a file").clear()
    page.get_by_label("Person named").select_option(label="Ann Lee, 008 (1)")
    expect(day).to_have_text(["5.jpg"])


def test_close_calls_have_a_mark_and_a_filter(page, day, width):
    expect(page.locator(".photo .flag")).to_have_text(["Close call"] * 2)
    page.locator("#controls").get_by_text("Close call 2").click()
    expect(day).to_have_text(["2.jpg", "6.jpg"])


def test_the_key_is_in_view_from_first_to_last(page, day):
    for place in day.first, day.last:
        place.scroll_into_view_if_needed()
        expect(page.get_by_label("Key").get_by_text("Speaks against it")).to_be_in_viewport()


def test_the_filters_still_apply_after_back(page, day, tmp_path):
    page.locator("#controls").get_by_text("Match 5", exact=True).click()
    page.get_by_label("Person named").select_option("Ann")
    page.get_by_label("Find a name or a file").fill("1")
    (tmp_path / "other.html").write_text("Elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.get_by_label("Find a name or a file")).to_have_value("1")
    expect(page.get_by_label("Person named")).to_have_value("Ann")
    expect(day).to_have_text(["1.jpg"])


def test_a_failed_verify_gives_the_claim_the_date_the_gallery_and_the_rate(page, run, staff_of, tmp_path):
    path, staff = tmp_path / "r.html", staff_of("deep")
    run("verify", staff, face(PEOPLE[1], 2), "--name", PEOPLE[0], "--false-match", 0.002, "--report", path)
    page.goto(path.as_uri())
    expect(page.locator(".panels figcaption").last).to_have_text(f"Claimed, not confirmed: {PEOPLE[0]}")
    for fact in date.today().isoformat(), staff.name, "false-match rate 0.2%":
        expect(page.locator("header")).to_contain_text(fact)
