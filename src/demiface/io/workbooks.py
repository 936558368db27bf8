"""The cells of an .xlsx file: the text that a spreadsheet shows in each, or why it cannot be known.

The sheets' XML is read here, because openpyxl and calamine both give an empty cell for a formula that has no
stored value. openpyxl supplies the rules for dates, cell references and escaped characters.
"""

from __future__ import annotations

import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from demiface.errors import UsageError
from demiface.io.cells import Cell, Sheet
from demiface.io.number_formats import format_number, format_text
from demiface.io.workbook_files import Relationship, TooLarge, WorkbookFile, relationship_id

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
COLUMNS_READ = 256

_NO_VALUE = "is a formula with no stored value. Open the file in a spreadsheet program, and save it again."
_PICTURE = "is a picture, which is not read from a workbook. Save it as a file, and type that file's path."
_MERGED = "is merged with the cell to its left. Unmerge them."
_PICTURE_FORMULA = re.compile(r"(_xlfn\.)?(DISPIMG|IMAGE)\(", re.IGNORECASE)
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*(?:"([^"]*)"\s*[,)])?', re.IGNORECASE)
_TRUE = ("1", "true")
_is_date_format = lru_cache(maxsize=256)(is_date_format)


def sheets_of(file: Path) -> list[Sheet]:
    """The visible sheets. Raises UsageError for a file that is damaged or too large."""
    try:
        with zipfile.ZipFile(file) as archive:
            return list(_Workbook(WorkbookFile(archive)).sheets())
    except TooLarge as limit:
        raise UsageError("bad_table", f"{file} is over the limit of {limit}. Save the list as CSV.") from None
    except OSError:
        raise
    except Exception as error:  # damage can raise almost anything in the zip and XML readers
        raise UsageError(
            "bad_table", f"{file} is damaged, locked by a password, or no .xlsx file. Save it again."
        ) from error


