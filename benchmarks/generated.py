"""Writes a real gallery file of generated people. Each has one template, mixed from those of real photos.

python -m benchmarks.generated GALLERY PEOPLE RECIPE PHOTOS
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import demiface
from demiface import pipeline
from demiface.executors import batch
from demiface.gallery.pooling import Pooling
from demiface.gallery.store import codecs, names, rows
from demiface.gallery.store.database import Database
from demiface.gallery.store.records import Store, touch
from demiface.gallery.store.rows import CropRow, PatchesRow, PersonRow, PhotoRow, TemplateRow
from demiface.io.sources import gather
from demiface.methods.vectors import unit
from demiface.pipeline.photo import Plan
from demiface.template import conditions
from demiface.types import Floats, Template

REAL_PEOPLE, AT_ONCE = 100, 10_000


def mixtures(real: list[Template], count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Embeddings (covers, length). Each position is copied, under all covers, from a random real template."""
    embeddings = np.array([template.embeddings for template in real])
    length = embeddings.shape[2]
    donors = rng.integers(len(real), size=(count, length))
    return iter(unit(embeddings[donors, :, np.arange(length)].transpose(0, 2, 1)))


def generate(path: Path, people: int, recipe: str, photos: Path) -> None:
    """Continues where an earlier run stopped. Rows are written directly, as enrolling would take days."""
    sources = list(gather(photos))[:REAL_PEOPLE]
    chosen = pipeline.load(recipe)
    if not path.exists():
        with demiface.Gallery(path, recipe=recipe) as gallery:
            gallery.enrol("1", sources[0], face="central")
    store = Store(Database.open(path))
    state = store.state()
    if state.version.fingerprint != chosen.template_fingerprint:
        sys.exit(f"{path} is from another release. Delete it.")
    if state.people >= people:
        return
    plan = Plan(chosen.spec, "central", purpose="enrol")
    found = [face.template for analysis in batch.analyse_all(sources, plan) for face in analysis.faces]
    real = [template for template in found if template.face.quality.usable]
    findings = [codecs.encode_findings(template.face) for template in real]
    crop = real[0].face.aligned.crop
    picture = codecs.encode_crop(replace(crop, pixels=np.zeros_like(crop.pixels)))
    pooling = Pooling(store, chosen)
    for held in range(state.people, people, AT_ONCE):
        count = min(AT_ONCE, people - held)
        with store.database.writing() as connection:
            first = max(rows.next_id(connection, kind) for kind in (PersonRow, PhotoRow, TemplateRow))
            photo = rows.select(connection, PhotoRow, "LIMIT 1")[0]
            for number, embeddings in enumerate(mixtures(real, count, np.random.default_rng(held)), first):
                donor = number % len(real)
                vector = conditions.packed(replace(real[donor], embeddings=embeddings)).astype(
                    codecs.VECTOR_TYPE
                )
                for row in (
                    PersonRow(number, names.bucket(str(number)), str(number)),
                    photo._replace(id=number, person=number, reviewed=1),
                    CropRow(number, *picture),
                    TemplateRow(number, state.version.id, number, number, vector.tobytes(), findings[donor]),
                    PatchesRow(number, real[donor].patches),
                ):
                    rows.insert(connection, row)
            touch(connection, people=count, photos=count)
        pooling.write_blocks()  # as an enrolment does, so that the blocks lie spread over the file


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
