"""Arguments and options that several commands share."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from demiface.cli import hints
from demiface.errors import UsageError
from demiface.types import FaceNetwork


def _noted(gallery: Path) -> Path:
    hints.about(gallery)
    return gallery


GalleryPath = Annotated[
    Path, typer.Argument(metavar="GALLERY", help="The gallery's file.", readable=False, callback=_noted)
]
PersonName = Annotated[str, typer.Argument(metavar="NAME", help="The person.")]
Photos = Annotated[list[str], typer.Argument(metavar="PHOTOS", help="Photos, or folders of them.")]
RecipeOption = Annotated[
    Literal["deep", "classic"] | None,
    typer.Option("--recipe", help="For a new gallery, or without one. Default: deep, if its models load."),
]
ModelsOption = Annotated[
    Path | None,
    typer.Option(
        "--models",
        metavar="DIR",
        help="A folder with the model files, in place of the hub. Or set DEMIFACE_MODELS.",
    ),
]
NetworkOption = Annotated[
    Path | None,
    typer.Option(
        "--network",
        metavar="FILE.onnx",
        help="A face network of your own, in place of SFace.",
        readable=False,
    ),
]
ScalingOption = Annotated[
    str | None,
    typer.Option(
        "--network-scaling", metavar="NAME", help="Its input, such as rgb-signed. Default: found by trial."
    ),
]
FaceOption = Annotated[
    Literal["central", "largest"] | None, typer.Option("--face", help="Use this one face of each photo.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines, in place of a table.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV, in place of a table.")]
FalseMatchOption = Annotated[
    float,
    typer.Option(
        "--false-match", metavar="RATE", help="The share of attempts in which a stranger may be named."
    ),
]
TogetherOption = Annotated[
    bool, typer.Option("--together", help="The photos are frames of one attempt: make one decision for all.")
]
PicturesOption = Annotated[
    Path | None, typer.Option("--pictures", metavar="DIR", help="Draw a picture that explains each photo.")
]
ReportOption = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", help="Write one page that explains every photo."),
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Send the photos to this Dask scheduler's workers."),
]


def network_of(file: Path | None, scaling: str | None) -> FaceNetwork | None:
    if scaling and not file:
        raise UsageError("bad_option", "--network-scaling needs --network.")
    return FaceNetwork(file, scaling) if file else None


@contextmanager
def executor_at(
    address: str | None,
    recipe: str | None,
    models: Path | None,
    network: FaceNetwork | None = None,
) -> Iterator[Executor | None]:
    """The cluster that --cluster names, or None for threads."""
    if address is None:
        yield None
        return
    from demiface.cluster import Cluster

    with Cluster(address, recipe=recipe, models=models, network=network) as cluster:
        yield cluster
