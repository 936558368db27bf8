"""The steps from a photo to a template. Each takes a list of faces, and a caller may stop after any step.

recipe.detector → geometry.cut → analyse (align, map the occlusion, measure quality) → make_templates
"""

from demiface.detection import align
from demiface.occlusion import map_occlusion
from demiface.pipeline.recipes import NAMES, Recipe, RecipeSpec, choose, load
from demiface.pipeline.steps import analyse, make_templates
from demiface.quality import measure_quality

__all__ = [
    "NAMES",
    "Recipe",
    "RecipeSpec",
    "align",
    "analyse",
    "choose",
    "load",
    "make_templates",
    "map_occlusion",
    "measure_quality",
]
