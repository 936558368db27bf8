"""The cells of an .xlsx file, as the text that a spreadsheet shows in them."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Any

from demiface.errors import UsageError

MAX_UNPACKED_BYTES = 200_000_000
MAX_COLUMNS = 256
# A format such as 000000 or "E-"0000 shows a staff number with zeros that the cell's value lacks.
_PADDED_NUMBER = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)')


def sheets_of(file: Path) -> list[list[tuple[int, list[str]]]]:
    """For each visible sheet, its rows that are not empty, each with its number."""
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(
                member.file_size for member in archive.infolist() if "media/" not in member.filename
            )
        if unpacked <= MAX_UNPACKED_BYTES:
            with (
                warnings.catch_warnings(action="ignore"),
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
            ):
                return [list(_rows(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except OSError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise UsageError(
            "bad_table", f"{file} is damaged, locked by a password, or no .xlsx file. Save it again."
        ) from error
    raise UsageError("bad_table", f"{file} is over the limit of 200 MB, unpacked. Save the list as CSV.")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the list short
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if any(texts := [_text(cell) for cell in cells[:MAX_COLUMNS]]):
            yield number, texts


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if type(value) in (int, float) and value == int(value):
        padded = _PADDED_NUMBER.fullmatch(cell.number_format or "")
        return f"{padded[1] or padded[2] or ''}{int(value):0{len(padded[3])}}" if padded else str(int(value))
    return "" if value is None else str(value)
