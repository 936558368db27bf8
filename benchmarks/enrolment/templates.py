"""Templates as an enrolment makes them, kept on disk so that a second run only scores."""

import pickle
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from demiface.evaluation.recipe_searches import is_enrolled, without_pixels
from demiface.executors import workers
from demiface.io.sources import source_of
from demiface.pipeline import Recipe, steps
from demiface.pipeline.photo import Plan, analyse_photo
from demiface.types import Template

SAVED_EVERY = 100


def templates_of(
    recipe: Recipe, work: Path, stored: Iterable[Path], offered: Iterable[Path] = ()
) -> dict[Path, Template]:
    """Without the photos that are refused for another cause. One that is only `offered` needs no covers."""
    file = work / f"templates-{recipe.name}-{recipe.template_fingerprint[:12]}.pickle"
    kept = pickle.loads(file.read_bytes()) if file.exists() else {}
    wanted = {(path, True) for path in stored}
    wanted |= {(path, False) for path in offered if (path, True) not in wanted}
    missing = sorted(wanted - kept.keys())
    for start in range(0, len(missing), SAVED_EVERY):
        some = missing[start : start + SAVED_EVERY]
        kept.update(zip(some, workers.each(partial(_template, recipe), some), strict=True))
        file.with_suffix(".draft").write_bytes(pickle.dumps(kept))
        file.with_suffix(".draft").replace(file)
    return {key[0]: kept[key] for key in wanted if isinstance(kept[key], Template)}


def _template(recipe: Recipe, wanted: tuple[Path, bool]) -> Template | None:
    path, with_covers = wanted
    photo = analyse_photo(Plan(recipe.spec, "central", purpose="check"), None, source_of(path))
    if photo.error:
        return None
    face = photo.faces[0].analysis
    if with_covers:
        (template,) = steps.make_templates(recipe.embedder, [face], matched_covers=True)
    else:
        template = steps.template_for(recipe.embedder, face, [])
    return without_pixels(template) if is_enrolled(template) else None
