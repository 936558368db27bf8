"""Chooses and loads recipes. A recipe is a face detector together with an embedder."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from demiface import detection, occlusion
from demiface.embedding import Embedder, capture
from demiface.errors import ModelError, UsageError
from demiface.models import assets, weights
from demiface.models import cache as disk
from demiface.models.fingerprints import constants_of, fingerprint
from demiface.pipeline import reference_faces
from demiface.scoring import constants
from demiface.scoring.reference import Reference
from demiface.types import FaceNetwork, NetworkChoice

NAMES = ("deep", "classic")
CLASSIC_NOTICE = (
    "Using the classic recipe, which needs one fixed camera: it names hardly anyone across different "
    "cameras. The deep recipe lacks a model: %s"
)
_loading = threading.RLock()


@dataclass(frozen=True)
class RecipeSpec:
    """Says which recipe to load. It is small and picklable, so it can be sent to a worker."""

    name: str
    models: Path | None = None
    network: FaceNetwork | None = None

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise UsageError(
                "unknown_recipe", f"There is no recipe named {self.name!r}. Use deep or classic."
            )
        if self.network and self.name != "deep":
            raise UsageError("bad_option", "A face network belongs to the deep recipe, not to classic.")


@dataclass(frozen=True, eq=False)
class Recipe:
    """A loaded recipe, which threads may share. A network in `spec` has its hash and scaling filled in."""

    spec: RecipeSpec
    detector: detection.Finder
    embedder: Embedder

    @property
    def name(self) -> str:
        return self.spec.name

    @cached_property
    def template_fingerprint(self) -> str:
        """A hash of everything that a crop's template depends on. A gallery rebuilds when it changes."""
        files = (*detection.ASSETS, *occlusion.ASSETS, *capture.ASSETS)
        shipped = (assets.SHIPPED / name for name in files)
        shaping = constants_of("demiface.pipeline.steps", "demiface.template", "demiface.quality.limits")
        return fingerprint(shaping, self.embedder.fingerprint, *shipped)

    @cached_property
    def scoring_fingerprint(self) -> str:
        """A hash of everything that scores depend on. A gallery's calibration ends when it changes."""
        return fingerprint(self._reference_fingerprint, self._constants, constants_of("demiface.scoring"))

    @property
    def reference(self) -> Reference:
        """The embedder's statistics on the reference faces. They are computed once, and cached on disk."""
        with _loading:
            return self._reference

    @property
    def _constants(self) -> constants.Constants:
        return constants.LOCAL_TEXTURE if self.embedder.is_local else constants.NETWORK

    @property
    def _reference_fingerprint(self) -> str:
        return fingerprint(
            self.template_fingerprint,
            reference_faces.VERSION,
            reference_faces.FILE,
            constants_of("demiface.scoring.reference", "demiface.scoring.rerank"),
            self._constants.reference_centring,
        )

    @cached_property
    def _reference(self) -> Reference:
        return disk.cached(
            f"reference-{self._reference_fingerprint}",
            lambda: reference_faces.build_reference(self.embedder, self._constants).to_bytes(),
            partial(Reference.from_bytes, self._constants),
        )


def choose(
    name: str | None = None,
    models: str | os.PathLike[str] | None = None,
    network: NetworkChoice = None,
    fall_back: bool = True,
) -> Recipe:
    """Load the recipe that these options ask for. The default is `deep`, or `classic` if that cannot load."""
    spec = RecipeSpec(name or "deep", Path(models) if models else None, weights.identified(network))
    try:
        return load(spec)
    except ModelError as error:
        if network or name == "classic":
            raise
        if name or not fall_back:
            raise ModelError(error.code, error.message, recipe="deep") from error
        logging.getLogger("demiface").warning(CLASSIC_NOTICE, error)
        return load(replace(spec, name="classic"))


def load(spec: RecipeSpec | str) -> Recipe:
    """Load a recipe, once for each process. Raises ModelError if a model file is missing or unusable."""
    spec = RecipeSpec(spec) if isinstance(spec, str) else spec
    if spec in _loaded:
        return _loaded[spec]
    with _loading:
        if spec not in _loaded:
            recipe = _made(spec)
            _loaded[spec] = _loaded.setdefault(recipe.spec, recipe)
        return _loaded[spec]


_loaded: dict[RecipeSpec, Recipe] = {}


def _made(spec: RecipeSpec) -> Recipe:
    if spec.name == "classic":
        from demiface.embedding.lbp import LbpEmbedder

        return Recipe(spec, detection.hog_detector(), LbpEmbedder())
    detector = detection.yunet_detector(weights.find(weights.YUNET, spec.models))
    if spec.network is None:
        from demiface.embedding.sface import SFace

        return Recipe(spec, detector, SFace(weights.find(weights.SFACE, spec.models)))
    from demiface.embedding.network import NetworkEmbedder, NetworkFile
    from demiface.embedding.scaling import require_known

    stated, sha256 = spec.network.scaling, spec.network.sha256
    if stated:
        require_known(stated)
    file = NetworkFile(weights.network_file(spec.network))

    def cached_scaling(given: str | None, settle: Callable[[], str]) -> str:
        name = f"scaling-{fingerprint(sha256, given, reference_faces.VERSION)}"
        return disk.cached(name, lambda: settle().encode(), bytes.decode)

    scaling = cached_scaling(stated, lambda: reference_faces.settle_scaling(file, stated))
    # A gallery stores this scaling and states it from now on. Record that it needs no second check.
    cached_scaling(scaling, lambda: scaling)
    settled = replace(spec, network=replace(spec.network, scaling=scaling))
    return Recipe(settled, detector, NetworkEmbedder(file, scaling, fingerprint(sha256, scaling)))
