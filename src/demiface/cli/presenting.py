"""Prints each photo's result, and draws the masks, pictures and report that were asked for."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from demiface.cli import hints
from demiface.cli.output import Printer, Status
from demiface.errors import UsageError
from demiface.results import Clearance, PhotoResult

if TYPE_CHECKING:
    from demiface.io.sources import Source

_LONGEST_FILE_NAME = 255


@dataclass(frozen=True)
class Drawings:
    title: str
    pictures: Path | None = None
    report: Path | None = None
    masks: Path | None = None
    gallery: str | None = None
    false_match: float | None = None

    def __post_init__(self) -> None:
        if self.pictures and self.masks and self.pictures.resolve() == self.masks.resolve():
            raise UsageError(
                "bad_option", "--masks and --pictures would overwrite each other. Give two folders."
            )

    @property
    def wanted(self) -> bool:
        return bool(self.pictures or self.report or self.masks)

    def photos_in(self, paths: Sequence[str], every_file: bool = False) -> list[Source]:
        """The photos to work on, without what an earlier run drew into a folder among them."""
        from demiface.io.images import EXTENSIONS
        from demiface.io.sources import gather

        drawn = [folder.resolve() for folder in (self.pictures, self.masks) if folder]

        def was_drawn(source: Source) -> bool:
            path = Path(source.name)
            twice_suffixed = path.suffix == ".png" and EXTENSIONS.intersection(
                map(str.lower, path.suffixes[-3:-1])
            )
            inside = (Path(os.path.realpath(path)).is_relative_to(folder) for folder in drawn)
            return bool(twice_suffixed) and source.name not in paths and any(inside)

        def was_written(source: Source) -> bool:
            if (
                self.report
                and source.name not in paths
                and os.path.realpath(source.name) == os.path.realpath(self.report)
            ):
                return True
            return bool(drawn) and was_drawn(source)

        sources = [source for source in gather(paths, every_file) if not was_written(source)]
        if not sources:
            raise UsageError("no_photos", f"There are no photos in {', '.join(paths)}.")
        return sources


def present(
    lines: Iterable[PhotoResult], sources: Sequence[Source], printer: Printer, drawings: Drawings
) -> Status:
    status = Status.DONE
    names = _drawn_names(sources, drawings)
    with ExitStack() as stack:
        if drawings.report or drawings.pictures:
            from demiface import explain
        report = (
            stack.enter_context(
                explain.Report(
                    drawings.report,
                    title=drawings.title,
                    gallery=drawings.gallery,
                    false_match=drawings.false_match,
                )
            )
            if drawings.report
            else None
        )
        stack.enter_context(printer)
        for number, line in enumerate(lines):
            if drawings.pictures:
                explain.save_picture(line, drawings.pictures / names[number])
            if drawings.masks:
                _save_mask(line, drawings.masks / names[number])
            if report is not None:
                report.add(line)
            printer.add(hints.with_ways_out(line.to_dict()))
            if isinstance(line, Clearance) and not line.passed:
                status = Status.DENIED
            elif line.error:
                status = max(status, Status.SOME_REFUSED)
    return status


def _drawn_names(sources: Sequence[Source], drawings: Drawings) -> list[str]:
    """The file name of each photo's picture and mask. Refuses early if an unrelated file has it."""
    if not drawings.pictures and not drawings.masks:
        return []
    from demiface.io.drawn_files import MASK, PICTURE

    taken: set[str] = set()
    names = [_free_name(source.under, taken) for source in sources]
    for folder, drawn in ((drawings.pictures, PICTURE), (drawings.masks, MASK)):
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            for name in names:
                drawn.kind.check(folder / name)
    return names


def _free_name(under: str, taken: set[str]) -> str:
    """Photos of one name from different folders get `a.jpg.png`, `a.jpg.2.png` and so on."""
    folder, slash, stem = under.rpartition("/")
    while len(os.fsencode(stem)) > _LONGEST_FILE_NAME - len(".png"):
        stem = stem[:-10]
    name, copy = f"{folder}{slash}{stem}.png", 1
    while _folded(name) in taken:
        copy += 1
        name = f"{folder}{slash}{stem[:200]}.{copy}.png"
    taken.add(_folded(name))
    return name


def _folded(name: str) -> str:
    """The name as compared by a file system that ignores case and Unicode composition."""
    return unicodedata.normalize("NFD", name).upper().casefold()


def _save_mask(line: PhotoResult, target: Path) -> None:
    from PIL import Image

    from demiface.api import cover_mask
    from demiface.io.drawn_files import MASK

    if line.faces:
        MASK.save(Image.fromarray(cover_mask(line.faces)), target)
