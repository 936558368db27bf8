"""Workbook cells that hold more than plain text: each is read as it is shown, or its cause is named."""

import zipfile
from datetime import date

import openpyxl
import pytest
from gallery_checks import refusal
from openpyxl.drawing.image import Image
from openpyxl.utils.datetime import MAC_EPOCH
from samples import face

from demiface.io.staff_lists import read_list

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    sheet.append(["person", "path", "label", "expires", "notes"])
    sheet.append(["17", "a.png", "Ada", date(2030, 3, 14)])
    sheet.append(["18", "b.png", "Bob"])
    return sheet


@pytest.fixture
def saved(sheet, tmp_path):
    """Saves the sheet, with each (old, new) replaced in the names and contents of its parts."""

    def save(*edits):
        sheet.parent.save(path := tmp_path / "a.xlsx")
        with zipfile.ZipFile(path) as archive:
            parts = [(name.encode(), archive.read(name)) for name in archive.namelist()]
        for old, new in edits:
            assert any(old.encode() in text for part in parts for text in part), old
            parts = [[text.replace(old.encode(), new.encode()) for text in part] for part in parts]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in parts:
                archive.writestr(name.decode(), content)
        return path

    return save


def cell_xml(xml):
    """An edit that ends the third row with these cells."""
    return "</row></sheetData>", f"{xml}</row></sheetData>"


@pytest.mark.parametrize(
    ("cell", "column"), [("A3", "person"), ("C3", "label"), ("D3", "expires"), ("A4", "person")]
)
def test_a_formula_with_no_stored_value_is_no_empty_cell(sheet, saved, cell, column):
    sheet[cell] = "=A2"
    assert f"row {cell[1]}: its {column} is a formula with no stored" in refusal(read_list, saved()).message


@pytest.mark.parametrize(
    "edit",
    [
        cell_xml('<c r="D3"><f>D2</f><v>0</v></c>'),
        cell_xml('<c r="D3" t="str"><f t="shared" si="0"/></c>'),
        ('</row><row r="3"', '<c r="D2"><f t="array" ref="D2:D3">E2:E3</f></c></row><row r="3"'),
        ('</row><row r="2"', '<c r="D1"><f>Z1</f></c></row><row r="2"'),
    ],
    ids=["placeholder", "shared", "array", "heading"],
)
def test_formulas_are_left_uncalculated_in_several_ways(saved, edit):
    assert "no stored value" in refusal(read_list, saved(edit)).message


@pytest.mark.parametrize(
    ("xml", "expires"),
    [
        ('<c r="D3"><f>D2</f><v>47556</v></c>', date(2030, 3, 14)),
        ('<c r="D3" t="d"><v>2030-03-14T00:00:00</v></c>', date(2030, 3, 14)),
        ('<c r="D3" t="str"><f>""</f><v></v></c>', None),
        ('<c r="E3"><f>D2</f></c><c r="F3" t="e"><v>#REF!</v></c>', None),
    ],
)
def test_stored_values_are_read_and_other_columns_do_not_matter(saved, xml, expires):
    path = saved(cell_xml(xml), (' fullCalcOnLoad="1"', ""))
    assert read_list(path).entries[1].expires == expires


def test_a_merged_cell_stands_in_each_of_its_rows(sheet, saved):
    for cells in ("A2:A3", "C2:C3", "D2:D3", "A4:E4"):
        sheet.merge_cells(cells)
    sheet["A4"] = "Confidential"
    entries = read_list(saved()).entries
    assert [(one.name, one.label, one.expires) for one in entries] == [("17", "Ada", date(2030, 3, 14))] * 2


def test_a_cell_merged_across_two_columns_is_refused(sheet, saved):
    sheet.merge_cells("C2:D2")
    assert "row 2: its expires is merged" in refusal(read_list, saved()).message


def test_a_1904_workbook_counts_its_days_from_1904(sheet, saved):
    sheet.parent.epoch = MAC_EPOCH
    sheet["D3"] = 47556 - 1462
    assert {entry.expires for entry in read_list(saved()).entries} == {date(2030, 3, 14)}


@pytest.mark.parametrize("number", [0, 2030])
def test_a_small_number_in_a_date_cell_is_no_date(sheet, saved, number):
    sheet["D2"].value = number
    assert refusal(read_list, saved()).code == "bad_date"


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        (r"\E\-0000", 42, "E-0042"),
        (r"000\-000", 42, "000-042"),
        ("00-00", 123456, "1234-56"),
        ("00000;@", 42, "00042"),
        ("[$-409]000000", 42, "000042"),
        ('[Blue]"a;b."0000"-X"_);(0)', 42, "a;b.0042-X"),
        ("[>999]000000;0000", 42, "0042"),
        ('"EMP"General', 42, "EMP42"),
        ('"E-"@', "0042", "E-0042"),
        ("00000;@", "42", "42"),
        ("@", 42, "42"),
        ("#,##0.00", 4205, "4205"),
        ("0.00E+00", 420500000000, "420500000000"),
        (";;;", 42, "42"),
    ],
)
def test_a_staff_number_is_read_as_its_format_shows_it(sheet, saved, code, value, shown):
    sheet["A2"].value, sheet["A2"].number_format = value, code
    assert read_list(saved()).entries[0].name == shown


