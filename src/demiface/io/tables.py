"""CSV files as spreadsheets save them, and as spreadsheets can safely open them."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from demiface.errors import UsageError

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 50
_LONGEST_HEADER = 100_000
# What a spreadsheet would run. Quotes already in front count too, so that reading undoes writing exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n]")


@dataclass(frozen=True)
class Row:
    """One line of a table. `row[column]` is the cell's trimmed text, empty if the column is absent."""

    file: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def filled(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"its {column} is empty. Fill it in, or delete the row.")
        return self[column]

    def path(self, column: str, folder: Path | None = None) -> Path:
        """The file that a cell names, relative to `folder` or else to the table's own folder."""
        folder, typed = folder or self.file.parent, self.filled(column)
        # Windows and macOS spell the same path differently.
        forward = typed.replace("\\", "/")
        spellings = [typed, forward, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))]
        return next((folder / name for name in spellings if _exists(folder / name)), folder / typed)

    def error(self, cause: str) -> UsageError:
        return UsageError("bad_table", f"{self.file}, line {self.line}: {cause}")


def read_table(file: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows under the first line that names the required columns, in any order and case.

    Titles above that line, other columns, empty rows and `#` comments are passed over.
    Raises UsageError, naming the file and the line, for anything that cannot be read with certainty.
    """
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            yield from _rows(file, text, required, optional)
    except UnicodeDecodeError:
        raise UsageError("bad_table", f'{file} is not UTF-8 text. Save it as "CSV UTF-8".') from None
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


def _rows(file: Path, text: TextIO, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    header_line, separator, names = _header(file, text, required)
    places = {name: names.index(name) for name in (*required, *optional) if name in names}
    if twice := [name for name in places if names.count(name) > 1]:
        raise Row(file, header_line, {}).error(f"two columns are named {twice[0]}. Keep one.")
    width = max(place for place, name in enumerate(names) if name) + 1
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for raw in reader:
            cells = [_typed(cell.strip()) for cell in raw]
            row = Row(file, line, {name: cells[at] if at < len(cells) else "" for name, at in places.items()})
            line = header_line + reader.line_num + 1
            if not any(cells[1:]) and (not any(cells) or cells[0].startswith("#")):
                continue
            if any(cells[width:]):
                raise row.error(
                    f"it has more cells than the header. Quote any text that holds {separator!r}."
                )
            if any("\0" in cell for cell in cells):
                raise row.error("it holds a NUL character, so the file is damaged.")
            if not all(row[name].casefold() == name for name in required):
                yield row
    except csv.Error as error:
        raise Row(file, line, {}).error(
            f"it is not valid CSV ({error}). Check its quotation marks."
        ) from None


def _header(file: Path, text: TextIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. It leaves `text` at the next line."""
    missing = list(required)
    for number in range(1, _MOST_LINES_ABOVE_HEADER + 2):
        line = text.readline(_LONGEST_HEADER)
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [unicodedata.normalize("NFKC", cell).strip().casefold() for cell in cells]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if not missing:
                return number, separator, names
    raise UsageError(
        "bad_table",
        f"{file} has no column named {' or '.join(missing)}. Its header must name {', '.join(required)}.",
    )


def _typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
