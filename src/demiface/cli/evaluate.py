"""`demiface evaluate`: a protocol, a split, a file of scores or one of the papers' experiments."""

import dataclasses
import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from demiface.cli import output
from demiface.cli.options import ClusterOption, FaceOption, JsonOption, ModelsOption, executor_at
from demiface.errors import UsageError

if TYPE_CHECKING:
    from demiface.evaluation import Report, Setup

_FAILURES_SHOWN = 5

Folder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="A folder for each person, with their photos.")
]
ArFolder = Annotated[Path, typer.Argument(metavar="FOLDER", help="AR's images, named like m-001-01.bmp.")]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="nn, src, dtw, dtw-plain, nbnn, nbnn-plain, dicw, dicw-normalised, lbph, or module:Class. "
        "Settings go in brackets: 'dicw(window=0.2)'. Repeat it to compare several.",
    ),
]
Detector = Annotated[
    list[str] | None,
    typer.Option(
        "--method", metavar="NAME", help="Such as 'detector(radius=2, grid=(10, 10))', or module:Class."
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
Root = Annotated[
    Path | None,
    typer.Option(
        "--root", metavar="DIR", help="Where the paths start. Default: the CSV's folder, or the one above."
    ),
]
Repeats = Annotated[int, typer.Option("--repeats", min=1, max=1000, help="Pool this many random splits.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="For scores and plots. Default: a new folder, evaluation[-N]."),
]


class _Experiments(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A folder alone means `split`, and a file or --scores alone means `protocol`."""
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            if Path(args[0]).is_dir():
                args = ["split", *args]
            elif args[0].startswith("-") or Path(args[0]).suffix or Path(args[0]).exists():
                args = ["protocol", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_Experiments,
    help="Run a protocol or a paper's experiment. It prints a table, and writes raw scores and plots.",
    epilog="""\b
Examples:
  demiface evaluate protocol.csv --recipe deep --recipe classic
  demiface evaluate crops/ --aligned --size 80x60 --method dicw --method mine:Classifier
  demiface evaluate --scores scores.csv
  demiface evaluate blocks crops/""",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def protocol(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.csv]", help="Columns: role, person, path; fold, group.")
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option("--scores", metavar="FILE", help="Columns: probe, person, candidate, score."),
    ] = None,
    root: Root = None,
    methods: Methods = None,
    recipes: Recipes = None,
    aligned: Aligned = False,
    size: Size = None,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """The searches that a CSV lists, or scores made elsewhere."""
    from demiface import evaluation

    if scores and out and scores.resolve().parent == out.resolve():
        raise UsageError("bad_option", f"Writing to {out} could replace {scores}. Choose another --out.")
    chooses = file is not None and scores is None
    _run(context, lambda setup: evaluation.protocol(file, setup, root, scores), chooses)


@app.command()
def split(
    context: typer.Context,
    folder: Folder,
    enrolled: Annotated[int, typer.Option("--enrol", min=1, help="Photos of each person to enrol.")] = 8,
    probes: Annotated[int, typer.Option("--probes", min=1, help="Photos of each person to search with.")] = 2,
    strangers: Annotated[
        float, typer.Option("--strangers", metavar="SHARE", help="Leave this share of the people unenrolled.")
    ] = 0.0,
    repeats: Repeats = 1,
    seed: Seed = 0,
    methods: Methods = None,
    recipes: Recipes = None,
    aligned: Aligned = False,
    size: Size = None,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """A seeded random split of a folder of people."""
    from demiface import evaluation

    how = evaluation.Split(enrolled, probes, strangers, repeats, seed)
    _run(context, lambda setup: evaluation.split(folder, setup, how), chooses=True)


@app.command()
def detection(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.csv", help="Columns: person, path, truth; group.")],
    root: Root = None,
    seed: Seed = 0,
    methods: Detector = None,
    aligned: Aligned = False,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """A cover detector's block accuracy, against true masks."""
    from demiface import evaluation

    _run(context, lambda setup: evaluation.detection(file, setup, root, seed))


@app.command()
def blocks(
    context: typer.Context,
    folder: Folder,
    repeats: Repeats = 1,
    seed: Seed = 0,
    methods: Methods = None,
    aligned: Aligned = True,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """Preset: the DICW paper's figure 2, black squares."""
    from demiface import evaluation

    _run(context, lambda setup: evaluation.blocks(folder, setup, repeats, seed))


@app.command()
def realistic(
    context: typer.Context,
    folder: Folder,
    repeats: Repeats = 1,
    seed: Seed = 0,
    methods: Methods = None,
    recipes: Recipes = None,
    aligned: Aligned = True,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """Preset: the DICW paper's table 3, eight photos and two."""
    from demiface import evaluation

    _run(context, lambda setup: evaluation.realistic(folder, setup, repeats, seed))


@app.command()
def ar_recognition(
    context: typer.Context,
    folder: ArFolder,
    methods: Methods = None,
    recipes: Recipes = None,
    aligned: Aligned = True,
    finder: Finder = "classic",
    face: FaceOption = None,
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """Preset: the DICW paper's table 2, on AR."""
    from demiface import evaluation

    _run(context, lambda setup: evaluation.ar_recognition(folder, setup))


@app.command()
def ar_detection(
    context: typer.Context,
    folder: ArFolder,
    masks: Annotated[
        Path | None, typer.Option("--masks", metavar="DIR", help="True covers, named as the photos are.")
    ] = None,
    methods: Detector = None,
    aligned: Aligned = False,
    finder: Finder = "classic",
    face: FaceOption = "largest",
    models: ModelsOption = None,
    cluster: ClusterOption = None,
    out: Out = None,
    as_json: JsonOption = False,
) -> None:
    """Preset: the detection paper's figures, on AR."""
    from demiface import evaluation

    _run(context, lambda setup: evaluation.ar_detection(folder, setup, masks))


def _run(context: typer.Context, experiment: Callable[["Setup"], "Report"], chooses: bool = False) -> None:
    """Reads the options that the experiments share. With `chooses`, naming no method means the default."""
    from demiface.evaluation.experiments import with_default

    given = context.params
    setup = with_default(_setup(given)) if chooses else _setup(given)
    used = {*setup.recipes, *([] if setup.aligned else [setup.finder])}
    # A cluster is sent one recipe's files, and only deep has any.
    sent = next((name for name in ("deep", "classic") if name in used), None)
    folder = _results_folder(given["out"] and Path(given["out"]))
    try:
        with executor_at(given["cluster"], sent, setup.models) as executor:
            report = experiment(dataclasses.replace(setup, executor=executor))
        _show(report, given["as_json"])
        written = report.save(folder)
    finally:
        if given["out"] is None and not any(folder.iterdir()):
            folder.rmdir()
    output.say(f"Wrote to {folder}: {', '.join(file.name for file in written)}")
    raise typer.Exit(output.Status.SOME_REFUSED if report.failures else output.Status.DONE)


def _setup(given: dict[str, Any]) -> "Setup":
    from demiface.evaluation import Setup

    size = None
    if given.get("size") is not None:
        if not (sides := re.fullmatch(r"\s*(\d{1,6})\s*[x×,]\s*(\d{1,6})\s*", given["size"].lower())):
            raise UsageError("bad_option", f"--size is height x width, as in 80x60, not {given['size']!r}.")
        size = int(sides[1]), int(sides[2])
    return Setup(
        methods=given["methods"] or (),
        recipes=given.get("recipes") or (),
        aligned=given["aligned"],
        size=size,
        finder=given["finder"],
        face=given["face"],
        models=given["models"] and Path(given["models"]),
        progress=output.progress,
    )


def _results_folder(asked: Path | None) -> Path:
    """Made before the work, so that a bad path wastes none. The default never replaces earlier results."""
    if asked is not None:
        asked.mkdir(parents=True, exist_ok=True)
        return asked
    names = itertools.chain(["evaluation"], (f"evaluation-{number}" for number in itertools.count(2)))
    folder = next(Path(name) for name in names if not Path(name).exists())
    folder.mkdir()
    return folder


def _show(report: "Report", as_json: bool) -> None:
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
