"""Staff lists as spreadsheets save them: dates, staff numbers and .xlsx."""

from datetime import date, datetime

import openpyxl
import pytest
from gallery_checks import refusal

from demiface.io import dates
from demiface.io.staff_lists import read_list


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-14", "2027/3/14", "20270314", "2027年3月14日", "2027. 03. 14.", "46460"),
        *("2027-03-14 00:00:00", "2027-03-14T00:00:00Z", "3/14/2027 12:00:00 AM"),
        *("14/03/2027", "3/14/27", "14.03.2027", "14.3.27", "14-03-2027"),
        *("14-Mar-27", "14th March 2027", "Mar 14, 2027", "Sunday, March 14, 2027"),
    ],
)
def test_a_date_is_read_however_it_was_saved(text):
    assert dates.parse(text) == date(2027, 3, 14)


@pytest.mark.parametrize(
    "text", ["01/02/2027", "1-2-27", "31/12/99", "30/02/2027", "2027", "March 2027", "soon"]
)
def test_a_date_in_doubt_is_refused_with_its_row(tmp_path, text):
    (tmp_path / "a.csv").write_text(f"person,path,expires\nAda,a.png,13/02/2027\nBob,b.png,{text}\n")
    error = refusal(read_list, tmp_path / "a.csv")
    assert (error.code, "line 3" in error.message, text in error.message) == ("bad_date", True, True)


def test_the_order_of_day_and_month_can_be_stated():
    assert [dates.parse("01/02/2027", order).month for order in ("dmy", "mdy")] == [2, 1]
    assert dates.parse("01.02.2027") == dates.parse("2027-02-01", "mdy") == date(2027, 2, 1)
    assert refusal(dates.parse, "13/02/2027", "mdy").code == "bad_date"


def test_a_csv_keeps_zeros_however_they_were_protected(tmp_path):
    (tmp_path / "a.csv").write_text('Staff  No,path\n0042,a\n"=""0043""",a\n\'0044,a\n')
    listed = read_list(tmp_path / "a.csv", {"person": "staff no"})
    assert [entry.name for entry in listed.entries] == ["0042", "0043", "0044"]
    assert (
        "no column named name"
        in refusal(read_list, tmp_path / "a.csv", {"person": "Staff No", "label": "Name"}).message
    )


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Staff"], [], ["Person", "Path", "Expires"], ["0041", "a.png", datetime(2027, 2, 1)]):
        sheet.append(row)
    sheet.append([42, "b.png", "2027-02-01"])
    sheet.append([43.0, "c.png"])
    sheet["A5"].number_format = "0000"
    return book


def test_a_workbook_is_read_as_it_is_shown(book, tmp_path):
    book.save(tmp_path / "a.xlsx")
    entries = read_list(tmp_path / "a.xlsx").entries
    day = date(2027, 2, 1)
    assert [(entry.name, entry.expires) for entry in entries] == [("0041", day), ("0042", day), ("43", None)]
    assert entries[2].row.place.endswith("a.xlsx, row 6")


def test_a_workbook_that_is_cut_short_or_holds_two_lists_is_refused(book, tmp_path):
    book.copy_worksheet(book.worksheets[1])
    book.save(path := tmp_path / "a.xlsx")
    assert "several sheets" in refusal(read_list, path).message
    path.write_bytes(path.read_bytes()[:-99])
    assert refusal(read_list, path).code == "bad_table"


def test_a_staff_number_that_was_rounded_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("person,path\n4.20512E+11,a.png\n")
    assert "lost digits" in refusal(read_list, tmp_path / "a.csv").message


@pytest.mark.parametrize("command", ["enrol", "sync"])
def test_a_column_cannot_be_given_twice(run, tmp_path, command):
    (tmp_path / "a.csv").write_text("person,First,Last,path\n17,Ada,Lovelace,a.png\n")
    columns = ["--column", "label=First", "--column", "Label=Last"]
    done = run(command, tmp_path / "a.db", tmp_path / "a.csv", *columns)
    assert (done.status, "given twice" in done.err) == (2, True)
