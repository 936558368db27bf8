"""Strict parsing of the command line: no argument is rewritten or silently dropped."""

import glob
import os
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from demiface.cli import endings, output
from demiface.errors import UsageError


class App(typer.Typer):
    """A set of commands that refuse a repeated option, where Typer would keep its last value."""

    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, cls=_StrictCommand, **settings)


class _StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not _is_repeatable(option):
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise UsageError("bad_option", f"{names} was given {times} times. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except EOFError as error:  # Typer would take it for Ctrl-D, and only say "Aborted!"
            endings.say_error(error)
            raise typer.Exit(output.Status.FAILED) from None


def _is_repeatable(option: TyperOption) -> bool:
    """A list keeps every value, and a switch with no opposite cannot contradict itself."""
    return option.multiple or bool(option.is_flag and not option.secondary_opts)


def as_typed() -> list[str]:
    """This process's arguments. Windows' shells leave `~` and wildcards to the program.

    Typer's own expansion also rewrites `$$`, `%%` and variables, which corrupts a camera's password.
    """
    if sys.platform != "win32":
        return sys.argv[1:]
    return [expanded for word in sys.argv[1:] for expanded in _expanded(word)]


def _expanded(word: str) -> list[str]:
    if word.startswith(("~/", "~\\")):
        word = os.path.expanduser(word)  # noqa: PTH111 (Path would drop a final slash)
    if "://" in word or not {"*", "?"}.intersection(word):
        return [word]
    # Brackets are ordinary characters in a Windows file name.
    return sorted(glob.glob(word.replace("[", "[[]"), recursive=True)) or [word]  # noqa: PTH207