@pytest.mark.parametrize(
    "error", ["#CALC!", "#N/A", "#NAME?", "#GETTING_DATA", "#WERT!", "#¡REF!", "Err:502"]
)
def test_an_error_value_is_no_name(saved, tmp_path, error):
    (tmp_path / "a.csv").write_text(f"person,path\n17,a.png\n{error},\n", encoding="utf-8")
    for path in (tmp_path / "a.csv", saved(cell_xml(f'<c r="C3" t="e"><v>{error}</v></c>'))):
        assert f"is the error {error}" in refusal(read_list, path).message


def test_escaped_characters_and_styled_runs_read_as_text(saved):
    runs = "<r><t>Bob_x000D_\n</t></r><r><t>_x005F_x0041_</t></r><rPh><t>ボブ</t></rPh>"
    path = saved(cell_xml(f'<c r="C3" t="inlineStr"><is>{runs}</is></c>'))
    assert read_list(path).entries[1].label.split() == ["Bob", "_x0041_"]


@pytest.mark.parametrize(
    ("text", "link", "found"),
    [
        ("Photo", "my%20photos/b.png", "my photos/b.png"),
        ("b.png", "my photos\\b.png", "my photos/b.png"),
        ("Photo", "{folder}/my%20photos/b.png", "my photos/b.png"),
        ("typed over.png", "my photos/b.png", "typed over.png"),
    ],
)
def test_a_linked_cell_leads_to_its_file(sheet, saved, tmp_path, text, link, found):
    (tmp_path / "my photos").mkdir()
    (tmp_path / "my photos" / "b.png").touch()
    link = link.format(folder=tmp_path.as_uri())
    formula = saved(cell_xml(f'<c r="B3" t="str"><f>HYPERLINK("{link}","{text}")</f><v>{text}</v></c>'))
    assert read_list(formula).entries[1].photo.content == tmp_path / found
    sheet["B3"].value, sheet["B3"].hyperlink = text, link
    assert read_list(saved()).entries[1].photo.content == tmp_path / found


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<c r="B3" t="e" vm="1"><v>#VALUE!</v></c>', "is a picture"),
        ('<c r="B3" t="str"><f>_xlfn.DISPIMG("ID",1)</f><v>=DISPIMG("ID",1)</v></c>', "is a picture"),
        ('<c r="B3" t="str"><f>HYPERLINK(E3,"See")</f><v>See</v></c>', "link made by a formula"),
        ('<c r="B3" t="str"><f>HYPERLINK("https://example.com/b","See")</f><v>See</v></c>', "to the web"),
        ('<c r="B3"><f>B2</f></c>', "no stored value"),
    ],
)
def test_a_path_that_names_no_file_says_what_it_is_and_the_rest_go_on(saved, tmp_path, xml, cause):
    ada, bob = read_list(saved(cell_xml(xml))).entries
    assert (ada.photo.content, cause in bob.photo.content.message) == (tmp_path / "a.png", True)


def test_a_picture_pasted_over_an_empty_cell_is_named(sheet, saved):
    sheet["B3"] = None
    sheet.add_image(Image(face("s10", 1)), "B3")
    assert "pasted on the sheet" in read_list(saved()).entries[1].photo.content.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "times", "limit"),
    [
        ('</row><row r="2000000000">', 1, "1,048,576 rows"),
        ("<c/>", 20_000, "16,384 columns"),
        ("<c/>", 10_000_000, "10 million"),
    ],
)
def test_a_small_file_cannot_pass_the_limits(saved, edit, times, limit):
    assert limit in refusal(read_list, saved(cell_xml(edit * times))).message


def test_a_sheet_counts_towards_the_limit_wherever_it_is_stored(saved, monkeypatch):
    monkeypatch.setattr("demiface.io.workbook_files.MAX_UNPACKED_BYTES", 1_000_000)
    moved = (SHEET, "xl/media/sheet1.xml")
    assert len(read_list(saved(moved)).entries) == 2
    assert "1 MB" in refusal(read_list, saved(moved, cell_xml(" " * 1_000_000))).message


def test_a_strict_workbook_reads_like_any_other(saved):
    strict = [
        ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
    ]
    assert [entry.label for entry in read_list(saved(*strict)).entries] == ["Ada", "Bob"]
