"""The columns of each command's table and CSV, filled from its line of JSON."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """How one JSON record becomes rows.

    `shown` gives its rows for the table, keyed by `headings`. `cells` gives its rows for CSV, keyed by
    `columns`. A short table leaves out the `optional` headings whose columns are empty.
    """

    headings: tuple[str, ...]
    shown: Callable[[Record], Iterator[dict[str, str]]]
    columns: tuple[str, ...]
    cells: Callable[[Record], Iterator[Record]]
    optional: tuple[str, ...] = ()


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
            "problems": " ".join(face.get("quality", {}).get("problems", [])),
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
        # The closest person to a stranger could be misread as the answer,
        # so the table names a person only on a match.
        shown = {
            "photo": row["path"] + (f" at {row['left']},{row['top']}" if len(line["faces"]) > 1 else ""),
            "person": row.get("person") or "",
            "label": row.get("label") or "",
            "quality": _in_words(row["problems"].split()),
            "outcome": (row.get("outcome") or row["error"] or "").replace("_", " "),
            "score": _decimal(row["score"]),
            "needed": _decimal(row.get("threshold")),
            "passed": "yes" if row.get("passed") else "no",
            "id": str(row.get("id") or ""),
            "enrolled": _enrolled(row),
            "note": row["message"],
        }
        if line["faces"]:
            shown["covered"] = parts if row["covered"] else f"no ({parts})" if parts else "no"
            shown["share"] = f"{row['fraction']:.0%}"
            shown["outside"] = row["unseen"].replace(" ", ", ")
        yield shown


def _enrolled(row: Record) -> str:
    if row.get("added"):
        return "added" if row["id"] else "to add"
    return "refused" if row["error"] else "already"


def _in_words(codes: list[str]) -> str:
    return ", ".join(codes).replace("_", " ")


def _decimal(number: float | None) -> str:
    return "" if number is None else f"{number:5.1f}"


def _person_cells(person: Record) -> Iterator[Record]:
    for photo in person["photos"] or [{"id": None, "hidden": [], "problems": []}]:
        yield {
            **person,
            **photo,
            "person_id": person["id"],
            "hidden": " ".join(photo["hidden"]),
            "problems": " ".join(photo["problems"]),
            "never_seen": " ".join(person["never_seen"]),
        }


def _person_shown(person: Record) -> Iterator[dict[str, str]]:
    first = {
        **{key: person[key] or "" for key in ("person", "label", "consent")},
        "expires": (person["expires"] or "") + " (expired)" * person["expired"],
        "never seen": ", ".join(person["never_seen"]),
    }
    if not person["photos"]:
        yield first | {"never seen": "", "source": "no photo"}
    for number, photo in enumerate(person["photos"]):
        yield {
            **({} if number else first),
            "photo": str(photo["id"]),
            "added": photo["added"][:10],
            "hidden": ", ".join(photo["hidden"]),
            "source": photo["source"],
            "supports no match": _in_words(photo["problems"]),
        }


def _duplicate_shown(pair: Record) -> Iterator[dict[str, str]]:
    shown = {key.replace("_", " "): pair[key] or "" for key in ("person", "label", "other", "other_label")}
    yield shown | {"score": _decimal(pair["score"])}


def _change_cells(change: Record) -> Iterator[Record]:
    problems = [problem for problem in (change["error"], *change["warnings"]) if problem]
    yield change | {
        "error": change["error"] and change["error"]["code"],
        "warnings": " ".join(warning["code"] for warning in change["warnings"]),
        "message": " ".join(problem["message"] for problem in problems),
    }


def _change_shown(change: Record) -> Iterator[dict[str, str]]:
    for row in _change_cells(change):
        shown = {key: row[key] or "" for key in ("person", "label", "before", "after")}
        yield shown | {
            "change": _in_words([row["change"]]),
            "photo": row["path"] or "",
            "note": row["message"],
        }


def _for_photos(headings: tuple[str, ...], own: tuple[str, ...]) -> Layout:
    face = ("covered", "fraction", "parts", "unseen", "left", "top", "right", "bottom")
    columns = ("path", *own, *face, "recipe", "error", "message", *("label",) * ("person" in own), "problems")
    return Layout(
        ("photo", *headings, "quality", "note"), _photo_shown, columns, _photo_cells, ("label", "quality")
    )


SEARCH = _for_photos(
    ("outcome", "person", "label", "score", "needed", "covered"),
    ("outcome", "person", "candidate", "score", "threshold", "reason"),
)
CHECK = _for_photos(("covered", "share", "outside"), ())
GATE = _for_photos(("passed", "covered", "share"), ("passed", "reason"))
ENROL = _for_photos(("person", "label", "enrolled", "id", "covered"), ("person", "id", "added", "warnings"))
_DETAILS = ("label", "consent", "expires")
PEOPLE = Layout(
    ("person", *_DETAILS, "never seen", "photo", "added", "hidden", "supports no match", "source"),
    _person_shown,
    (
        "person",
        "person_id",
        "never_seen",
        "id",
        "added",
        "hidden",
        "source",
        *_DETAILS,
        "expired",
        "problems",
    ),
    _person_cells,
    (*_DETAILS, "supports no match"),
)
DUPLICATES = Layout(
    ("score", "person", "label", "other", "other label"),
    _duplicate_shown,
    ("person", "other", "score", "label", "other_label", "person_id", "other_id"),
    lambda pair: iter([pair]),
    ("label", "other label"),
)
SYNC = Layout(
    ("change", "person", "label", "photo", "before", "after", "note"),
    _change_shown,
    ("change", "person", "label", "path", "before", "after", "photo", "error", "warnings", "message"),
    _change_cells,
    ("label", "photo", "before", "after", "note"),
)
