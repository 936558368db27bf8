"""One HTML file for a whole batch, with the doubtful results first."""

from __future__ import annotations

import json
import os
import tempfile
from collections import Counter
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template

from demiface.errors import UsageError
from demiface.explain.cards import CLOSE_CALL, VERDICTS, Card, sheet_of
from demiface.explain.markup import article, asset, key, policy, style_sheet
from demiface.io.outputs import OutputKind, head_of
from demiface.results import PhotoResult, printable

_REPORT = OutputKind("earlier report", lambda path: b"<title>demiface: " in head_of(path), private=True)


class Report:
    """Use it in a `with` block, and `add` each photo's result. The file is written when the block ends.

    The heading states the `gallery`, the `false_match` rate, the date, and the number of results, each of
    which it calls a `noun`. Until the end, the results are held in a temporary file beside the report, so
    that memory does not grow with them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        title: str = "Results",
        *,
        gallery: str | os.PathLike[str] | None = None,
        false_match: float | None = None,
        noun: str = "photo",
    ) -> None:
        self._noun = noun
        self.path, self.title, self.gallery, self.false_match = Path(path), title, gallery, false_match
        self._scored = False
        self._entries: list[tuple[tuple[int, float], int, int]] = []
        self._verdicts: Counter[str] = Counter()
        self._recipes: set[str] = set()
        # `--report staff.db photos` is an easy mistake, and must not overwrite the gallery or a photo.
        if self.path.suffix.lower() not in (".html", ".htm") or self.path.is_dir():
            raise UsageError(
                "bad_report", f"{self.path} cannot be the report. Name a file that ends in .html."
            )
        _REPORT.check(self.path)
        with _REPORT.translated_errors(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._waiting = tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115

    def add(self, line: PhotoResult) -> None:
        sheet = sheet_of(line)
        verdicts = {card.verdict for card in sheet.cards}
        verdicts.update(CLOSE_CALL for card in sheet.cards if CLOSE_CALL in card.flags)
        named = {card.person: card.tag for card in sheet.cards if card.person is not None}
        written = article(sheet, verdicts="|".join(sorted(verdicts)), named=json.dumps(list(named.items())))
        with _REPORT.translated_errors(self.path):
            start = self._waiting.tell()
            length = self._waiting.write(written.encode())
        self._entries.append((min(map(_certainty, sheet.cards)), start, length))
        self._verdicts.update(verdicts)
        self._scored |= sheet.scored
        self._recipes.add(line.recipe)

    def __enter__(self) -> Report:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Write nothing after an error, since a partial report could be mistaken for a complete one."""
        with _REPORT.translated_errors(self.path), self._waiting:
            if kind is None:
                self._write()

    def _write(self) -> None:
        head, foot = (
            Template(part).substitute(self._fields()) for part in asset("report.html").split("$photos")
        )
        with _REPORT.draft(self.path) as draft, draft.open("wb") as file:
            file.write(head.encode())
            for _, start, length in sorted(self._entries):
                self._waiting.seek(start)
                file.write(self._waiting.read(length))
            file.write(foot.encode())

    def _fields(self) -> dict[str, str]:
        count = len(self._entries)
        summary = [
            f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
            f"{count:,} {self._noun}{'s' * (count != 1)}",
            *([f"gallery {printable(os.fspath(self.gallery))}"] if self.gallery else []),
            *(f"{name} recipe" for name in sorted(self._recipes)),
            *([f"false-match rate {100 * self.false_match:g}%"] if self.false_match else []),
        ]
        choices = [
            ("All", "", count),
            *(
                (name, name, self._verdicts[name])
                for name in (CLOSE_CALL, *VERDICTS)
                if name in self._verdicts
            ),
        ]
        style, script = style_sheet() + asset("report.css"), asset("report.js")
        return {
            "title": escape(printable(self.title)),
            "summary": escape(" · ".join(summary)),
            "key": key(self._scored),
            "filters": "".join(
                f'<label><input type="radio" name="verdict" value="{value}"{"" if value else " checked"}>'
                f"<span>{name} <b>{number:,}</b></span></label>"
                for name, value, number in choices
            ),
            "style": style,
            "script": script,
            "policy": policy(style, script),
        }


def _certainty(card: Card) -> tuple[int, float]:
    """The sort key: undecided faces, close calls, unused photos, then the rest with the least sure first."""
    margin = card.scale.margin if card.scale else float("inf")
    if card.tone == "doubt":
        return 0, margin
    if card.tone == "fault":
        return 2, margin
    return (1 if CLOSE_CALL in card.flags else 3), margin
