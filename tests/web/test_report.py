import os
import tracemalloc

import pytest
from playwright.sync_api import expect
from web import made_up
from web.serving import AWKWARD_NAMES

import demiface
from demiface.explain import Report, report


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
    assert sorted(expected, key=lambda line: text.index(f"<figcaption>{line.path}<")) == expected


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
    monkeypatch.setattr(report, "article", lambda sheet: sheet.label * 20_000)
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
    articles = {id(sheet): report.article(sheet) for sheet in sheets.values()}
    # Each kind is drawn once, since a thousand drawings would test nothing more.
    monkeypatch.setattr(
        report, "sheet_of", lambda line: sheets["no_match" if line.path.endswith("7") else "match"]
    )
    numbers = iter(range(1000))
    monkeypatch.setattr(
        report, "article", lambda sheet: articles[id(sheet)].replace("@@", f"é{next(numbers)}.jpg")
    )
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(written(tmp_path / "r.html", (made_up.refused(str(n)) for n in range(1000))).as_uri())

    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("radio", name="No match 100")).to_be_checked()
    expect(page.locator("#shown")).to_have_text("Showing 100 of 1000.")
    page.keyboard.press("Tab")
    page.keyboard.insert_text("E\u0301997")
    expect(page.locator(".photo:visible .whole figcaption")).to_have_text(["é997.jpg"])
    expect(page.locator(".photo:visible img").first).to_have_js_property("naturalWidth", 240)
