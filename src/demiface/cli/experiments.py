"""What the commands of `demiface evaluate` share: their options, their run and their output."""

import contextlib
import dataclasses
import inspect
import itertools
import json
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from demiface.cli import output
from demiface.cli.options import (
    ClusterOption,
    FaceOption,
    JsonOption,
    ModelsOption,
    NetworkOption,
    ScalingOption,
    executor_at,
    network_of,
)
from demiface.errors import UsageError

if TYPE_CHECKING:
    from demiface.evaluation import Evaluation, Setup

_FAILURES_SHOWN = 5
_SECONDS_BETWEEN_LINES = 15

Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="nn, src, dtw, nbnn, dicw, lbph, or module:Class. dtw, nbnn and dicw also come as -normalised, "
        "and dtw and nbnn as -plain. For finding cover: detector, detector-single. "
        "Settings go in brackets: 'dicw(window=0.2)'. Repeatable.",
    ),
]
Recipes = Annotated[
    list[str] | None, typer.Option("--recipe", metavar="NAME", help="deep or classic. Repeatable.")
]
Aligned = Annotated[
    bool,
    typer.Option(
        "--aligned/--find-faces",
        help="Give methods each photo whole, as a ready-made crop, or cut its face out.",
    ),
]
Finder = Annotated[
    Literal["classic", "deep"], typer.Option("--finder", help="The recipe that finds faces for the methods.")
]
Size = Annotated[
    str | None, typer.Option("--size", metavar="HxW", help="Resize the methods' crops, as in 80x60.")
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="For scores and plots. Default: a new folder, evaluation[-N]."),
]


@dataclasses.dataclass(frozen=True)
class _Options:
    methods: Methods = None
    recipes: Recipes = None
    network: NetworkOption = None
    scaling: ScalingOption = None
    aligned: Aligned = False
    size: Size = None
    finder: Finder = "classic"
    face: FaceOption = None
    models: ModelsOption = None
    cluster: ClusterOption = None
    out: Out = None
    as_json: JsonOption = False

    def setup(self) -> "Setup":
        from demiface.evaluation import Setup

        size = None
        if self.size is not None:
            if not (sides := re.fullmatch(r"\s*(\d{1,6})\s*[x×,]\s*(\d{1,6})\s*", self.size.lower())):
                raise UsageError("bad_option", f"--size is height x width, as in 80x60, not {self.size!r}.")
            size = int(sides[1]), int(sides[2])
        return Setup(
            methods=self.methods or (),
            recipes=self.recipes or (),
            network=network_of(self.network, self.scaling),
            aligned=self.aligned,
            size=size,
            finder=self.finder,
            face=self.face,
            models=self.models,
            progress=_progress,
        )


def experiment(
    without: Collection[str] = (), **defaults: object
) -> Callable[[Callable[..., "Evaluation"]], Any]:
    """A decorator that turns `function(setup, its own options)` into a command with the shared options.

    `without` names the shared options that do not apply, and `defaults` changes the defaults of others.
    """

    def command_of(function: Callable[..., "Evaluation"]) -> Callable[..., None]:
        own = dict(list(inspect.signature(function).parameters.items())[1:])
        shared = {
            name: option.replace(default=defaults.get(name, option.default))
            for name, option in inspect.signature(_Options).parameters.items()
            if name not in without
        }

        def command(**given: Any) -> None:
            options = _Options(**{name: given[name] for name in shared})
            _run(options, lambda setup: function(setup, **{name: given[name] for name in own}))

        command.__name__, command.__doc__ = function.__name__, function.__doc__
        command.__signature__ = inspect.Signature(list((own | shared).values()))  # type: ignore[attr-defined]
        return command

    return command_of


def _run(options: _Options, evaluated: Callable[["Setup"], "Evaluation"]) -> None:
    setup = options.setup()
    recipe = None if options.cluster is None else _recipe_for_workers(setup)
    folder = _results_folder(options.out)
    unfinished = folder / "unfinished"
    try:
        network = network_of(options.network, options.scaling) if recipe == "deep" else None
        with executor_at(options.cluster, recipe, setup.models, network) as executor:
            report = evaluated(dataclasses.replace(setup, executor=executor, keep=unfinished))
        _show(report, options.as_json)
        written = report.save(folder)
        _clear(unfinished)
    except UsageError as error:
        # With this detail, the error's hint would advise --column, which only enrol and sync have.
        error.details.pop("missing", None)
        for line in "\n".join(getattr(error, "__notes__", ())).splitlines():
            output.say(line)
        raise
    finally:
        if any(unfinished.glob("*.scores")):
            output.say(f"The searches done so far are kept. To go on, run this again with --out {folder}")
        elif options.out is None and not any(folder.iterdir()):
            folder.rmdir()
    output.say(f"Wrote to {folder}: {', '.join(file.name for file in written)}")
    raise typer.Exit(output.Status.SOME_REFUSED if report.failures else output.Status.DONE)


def _clear(unfinished: Path) -> None:
    """Delete the saved searches. Other files stay, in case the user has a folder of this name."""
    for file in unfinished.glob("*.scores"):
        file.unlink()
    with contextlib.suppress(OSError):
        unfinished.rmdir()


def _progress(items: Iterable[Any], label: str, total: int) -> Iterator[Any]:
    """Show a bar on a terminal. Elsewhere print a line at intervals, for the log of a long run."""
    last = time.monotonic()
    for done, item in enumerate(output.progress(items, label, total), 1):
        if not sys.stderr.isatty() and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            output.say(f"{label}: {done:,} of {total:,}")
            last = time.monotonic()
        yield item


def _recipe_for_workers(setup: "Setup") -> str | None:
    """The one recipe whose files a cluster is sent. Only deep has files, so it comes first."""
    from demiface.evaluation.experiments import with_default

    used = {*with_default(setup).recipes, *([] if setup.aligned else [setup.finder])}
    return next((name for name in ("deep", "classic") if name in used), None)


def _results_folder(asked: Path | None) -> Path:
    """Make the folder before the work starts, so that a bad path fails early. The default is a new one."""
    if asked is not None:
        from demiface.evaluation.report import check_folder

        check_folder(asked)
        asked.mkdir(parents=True, exist_ok=True)
        return asked
    names = itertools.chain(["evaluation"], (f"evaluation-{number}" for number in itertools.count(2)))
    folder = next(Path(name) for name in names if not Path(name).exists())
    folder.mkdir()
    return folder


def _show(report: "Evaluation", as_json: bool) -> None:
    def tell(text: str) -> None:
        output.say(text) if as_json else print(output.printable(text))

    tell(report.title)
    if as_json:
        for figure in report.figures:
            print(json.dumps(dataclasses.asdict(figure)))
    for table in () if as_json else report.tables:
        print(f"\n{table.title}")
        aligned = output.Table(table.columns)
        for row in table.rows:
            aligned.add(row)
        aligned.flush()
    for heading, lines in (("Notes", report.notes), ("Where this departs from the paper", report.departures)):
        for line in ["", heading, *(f"- {line}" for line in lines)] if lines else []:
            tell(line)
    for failure in report.failures[:_FAILURES_SHOWN]:
        output.say(f"{failure.path} ({failure.reader}): {failure.problem.message}")
    if report.failures:
        output.say(f"Failed photos, which stay in the count: {len(report.failures)}. See failures.csv.")
