"""The XML parts of an .xlsx file, read within limits, since a small zip can unpack to any size."""

from __future__ import annotations

import posixpath
import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

MAX_UNPACKED_BYTES = 200_000_000
MAX_TAGS = 10_000_000


class TooLarge(Exception):
    """Its message names the limit."""


class Relationship(NamedTuple):
    """`kind` is a word such as "worksheet" or "hyperlink". `target` is a part's name or an address."""

    kind: str
    target: str


class WorkbookFile:
    """Only parts that are read count towards the limits, so pasted pictures may have any size."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {member.filename.replace("\\", "/").lower(): member for member in archive.infolist()}
        self._bytes = self._tags = 0

    def elements(self, part: str, tags: Collection[str]) -> Iterator[Element]:
        """The part's elements with these tags, each emptied after use. Tags lose their namespace."""
        member = self._members[part.lower()]
        self._bytes += member.file_size
        if self._bytes > MAX_UNPACKED_BYTES:
            raise TooLarge(f"{MAX_UNPACKED_BYTES // 10**6} MB, unpacked")
        with self._archive.open(member) as xml:
            # Counting is a hundred times as fast as parsing, so a file with too many is refused at once.
            self.count(sum(block.count(b"<") for block in iter(partial(xml.read, 1 << 20), b"")))
            xml.seek(0)
            for _, element in iterparse(xml):
                element.tag = element.tag.rpartition("}")[2]
                if element.tag in tags:
                    yield element
                    element.clear()

    def count(self, tags: int) -> None:
        self._tags += tags
        if self._tags > MAX_TAGS:
            raise TooLarge(f"{MAX_TAGS // 10**6} million XML tags, which is about two million cells")

    def relationships(self, part: str) -> dict[str, Relationship]:
        """What a part refers to, by id. The part "" is the file itself."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for element in self.elements(listing, {"Relationship"}) if listing.lower() in self._members else ():
            target = element.attrib["Target"]
            if element.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            found[element.attrib["Id"]] = Relationship(posixpath.basename(element.attrib["Type"]), target)
        return found


def relationship_id(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith("}id")), "")
