"""The PNG files that demiface draws. Each is marked with its kind, so that it never replaces a photo."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from demiface.io.outputs import OutputKind, head_of


@dataclass(frozen=True)
class DrawnFile:
    noun: str
    compress_level: int

    @property
    def kind(self) -> OutputKind:
        mark = f"Software\0demiface {self.noun}".encode()
        return OutputKind(
            f"{self.noun} that demiface drew",
            lambda path: path.suffix.lower() == ".png" and mark in head_of(path),
        )

    def save(self, image: Image.Image, target: Path) -> None:
        text = PngInfo()
        text.add_text("Software", f"demiface {self.noun}")
        with self.kind.draft(target) as draft:
            image.save(draft, "PNG", compress_level=self.compress_level, pnginfo=text)


PICTURE = DrawnFile("picture", compress_level=3)
MASK = DrawnFile("mask", compress_level=1)
