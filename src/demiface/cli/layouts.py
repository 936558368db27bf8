"""The columns of each command's table and CSV, filled from its line of JSON."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """`shown` gives a record's rows under the table's `headings`, and `cells` under the CSV's `columns`."""

    headings: tuple[str, ...]
    shown: Callable[[Record], Iterator[dict[str, str]]]
    columns: tuple[str, ...]
    cells: Callable[[Record], Iterator[Record]]


def _photo_cells(line: Record) -> Iterator[Record]:
    """A row for each face, or one for a photo without any."""
    for face in line["faces"] or [{}]:
        occlusion, best = face.get("occlusion", {}), (face.get("candidates") or [{}])[0]
        reason = line.get("reason") or face.get("reason")
        problems = [line["error"] or reason, *line.get("warnings", [])]
        yield {
            **line,
            **face,
            **occlusion,
            **dict(zip(("left", "top", "right", "bottom"), face.get("box", ()), strict=False)),
            "parts": " ".join(occlusion.get("parts", [])),
            "unseen": " ".join(occlusion.get("unseen", [])),
            "candidate": best.get("person"),
            "score": best.get("score"),
            "error": line["error"] and line["error"]["code"],
            "reason": reason and reason["code"],
            "warnings": " ".join(warning["code"] for warning in line.get("warnings", [])),
            "message": " ".join(problem["message"] for problem in problems if problem),
        }


def _photo_shown(line: Record) -> Iterator[dict[str, str]]:
    for row in _photo_cells(line):
        parts = row["parts"].replace(" ", ", ")
        # A stranger's nearest neighbour is no answer, so the table names a person only on a match.
        shown = {
            "photo": row["path"] + (f" at {row['left']},{row['top']}" if len(line["faces"]) > 1 else ""),
            "person": row.get("person") or "",
            "outcome": (row.get("outcome") or row["error"] or "").replace("_", " "),
            "score": _decimal(row["score"]),
            "needed": _decimal(row.get("threshold")),
            "passed": "yes" if row.get("passed") else "no",
            "id": str(row.get("id") or ""),
            "enrolled": "refused" if row["error"] else "added" if row.get("added") else "already",
            "note": row["message"],
        }
        if line["faces"]:
            shown["covered"] = parts if row["covered"] else f"no ({parts})" if parts else "no"
            shown["share"] = f"{row['fraction']:.0%}"
            shown["outside"] = row["unseen"].replace(" ", ", ")
        yield shown


def _decimal(number: float | None) -> str:
    return "" if number is None else f"{number:5.1f}"


def _person_cells(person: Record) -> Iterator[Record]:
    for photo in person["photos"]:
        yield {
            **photo,
            "person": person["person"],
            "person_id": person["id"],
            "hidden": " ".join(photo["hidden"]),
            "never_seen": " ".join(person["never_seen"]),
        }


def _person_shown(person: Record) -> Iterator[dict[str, str]]:
    first = {"person": person["person"], "never seen": ", ".join(person["never_seen"])}
    for number, photo in enumerate(person["photos"]):
        yield {
            **({} if number else first),
            "photo": str(photo["id"]),
            "added": photo["added"][:10],
            "hidden": ", ".join(photo["hidden"]),
            "source": photo["source"],
        }


def _for_photos(headings: tuple[str, ...], own: tuple[str, ...]) -> Layout:
    face = ("covered", "fraction", "parts", "unseen", "left", "top", "right", "bottom")
    columns = ("path", *own, *face, "recipe", "error", "message")
    return Layout(("photo", *headings, "note"), _photo_shown, columns, _photo_cells)


SEARCH = _for_photos(
    ("outcome", "person", "score", "needed", "covered"),
    ("outcome", "person", "candidate", "score", "threshold", "reason"),
)
CHECK = _for_photos(("covered", "share", "outside"), ())
GATE = _for_photos(("passed", "covered", "share"), ("passed", "reason"))
ENROL = _for_photos(("person", "enrolled", "id", "covered"), ("person", "id", "added", "warnings"))
PEOPLE = Layout(
    ("person", "never seen", "photo", "added", "hidden", "source"),
    _person_shown,
    ("person", "person_id", "never_seen", "id", "added", "hidden", "source"),
    _person_cells,
)