@dataclass
class _Workbook:
    file: WorkbookFile
    strings: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=lambda: ["General"])
    is_1904: bool = False
    awaits_calculation: bool = False

    def sheets(self) -> Iterator[Sheet]:
        main = dict(self.file.relationships("").values())["officeDocument"]
        related, visible = self.file.relationships(main), []
        for element in self.file.elements(main, {"sheet", "workbookPr", "calcPr"}):
            self.is_1904 |= element.get("date1904") in _TRUE
            self.awaits_calculation |= element.get("fullCalcOnLoad") in _TRUE
            if element.tag == "sheet" and element.get("state", "visible") == "visible":
                visible.append(related[relationship_id(element)])
        for kind, part in related.values():
            if kind == "sharedStrings":
                self.strings = [_rich_text(item) for item in self.file.elements(part, {"si"})]
            elif kind == "styles":
                self._read_formats(part)
        return (self._sheet(part) for kind, part in visible if kind == "worksheet")

    def _read_formats(self, part: str) -> None:
        codes = dict(BUILTIN_FORMATS)
        for group in self.file.elements(part, {"numFmts", "cellXfs"}):
            if group.tag == "numFmts":
                codes |= {int(one.attrib["numFmtId"]): one.get("formatCode", "") for one in group}
            elif len(group):
                self.formats = [codes.get(int(style.get("numFmtId", 0)), "General") for style in group]

    def _sheet(self, part: str) -> Sheet:
        related = self.file.relationships(part)
        sheet = Sheet({}, self.is_1904, self._has_pictures(related))
        merges, links, arrays = [], [], []
        row, column, number = 0, 0, 0
        for element in self.file.elements(part, {"c", "row", "mergeCell", "hyperlink"}):
            if element.tag == "c":
                column += 1
                row, column = coordinate_to_tuple(at) if (at := element.get("r")) else (number + 1, column)
                if column > MAX_COLUMNS:
                    raise TooLarge(f"{MAX_COLUMNS:,} columns")
                if column <= COLUMNS_READ and len(element) and (cell := self._cell(element)) != Cell():
                    sheet.rows.setdefault(row, {})[column - 1] = cell
                    if cell.fault == _NO_VALUE and (array := element.find("f[@t='array'][@ref]")) is not None:
                        arrays.append(array.attrib["ref"])
            elif element.tag == "row":
                number, column = int(float(element.get("r", max(row, number + 1)))), 0
                if max(row, number) > MAX_ROWS:
                    raise TooLarge(f"{MAX_ROWS:,} rows")
            elif element.tag == "mergeCell":
                merges.append(element.attrib["ref"])
            elif link := related.get(relationship_id(element)):
                links.append((element.attrib["ref"], link.target))
        self._fill_ranges(sheet, merges, links, arrays)
        return sheet

    def _has_pictures(self, related: dict[str, Relationship]) -> bool:
        drawings = (self.file.relationships(part) for kind, part in related.values() if kind == "drawing")
        return any(kind == "image" for drawing in drawings for kind, _ in drawing.values())

    def _fill_ranges(
        self, sheet: Sheet, merges: list[str], links: list[tuple[str, str]], arrays: list[str]
    ) -> None:
        """A link, a merged cell and an array formula are each stored once for a whole range of cells."""
        numbers = sorted(sheet.rows)

        def places(reference: str) -> Iterator[tuple[dict[int, Cell], int]]:
            left, top, right, bottom = range_boundaries(reference)
            rows = numbers[bisect_left(numbers, top or 1) : bisect_right(numbers, bottom or MAX_ROWS)]
            columns = range((left or 1) - 1, min(right or MAX_COLUMNS, COLUMNS_READ))
            self.file.count(len(rows) * max(1, len(columns)))
            return ((sheet.rows[row], column) for row in rows for column in columns)

        for reference in arrays:
            for cells, column in places(reference):
                cells[column] = Cell(fault=_NO_VALUE)
        for reference, target in links:
            for cells, column in places(reference):
                cells[column] = cells.get(column, Cell())._replace(link=target)
        for reference in merges:
            left, top, *_ = (bound or 1 for bound in range_boundaries(reference))
            if first := sheet.rows.get(top, {}).get(left - 1):
                lower, beside = first._replace(merge=reference), Cell(fault=_MERGED, merge=reference)
                for cells, column in places(reference):
                    cells[column] = lower if column == left - 1 else beside

    def _cell(self, element: Element) -> Cell:
        kind, value, formula = element.get("t", "n"), element.findtext("v"), element.findtext("f")
        inline, style = element.find("is"), int(element.get("s") or 0)
        code = self.formats[style] if style < len(self.formats) else "General"
        link = None
        if (kind == "e" and element.get("vm")) or (formula and _PICTURE_FORMULA.match(formula)):
            return Cell(fault=_PICTURE)
        if formula is not None and inline is None:
            if linked := _LINK_FORMULA.match(formula):
                link = linked[1] or ""
            # Programs that write formulas without calculating them store nothing, or a placeholder.
            is_placeholder = self.awaits_calculation and value in ("0", "")
            if value is None or is_placeholder or (not value and kind != "str"):
                return Cell(fault=_NO_VALUE)
        if inline is not None:
            text = format_text(_rich_text(inline), code)
        elif not value:
            text = ""
        elif kind == "e":
            return Cell(fault=f"is the error {value}. Mend its formula.")
        elif kind == "s":
            text = format_text(self.strings[int(value)], code)
        elif kind == "n":
            text = self._number(value, code)
        elif kind == "b":
            text = "TRUE" if value in _TRUE else "FALSE"
        else:
            text = value.partition("T")[0] if kind == "d" else format_text(unescape(value), code)
        return Cell(text, link=link)

    def _number(self, value: str, code: str) -> str:
        number = float(value)
        if _is_date_format(code) and 1 <= number < 2_958_466 - 1462 * self.is_1904:  # up to the year 9999
            moment = from_excel(int(number), MAC_EPOCH if self.is_1904 else WINDOWS_EPOCH)
            assert isinstance(moment, datetime)
            return moment.date().isoformat()
        if not number.is_integer():
            return str(number)
        whole = int(value) if value.isdecimal() else int(number)
        return format_number(whole, code)


def _rich_text(element: Element) -> str:
    """The text of all its runs, without the phonetic guides that Japanese text carries beside them."""
    return unescape("".join(run.text or "" for run in (*element.findall("t"), *element.findall("r/t"))))
