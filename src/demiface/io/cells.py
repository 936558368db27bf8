"""What a workbook's sheets and cells hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Cell(NamedTuple):
    """`fault` says why the cell cannot be read, as the end of a sentence that starts with the cell's name.

    `link` is the address that it links to, or "" if a formula works that out. `merge` is the range of the
    merged cell that it is part of, such as "A2:A3".
    """

    text: str = ""
    fault: str | None = None
    link: str | None = None
    merge: str | None = None


class Sheet(NamedTuple):
    """The cells that are not empty, by row from 1 and column from 0.

    `is_1904` says that a date's serial number counts from 1904, as in workbooks begun on an older Mac.
    """

    rows: dict[int, dict[int, Cell]]
    is_1904: bool = False
    has_pictures: bool = False

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's number and texts, from the top."""
        for number, cells in sorted(self.rows.items()):
            yield number, [cells[at].text if at in cells else "" for at in range(max(cells) + 1)]
