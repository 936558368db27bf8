"""Advice on what to type next, for each error and warning. A suggested command works as it is printed."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from demiface.errors import DemifaceError

_gallery: ContextVar[str] = ContextVar("gallery", default="GALLERY")
_CHOOSE_A_FACE = "Or choose a face, with --face central or --face largest."


def about(gallery: str | os.PathLike[str]) -> None:
    """Note the gallery that the running command was given, so that suggested commands can name it."""
    _gallery.set(os.fspath(gallery))


def command(name: str, *arguments: object, options: tuple[object, ...] = ()) -> str:
    """A command on that gallery, quoted for the shell."""
    given, flags = [_gallery.get(), *map(str, arguments)], [*map(str, options)]
    words = [*flags, "--", *given] if any(word.startswith("-") for word in given) else [*given, *flags]
    return f"`demiface {name} {(subprocess.list2cmdline if os.name == 'nt' else shlex.join)(words)}`"


def for_error(error: DemifaceError) -> str:
    """The error's message, followed by advice."""
    return f"{error} {_advice_on_error(error.code, error.details)}".rstrip()


def with_ways_out(line: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a result's JSON, with advice added to its error and to its warnings."""

    def worded(problem: Mapping[str, Any]) -> dict[str, Any]:
        return {**problem, "message": f"{problem['message']} {_advice_on_photo(problem, line)}".rstrip()}

    record = dict(line)
    if line.get("error"):
        record["error"] = worded(line["error"])
    if line.get("warnings"):
        record["warnings"] = [worded(warning) for warning in line["warnings"]]
    return record


def _advice_on_error(code: str, details: Mapping[str, Any]) -> str:
    match code, details:
        case (("no_such_person" | "no_such_photo"), _) if not os.path.isdir(_gallery.get()):  # noqa: PTH112
            return f"{command('list')} shows who is enrolled, and their photos."
        case "name_taken", {"person": person, "other": other}:
            return f"If they are one person, run {command('rename', person, other, options=('--merge',))}."
        case "no_name", {"photo": _}:
            return "Say whose it is with --name."
        case "nested_folders", {"folders": folders}:
            return f"To enrol those, run {command('enrol', *folders)}." if len(folders) <= 10 else ""
        case "bad_table", {"missing": [column, *_]} if column in ("person", "path"):
            return f'To enrol or sync from another heading, give it as --column {column}="Its heading".'
        case "bad_date", {"ambiguous": True, "column": _}:
            return "Or say which comes first, with --dates dmy or --dates mdy."
        case "many_leavers", _:
            return "If they have all left, add --many-leavers."
        case "not_confirmed", _:
            return "See the changes with --dry-run, and allow them with --yes."
        case "file_exists", {"swapped": True}:
            return "The backup comes first, and then the gallery."
        case "other_recipe", _:
            ((option, value),) = details.items()
            return f"Leave --{option} out, or run {command('rebuild', options=(f'--{option}', value))}."
        case "gallery_damaged", {"templates": True}:
            return f"{command('rebuild')} makes the templates anew."
        case "gallery_damaged", _ if not details.get("backup"):
            return "Put a backup in its place with the command `restore`."
        case _, {"in_gallery": True, "network": True}:
            default = command("rebuild", options=("--recipe", "deep"))
            return (
                "If that file has moved, give its new place once with --network. To use another, give it to "
                f"`rebuild` with --network; for the default, run {default}."
            )
        case _, {"in_gallery": True}:
            classic = command("rebuild", options=("--recipe", "classic"))
            return f"--models names a folder with the files. To do without them, run {classic}."
        case (("models_missing" | "models_altered"), {"recipe": "deep"}):
            return "--models names a folder with the files. Or use --recipe classic, which needs none."
        case (("several_faces" | "too_many_faces"), _):
            return _CHOOSE_A_FACE
    return ""


def _advice_on_photo(problem: Mapping[str, Any], line: Mapping[str, Any]) -> str:
    if problem["code"] in ("several_faces", "too_many_faces"):
        return _CHOOSE_A_FACE
    if not line.get("person") or os.path.isdir(_gallery.get()):  # noqa: PTH112 (a folder of people has no ids)
        return ""
    if problem["code"] == "different_faces" and "change" not in line:
        enrol = command("enrol", line["path"], options=(f"--name={line['person']}", "--force"))
        return f"If it is {line['person']} after all, run {enrol}."
    if problem["code"] == "unrelated_label":
        update = command("update", line["person"], options=(f"--label={line['label']}",))
        return f"If it is the same person, run {update}."
    if problem.get("photo") is None:
        return ""
    erase = f"To erase it: {command('remove', line['person'], options=('--photo', problem['photo']))}."
    if problem["code"] == "same_person":
        return (
            f"To merge: {command('rename', line['person'], problem['other'], options=('--merge',))}. {erase}"
        )
    return erase
