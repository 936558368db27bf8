"""The `demiface` command. Its modules import nothing heavy until a command runs."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import typer

from demiface.cli import (
    attendance,
    backups,
    demo,
    duplicates,
    endings,
    enrol,
    evaluate,
    forward,
    log,
    maintenance,
    output,
    people,
    searching,
    serve,
    sync,
    watching,
)
from demiface.cli.arguments import App, as_typed

app = App(
    name="demiface",
    help="Recognises enrolled people when part of the face is covered.",
    epilog="""\b
Examples:
  demiface demo
  demiface enrol staff.db people/
  demiface identify staff.db door/
  demiface verify badge.jpg camera.jpg

\b
Exit status:
  0  done
  1  some photo was unreadable, refused or faceless; the rest were done
  2  the command could not start, or could not go on
  3  verify gave no match, or a photo failed --require-clear""",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(enrol.enrol)
app.command("enroll", hidden=True)(enrol.enrol)
app.command()(sync.sync)
app.command()(searching.identify)
app.command()(searching.verify)
app.command()(searching.check)
app.command()(watching.watch)
app.command("list")(people.list_people)
app.command()(duplicates.duplicates)
app.command()(people.rename)
app.command()(people.update)
app.command()(people.remove)
app.command()(log.log)
app.command()(attendance.attendance)
app.command()(forward.forward)
app.command()(backups.export)
app.command()(backups.backup)
app.command()(backups.restore)
app.command()(maintenance.rebuild)
app.command()(maintenance.calibrate)
app.command()(maintenance.prepare)
app.add_typer(evaluate.app, name="evaluate")
app.command()(serve.serve)
app.command()(demo.demo)


def _show_version(asked: bool) -> None:
    if asked:
        import demiface

        print("demiface", demiface.__version__)
        raise typer.Exit


@app.callback()
def _before_every_command(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Skip Python's last garbage collection, which takes over a tenth of a second once Numba is loaded.
    atexit.register(gc.freeze)
    # Each core has a worker already, and idle BLAS threads would waste CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    output.prepare_streams()
    try:
        with endings.termination_as_exit(), output.notices(), warnings.catch_warnings():
            # A photo's own result reports whatever matters about its file.
            warnings.filterwarnings("ignore", module="PIL")
            app(as_typed() if arguments is None else arguments, prog_name="demiface")
    except Exception as error:
        endings.say_error(error)
    sys.exit(output.Status.FAILED)
