"""Tables as spreadsheets save them, and CSV files as spreadsheets can safely open them."""

from __future__ import annotations

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO
from urllib.parse import unquote

from demiface.errors import UsageError
from demiface.io.cells import Cell, Sheet

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 50
_LONGEST_HEADER = 100_000
# Text that a spreadsheet would run as a formula. It is written with a quote in front. Text that begins with
# quotes already gets one more, so that reading can always remove exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n]")
# How an export keeps a spreadsheet from dropping a number's zeros: ="0042" or '0042.
_NUMBER_AS_TEXT = re.compile(r"""="(\d+)"|'(0\d+)""")
# Such as #N/A, #CALC! or #NAME?, also as other languages and LibreOffice write them, or #### for "too wide".
_FORMULA_ERROR = re.compile(r"#([¡¿]?[^\W\da-z][^\sa-z]+ ?[!?]|N/[ABD]|NV|Н/Д|GETTING_DATA|#{2,})|Err:\d{3}")
_WEB_ADDRESS = re.compile(r"(https?|ftps?)://", re.IGNORECASE)
_SUFFIX = re.compile(r"\.[a-z]\w{1,3}$")


@dataclass(frozen=True)
class Row:
    """One line of a table. `row[column]` is the cell's trimmed text, empty if the column is absent.

    It raises UsageError for a cell in `faults`, which cannot be read and must not pass for an empty one.
    Three fields help to detect a file that was cut short: `is_ended` says that the line has a line break,
    `is_short` that it has fewer cells than the one above, and `last_column` names the column where it stops.
    """

    file: Path
    line: int
    cells: dict[str, str]
    is_ended: bool = True
    is_short: bool = False
    last_column: str | None = None
    faults: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    sheet: Sheet | None = field(default=None, repr=False, compare=False)

    @property
    def place(self) -> str:
        return f"{self.file}, {'row' if _is_workbook(self.file) else 'line'} {self.line}"

    def __getitem__(self, column: str) -> str:
        if column in self.faults:
            raise self.error(f"its {column} {self.faults[column]}")
        return self.cells.get(column, "")

    def filled(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"its {column} is empty. Fill it in, or delete the row.")
        return self[column]

    def path(self, column: str, folder: Path | None = None) -> Path:
        """The file that a cell names, relative to `folder` or else to the table's own folder."""
        folder, typed, link = folder or self.file.parent, self[column], self.links.get(column)
        if typed and (found := _existing(folder, typed)):
            return found
        # A cell keeps its old link when it is typed over. So ignore it if the text names another file.
        name = _file_name(typed)
        if link is not None and (not _SUFFIX.search(name) or name == _file_name(unquote(link))):
            if not link:
                raise self.error(
                    f"its {column} is a link made by a formula. Put the file's path in the cell."
                )
            folder, typed = self.file.parent, link
        elif not typed and self.sheet and self.sheet.has_pictures:
            raise self.error(
                f"its {column} is empty, and pictures that are pasted on the sheet are not read. "
                "Save the picture as a file, and type that file's path."
            )
        typed = typed or self.filled(column)
        if _WEB_ADDRESS.match(typed):
            raise self.error(f"its {column} is a link to the web. Download the file, and type its path.")
        return _existing(folder, typed) or _existing(folder, _linked_path(typed)) or folder / typed

    def error(self, cause: str) -> UsageError:
        return UsageError("bad_table", f"{self.place}: {cause}")


