"""Every search of the trials, measured once by the product's own code, to be scored with any constants."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.constants.trials import Faces, Shot, Trial, trials
from demiface import pipeline
from demiface.evaluation.recipe_searches import is_enrolled, without_pixels
from demiface.executors import workers
from demiface.scoring import Searcher, policy
from demiface.scoring.comparison import SHORT_LIST, Measurements, Probe
from demiface.scoring.normalise import Cohort
from demiface.scoring.reference import Reference
from demiface.types import Template

Templates = Mapping[Shot, Template]


@dataclass(frozen=True)
class Searches:
    """Each array has a row for each search that passed the quality gate.

    `site` indexes `sites`, which are pairs of family and site. `people` is 1 for a claim.
    `is_mate` and `counts` say of each listed person whether they are the probe's, and no bystander.
    `totals` (sites, 2) counts the searches of mates and of strangers, with those that failed the gate.
    """

    sites: list[tuple[str, str]]
    totals: np.ndarray
    site: np.ndarray
    people: np.ndarray
    is_stranger: np.ndarray
    is_mate: np.ndarray
    counts: np.ndarray
    measurements: Measurements


def prepared(folder: Path, work: Path) -> tuple[list[Trial], dict[str, Templates]]:
    """The trials, and each recipe's templates for them. They are kept in `work`."""
    recipes = [pipeline.load(name) for name in pipeline.NAMES]
    file = work / f"constants-{'-'.join(recipe.template_fingerprint for recipe in recipes)}.pickle"
    if not file.exists():
        faces = Faces(folder)
        every = trials(faces)
        enrolled = {shot for trial in every for shot in (*trial.enrolled, *trial.bystanders)}
        shots = list(enrolled.union(*(trial.probes for trial in every)))

        def templates_of(shot: Shot) -> list[Template]:
            face = pipeline.analyse([faces.crop(shot)])
            made = (pipeline.make_templates(recipe.embedder, face, shot in enrolled) for recipe in recipes)
            return [without_pixels(template) for (template,) in made]

        columns = zip(*workers.each(templates_of, shots), strict=True)
        templates = [dict(zip(shots, column, strict=True)) for column in columns]
        file.write_bytes(pickle.dumps((every, dict(zip(pipeline.NAMES, templates, strict=True)))))
    return pickle.loads(file.read_bytes())


def measured(reference: Reference, every: Sequence[Trial], templates: Templates) -> Searches:
    sites = list(dict.fromkeys((trial.family, trial.site) for trial in every))
    totals, rows = np.zeros((len(sites), 2)), []
    for trial in every:
        site, known = sites.index((trial.family, trial.site)), {shot.person for shot in trial.enrolled}
        totals[site] += np.bincount([shot.person not in known for shot in trial.probes], minlength=2)
        people: dict[str, list[Template]] = {}
        for shot in filter(lambda shot: is_enrolled(templates[shot]), (*trial.enrolled, *trial.bystanders)):
            people.setdefault(shot.person, []).append(templates[shot])
        if not people:
            continue
        searcher, names = Searcher.of(reference, list(people.values())), np.array(list(people))
        is_known = np.isin(names, list(known))
        size = 1 if trial.is_claim else max(len(people), policy.FEWEST_PEOPLE)
        for shot in filter(lambda shot: templates[shot].face.quality.usable, trial.probes):
            compared = searcher.compared(Probe.of([templates[shot]], searcher.space))
            similarity, *listed, cohort_likeness, cohort = compared.measurements
            is_mate = _padded(names[compared.listed] == shot.person, 0)
            counts = _padded(is_known[compared.listed], 0)
            padded = (_padded(similarity, -99), *(_padded(each, 0) for each in listed))
            rows.append(
                (site, size, shot.person not in known, is_mate, counts, *padded, cohort_likeness, *cohort)
            )
    site, people, is_stranger, is_mate, counts, *columns = map(np.array, zip(*rows, strict=True))
    measurements = Measurements(*columns[:-3], Cohort(*columns[-3:]))
    return Searches(sites, totals, site, people, is_stranger, is_mate > 0, counts > 0, measurements)


def _padded(values: np.ndarray, filler: float) -> np.ndarray:
    """A small gallery's short list is filled up, so that all searches stack into one array."""
    row = np.full(SHORT_LIST, filler, np.float32)
    row[: len(values)] = values
    return row
