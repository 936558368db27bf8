"""`demiface evaluate`: a protocol, a split, a file of scores or one of the papers' experiments."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from demiface.cli.arguments import App
from demiface.cli.experiments import experiment

if TYPE_CHECKING:
    from demiface.evaluation import Evaluation, Setup

# The value of one of these options may name a folder, but is never the folder to evaluate.
_NOT_DATA = ("--out", "--root", "--models", "--method", "--recipe", "--finder")
_NO_RECIPE = ("recipes", "network", "scaling", "size")

Folder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="A folder for each person, with their photos.")
]
ArFolder = Annotated[Path, typer.Argument(metavar="FOLDER", help="AR's images, named like m-001-01.bmp.")]
Root = Annotated[
    Path | None,
    typer.Option(
        "--root", metavar="DIR", help="Where the paths start. Default: the CSV's folder, or the one above."
    ),
]
Repeats = Annotated[int, typer.Option("--repeats", min=1, max=1000, help="Pool this many random splits.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]


class _Experiments(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A folder alone means `split`, and a file or --scores alone means `protocol`."""
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            data = [word for before, word in itertools.pairwise(["", *args]) if before not in _NOT_DATA]
            if any(word and Path(word).is_dir() for word in data) and not Path(args[0]).is_file():
                args = ["split", *args]
            elif args[0].startswith("-") or Path(args[0]).suffix or Path(args[0]).exists():
                args = ["protocol", *args]
        return super().parse_args(ctx, args)


app = App(
    cls=_Experiments,
    help="Run a protocol or a paper's experiment. It prints a table, and writes raw scores and plots.",
    epilog="""\b
Examples:
  demiface evaluate protocol.csv --recipe deep --recipe classic
  demiface evaluate crops/ --aligned --size 80x60 --method dicw --method mine:Classifier
  demiface evaluate protocol.csv --network mine.onnx
  demiface evaluate --scores scores.csv
  demiface evaluate blocks crops/""",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
@experiment()
def protocol(
    setup: "Setup",
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.csv]", help="Columns: role, person, path; fold, group.")
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option("--scores", metavar="FILE", help="Columns: probe, person, candidate, score."),
    ] = None,
    root: Root = None,
) -> "Evaluation":
    """The searches that a CSV lists, or scores made elsewhere."""
    from demiface import evaluation

    return evaluation.protocol(file, setup, root, scores)


@app.command()
@experiment()
def split(
    setup: "Setup",
    folder: Folder,
    enrolled: Annotated[int, typer.Option("--enrol", min=1, help="Photos of each person to enrol.")] = 8,
    probes: Annotated[int, typer.Option("--probes", min=1, help="Photos of each person to search with.")] = 2,
    strangers: Annotated[
        float, typer.Option("--strangers", metavar="SHARE", help="Leave this share of the people unenrolled.")
    ] = 0.0,
    repeats: Repeats = 1,
    seed: Seed = 0,
) -> "Evaluation":
    """A seeded random split of a folder of people."""
    from demiface import evaluation

    return evaluation.split(folder, setup, evaluation.Split(enrolled, probes, strangers, repeats, seed))


@app.command()
@experiment(without=_NO_RECIPE)
def detection(
    setup: "Setup",
    file: Annotated[Path, typer.Argument(metavar="FILE.csv", help="Columns: person, path, truth; group.")],
    root: Root = None,
    seed: Seed = 0,
) -> "Evaluation":
    """A cover detector's block accuracy, against true masks."""
    from demiface import evaluation

    return evaluation.detection(file, setup, root, seed)


@app.command()
@experiment(without=_NO_RECIPE, aligned=True)
def blocks(setup: "Setup", folder: Folder, repeats: Repeats = 1, seed: Seed = 0) -> "Evaluation":
    """Preset: the DICW paper's figure 2, black squares."""
    from demiface import evaluation

    return evaluation.blocks(folder, setup, repeats, seed)


@app.command()
@experiment(without=["size"], aligned=True)
def realistic(setup: "Setup", folder: Folder, repeats: Repeats = 1, seed: Seed = 0) -> "Evaluation":
    """Preset: the DICW paper's table 3, eight photos enrolled."""
    from demiface import evaluation

    return evaluation.realistic(folder, setup, repeats, seed)


@app.command()
@experiment(without=["size"], aligned=True)
def ar_recognition(setup: "Setup", folder: ArFolder) -> "Evaluation":
    """Preset: the DICW paper's table 2, on AR."""
    from demiface import evaluation

    return evaluation.ar_recognition(folder, setup)


@app.command()
@experiment(without=_NO_RECIPE, face="largest")
def ar_detection(
    setup: "Setup",
    folder: ArFolder,
    masks: Annotated[
        Path | None, typer.Option("--masks", metavar="DIR", help="True covers, named as the photos are.")
    ] = None,
) -> "Evaluation":
    """Preset: the detection paper's figures, on AR."""
    from demiface import evaluation

    return evaluation.ar_detection(folder, setup, masks)
