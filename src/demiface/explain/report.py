"""One HTML file for a whole batch, with the doubtful results first."""

from __future__ import annotations

import base64
import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from string import Template

from demiface.errors import UsageError
from demiface.explain.cards import VERDICTS, Card, sheet_of
from demiface.explain.markup import article, asset
from demiface.results import PhotoResult, printable

# A score is in standard deviations of strangers' scores, so within one another photo may well fall otherwise.
CLOSE_CALL = 1.0


class Report:
    """Use it in a `with` block, and `add` each photo's result. The file appears whole at the end.

    Photos wait in a nameless file beside the report, so memory does not grow with them.
    """

    def __init__(self, path: str | os.PathLike[str], title: str = "Results") -> None:
        self.path, self.title = Path(path), title
        self._entries: list[tuple[tuple[int, float], int, int]] = []
        self._verdicts: Counter[str] = Counter()
        self._recipes: set[str] = set()
        # `--report staff.db photos` is an easy slip, and must not cost the gallery or a photo.
        if self.path.suffix.lower() not in (".html", ".htm") or self.path.is_dir():
            raise UsageError(
                "bad_report", f"{self.path} cannot be the report. Name a file that ends in .html."
            )
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._waiting = tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115

    def add(self, line: PhotoResult) -> None:
        sheet = sheet_of(line)
        with writing(self.path):
            start = self._waiting.tell()
            length = self._waiting.write(article(sheet).encode())
        self._entries.append((min(map(_certainty, sheet.cards)), start, length))
        self._verdicts.update({card.verdict for card in sheet.cards})
        self._recipes.add(line.recipe)

    def __enter__(self) -> Report:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A batch that broke off leaves no report, which could pass for a whole one."""
        with writing(self.path), self._waiting:
            if kind is None:
                self._write()

    def _write(self) -> None:
        head, foot = (
            Template(part).substitute(self._fields()) for part in asset("report.html").split("$photos")
        )
        handle, draft = tempfile.mkstemp(".html", ".draft-", self.path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(head.encode())
                for _, start, length in sorted(self._entries):
                    self._waiting.seek(start)
                    file.write(self._waiting.read(length))
                file.write(foot.encode())
            Path(draft).replace(self.path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _fields(self) -> dict[str, str]:
        count = len(self._entries)
        summary = [
            f"{count:,} photo{'s' * (count != 1)}",
            *(f"{name} recipe" for name in sorted(self._recipes)),
        ]
        choices = [
            ("All", "", count),
            *((name, name, self._verdicts[name]) for name in VERDICTS if name in self._verdicts),
        ]
        style, script = asset("cards.css") + asset("report.css"), asset("report.js")
        return {
            "title": escape(printable(self.title)),
            "summary": escape(", ".join(summary)),
            "filters": "".join(
                f'<label><input type="radio" name="verdict" value="{value}"{"" if value else " checked"}>'
                f"<span>{name} <b>{number:,}</b></span></label>"
                for name, value, number in choices
            ),
            "style": style,
            "script": script,
            "policy": policy(style, script),
        }


def policy(style: str, script: str) -> str:
    """A content security policy that admits this style and script, embedded images, and nothing else."""
    style, script = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src 'sha256-{style}'; script-src 'sha256-{script}'"
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError("cannot_write", f"{path} cannot be written: {error.strerror or error}.") from error


def _certainty(card: Card) -> tuple[int, float]:
    """Undecided faces, close calls, photos that were not used, then the rest from the least sure."""
    margin = abs(card.scale.score - card.scale.threshold) if card.scale else float("inf")
    if card.tone == "doubt":
        return 0, margin
    if card.tone == "fault":
        return 2, margin
    return (1 if margin < CLOSE_CALL else 3), margin