def read_table(
    file: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    headings: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """The rows of a CSV or .xlsx file, under the first line that names the required columns.

    Their order and case are free, and `headings` gives the table's own for any of them. Titles above that
    line, other columns, empty rows and `#` comments are passed over.
    Raises UsageError, naming the file and the line, for anything that cannot be read with certainty.
    """
    headings = headings or {}
    header = _Header(
        file,
        {name: _heading(headings.get(name, name)) for name in (*required, *optional)},
        [*required, *(name for name in optional if name in headings)],
    )
    try:
        if _is_workbook(file):
            yield from _rows_of_workbook(header)
        else:
            with file.open(encoding="utf-8-sig", newline="") as text:
                yield from _rows_of_text(header, text)
    except UnicodeDecodeError:
        raise UsageError("bad_table", f'{file} is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except OSError as error:
        raise UsageError("bad_table", f"Cannot read {file}: {error.strerror}.") from None


class TableWriter:
    """Writes rows in which no text runs as a formula. Give it a stream opened with `newline=""`."""

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._writer = csv.writer(stream)
        self.write(columns)

    def write(self, cells: Iterable[object]) -> None:
        """Numbers stay numbers, and None is an empty cell."""
        self._writer.writerow(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells]
        )


def write_table(file: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """The byte-order mark makes a spreadsheet read names in any script as they were typed."""
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = TableWriter(stream, columns)
        for row in rows:
            writer.write(row)


class _Header:
    """Looks for the line that names the columns, and then reads rows by it."""

    def __init__(self, file: Path, headings: dict[str, str], required: list[str]) -> None:
        self.file, self._headings, self._required = file, headings, required
        self._missing = required
        self._places: dict[str, int] = {}
        self.width = 0

    def is_at(self, line: int, cells: Sequence[str]) -> bool:
        found = [_heading(cell) for cell in cells]
        missing = [name for name in self._required if self._headings[name] not in found]
        self._missing = min(self._missing, missing, key=len)
        if missing:
            return False
        if twice := [heading for heading in self._headings.values() if found.count(heading) > 1]:
            raise Row(self.file, line, {}).error(f"two columns are named {twice[0]}. Keep one.")
        self._places = {name: found.index(text) for name, text in self._headings.items() if text in found}
        self.width = max(place for place, text in enumerate(found) if text) + 1
        return True

    def absent(self) -> UsageError:
        missing, needed = (
            [self._headings[name] for name in some] for some in (self._missing, self._required)
        )
        return UsageError(
            "bad_table",
            f"{self.file} has no column named {' or '.join(missing)}. "
            f"Its header must name {', '.join(needed)}.",
            missing=self._missing,
        )

    def row(
        self,
        line: int,
        raw: Sequence[str],
        is_ended: bool = True,
        is_short: bool = False,
        sheet: Sheet | None = None,
    ) -> Row | None:
        """None for an empty row, a comment, a title merged across the table, or the header once more."""
        cells = [_typed(cell.strip()) for cell in raw]
        named = {name: cells[at] if at < len(cells) else "" for name, at in self._places.items()}
        faults = {
            name: f"is the error {text}. Mend its formula."
            for name, text in named.items()
            if _FORMULA_ERROR.fullmatch(text)
        }
        links = {}
        if sheet:
            stored = {name: sheet.rows[line].get(at, Cell()) for name, at in self._places.items()}
            merges = [cell.merge for cell in stored.values()]
            if len(merges) > 1 and merges[0] and len(set(merges)) == 1:
                return None
            faults |= {name: cell.fault for name, cell in stored.items() if cell.fault}
            links = {name: cell.link for name, cell in stored.items() if cell.link is not None}
        if not faults and not any(cells[1:]) and (not any(cells) or cells[0].startswith(("#", "```"))):
            return None
        last = next((name for name, at in self._places.items() if at == len(cells) - 1), None)
        row = Row(self.file, line, named, is_ended, is_short, last, faults, links, sheet)
        if any("\0" in cell for cell in cells):
            raise row.error("it holds a NUL character, so the file is damaged.")
        return None if all(_heading(named[name]) == self._headings[name] for name in self._required) else row


def _rows_of_workbook(header: _Header) -> Iterator[Row]:
    """Two sheets with the columns are refused. Using one could drop people, and both could revive leavers."""
    from demiface.io.workbooks import sheets_of

    lists = []
    for sheet in sheets_of(header.file):
        lines = sheet.lines()
        for number, texts in itertools.islice(lines, _MOST_LINES_ABOVE_HEADER + 1):
            if header.is_at(number, texts):
                for cell in sheet.rows[number].values():
                    if cell.fault and not cell.merge:
                        raise Row(header.file, number, {}).error(f"a heading {cell.fault}")
                lists.append([row for line in lines if (row := header.row(*line, sheet=sheet))])
                break
    if not lists:
        raise header.absent()
    if sum(map(bool, lists)) > 1:
        raise UsageError(
            "bad_table", f"{header.file} has several sheets with these columns. Keep or show one."
        )
    return itertools.chain(*lists)


def _rows_of_text(header: _Header, text: TextIO) -> Iterator[Row]:
    header_line, separator = _find_header(header, text)
    last_read, above = "", header.width
    lines = (last_read := read for read in text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            is_ended, is_short = last_read.endswith(("\n", "\r")), len(cells) < min(above, header.width)
            if row := header.row(line, cells, is_ended, is_short):
                if any(cell.strip() for cell in cells[header.width :]):
                    raise row.error(
                        f"it has more cells than the header. Quote any text that holds {separator!r}."
                    )
                above = len(cells)
                yield row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise Row(header.file, line, {}).error(
            f"it is not valid CSV ({error}). Check its quotation marks."
        ) from None


def _find_header(header: _Header, text: TextIO) -> tuple[int, str]:
    """The header's line number and separator. It leaves `text` at the next line."""
    for number in range(1, _MOST_LINES_ABOVE_HEADER + 2):
        line = text.readline(_LONGEST_HEADER)
        for separator in _SEPARATORS:
            if header.is_at(number, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])):
                return number, separator
    raise header.absent()


def _is_workbook(file: Path) -> bool:
    return file.suffix.lower() in (".xlsx", ".xlsm")


def _heading(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _typed(cell: str) -> str:
    """The cell as it was typed, without the marks that make a spreadsheet treat it as text."""
    if number := _NUMBER_AS_TEXT.fullmatch(cell):
        return number[1] or number[2]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].casefold()


def _linked_path(link: str) -> str:
    """The path in a link such as `My%20photos/a.jpg`, `file:///C:/a.jpg` or `file:///home/a.jpg`."""
    return unquote(re.sub(r"^file:(///(?=[a-z]:|\\)|//(?=/))?", "", link, flags=re.IGNORECASE))


def _existing(folder: Path, typed: str) -> Path | None:
    """The file, in any of the ways that Windows and macOS spell one path. None if there is none."""
    forward = typed.replace("\\", "/")
    spellings = [typed, forward, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))]
    return next((folder / name for name in spellings if os.path.exists(folder / name)), None)  # noqa: PTH110
