"""The protocols: who is enrolled from which photos, and who searches. The same photos give the same folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from benchmarks.accuracy.drawing import ALL_FLAWS, Studio
from benchmarks.accuracy.photo_sets import People, PhotoSets, shuffled
from demiface.evaluation.protocols import Fold, Sample

Folds = list[Fold]
WEB_MATES, WEB_STRANGERS, BYSTANDERS = 300, 700, 100
HARD_STRANGERS = 300
HARD_CASES = (
    (("mask",), "sunglasses"),
    (("sunglasses",), "mask"),
    (("mask",), "bare"),
    (("sunglasses",), "bare"),
    (("mask", "sunglasses"), "bare"),
    (("bare",), "mask"),
    (("bare",), "sunglasses"),
)
GALLERY_SIZES, GROWTH_FOLDS = (10, 100, 400, 1000), 10
ODD_ENROLLED, ODD_STRANGERS = 4, 24


def everyone(people: People) -> list[Sample]:
    return [photo for photos in people.values() for photo in photos]


def firsts(people: People) -> People:
    return {person: photos[:1] for person, photos in people.items()}


def changed(people: People, change: Callable[..., Sample], *arguments: object) -> People:
    return {person: [change(photo, *arguments) for photo in photos] for person, photos in people.items()}


def fold(enrolled: Iterable[Sample], probes: Iterable[Sample]) -> Fold:
    """An enrolled photo never searches."""
    kept = dict.fromkeys(enrolled)
    return Fold("1", list(kept), [photo for photo in probes if photo not in kept])


def halves(enrolled: People, probes: People, others: Sequence[Sample] = ()) -> Folds:
    """Two folds, so that each person is a mate once and a stranger once. `others` only fill the gallery."""
    people = list(shuffled(enrolled).values())
    return [
        fold([*(photo for own in people[half::2] for photo in own), *others], everyone(probes))
        for half in (0, 1)
    ]


@dataclass(frozen=True)
class Splits:
    """`clear` replaces the seeded split of the web photos."""

    sets: PhotoSets
    studio: Studio
    clear: Fold | None = None

    def london(self, expression: str, cover: str = "bare") -> People:
        people = getattr(self.sets, expression)
        if cover == "kiosk":
            return changed(people, self.studio.at_a_kiosk)
        return (
            changed(people, self.studio.plain)
            if cover == "bare"
            else changed(people, self.studio.covered, cover)
        )

    def web(self) -> Fold:
        if self.clear:
            return self.clear
        people = list(shuffled(self.sets.web).values())
        mates = [own for own in people if len(own) > 1][: min(WEB_MATES, len(people) // 2)]
        known = {own[0].person for own in mates}
        strangers = [own for own in people if own[0].person not in known][:WEB_STRANGERS]
        return fold((own[0] for own in mates), (own[-1] for own in mates + strangers))

    def protocols(self) -> dict[str, Folds]:
        sets, london = self.sets, self.london
        others = [photo for photo in self.web().enrolled if photo.person not in sets.sunglasses][:BYSTANDERS]
        wearers = {person: sets.web[person][:1] for person in sets.sunglasses if person in sets.web}
        several = {
            person: [*london("neutral", "scarf")[person], *photos]
            for person, photos in london("neutral", "sunglasses").items()
        }
        shaded = everyone(london("neutral", "sunglasses"))
        return {
            "clear": [self.web()],
            "mask": halves(firsts(sets.unmasked), sets.masked, others),
            "mask-enrolled": halves(firsts(sets.masked), sets.unmasked, others),
            "mask-both": halves(firsts(sets.masked), sets.masked),
            "sunglasses": halves(wearers, sets.sunglasses, others),
            "sunglasses-both": halves(firsts(sets.sunglasses), sets.sunglasses),
            "studio": halves(london("neutral"), london("smiling")),
            "studio-hand": halves(london("neutral", "hand"), london("smiling", "hand")),
            "studio-scarf-both": halves(london("neutral", "scarf"), london("smiling", "scarf")),
            "studio-sunglasses-both": halves(
                london("neutral", "sunglasses"), london("smiling", "sunglasses")
            ),
            "studio-cross": halves(london("neutral", "scarf"), london("smiling", "sunglasses")),
            "studio-several-photos": halves(several, london("smiling", "hand")),
            "studio-few-people": [
                fold(shaded[start:end], everyone(london("smiling", "sunglasses")))
                for start, end in ((0, 1), (1, 3), (3, 6), (6, 11))
            ],
            "kiosk": halves(london("neutral"), london("smiling", "kiosk")),
            "grey-crops": halves(firsts(sets.grey), {who: own[1::3] for who, own in sets.grey.items()}),
        }

    def hard(self) -> dict[tuple[tuple[str, ...], str], Folds]:
        """The web photos of `clear`, with random covers drawn on."""
        web = self.web()
        known = set(web.people)
        probes = [photo for photo in web.probes if photo.person in known]
        probes += [photo for photo in web.probes if photo.person not in known][:HARD_STRANGERS]

        def dressed(photos: Sequence[Sample], kinds: Iterable[str]) -> list[Sample]:
            return [
                one if kind == "bare" else self.studio.covered(one, kind) for one in photos for kind in kinds
            ]

        return {
            case: [fold(dressed(web.enrolled, case[0]), dressed(probes, case[1:]))] for case in HARD_CASES
        }

    def growth(self) -> dict[int, Folds]:
        """At each size, every web photo is a stranger once."""
        people = list(shuffled(self.sets.web).values())
        step, sizes = len(people) // GROWTH_FOLDS, {}
        for size in sorted({min(size, len(people) - step) for size in GALLERY_SIZES}):
            sizes[size] = []
            for start in range(0, step * GROWTH_FOLDS, step):
                turned = people[start:] + people[:start]
                strangers, known = turned[:step], turned[step : step + size]
                probes = [photo for own in strangers + known[:step] for photo in own]
                sizes[size].append(fold((own[0] for own in known), probes))
        return sizes

    def odd_cameras(self) -> dict[str, Folds]:
        """Six enrolled photos at a time share the probes' camera, and the rest do not."""
        web, studio, grey = self.web().enrolled, self.london("neutral"), firsts(self.sets.grey)
        in_masks = self.london("smiling", "kiosk")
        cases = {
            "studio photos among web photos": (studio, self.london("smiling"), web),
            "the same, in sunglasses": (
                self.london("neutral", "sunglasses"),
                self.london("smiling", "sunglasses"),
                web,
            ),
            "grey crops among web photos": (
                grey,
                {who: own[1::3] for who, own in self.sets.grey.items()},
                web,
            ),
            "kiosk photos among web photos": (dict(list(in_masks.items())[:18]), in_masks, web),
        }
        return {
            name: [fold([*everyone(odd)[at : at + 6], *rest], everyone(probes)) for at in (0, 6, 12)]
            for name, (odd, probes, rest) in cases.items()
        }

    def odd_flaws(self) -> dict[str, tuple[Folds, Folds]]:
        """For two cameras with each flaw: a few enrolled photos share it, and none does."""
        people, clean = list(self.sets.neutral), self.london("neutral")
        cases: dict[str, tuple[Folds, Folds]] = {flaw: ([], []) for flaw in ALL_FLAWS}
        for flaw, (shared, unshared) in cases.items():
            for camera in (0, 1):
                own, rest = people[camera::2], people[1 - camera :: 2]
                odd, strangers = own[:ODD_ENROLLED], own[ODD_ENROLLED:][:ODD_STRANGERS]
                enrolled = [self.studio.flawed(self.sets.neutral[who][0], flaw, camera) for who in odd]
                probes = [self.studio.flawed(self.sets.smiling[who][0], flaw, camera) for who in strangers]
                shared.append(fold([*enrolled, *(clean[who][0] for who in rest)], probes))
                unshared.append(fold((clean[who][0] for who in own), probes))
        return cases

    def many(self) -> dict[str, tuple[Fold, set[str]]]:
        """A third of the people have one photo, a third (also given) have many, and a third are strangers."""
        kinds = ("bare", "hand", "scarf", "sunglasses")
        neutral, smiling = (
            [self.london(expression, kind) for kind in kinds] for expression in ("neutral", "smiling")
        )
        sets = {
            "studio": [
                {who: [each[who][0] for each in side] for who in side[0]} for side in (neutral, smiling)
            ],
            "grey crops": [self.sets.grey] * 2,
        }
        cases = {}
        for name, (enrolled, probes) in sets.items():
            one, several, strangers = (list(enrolled)[third::3] for third in range(3))
            photos = [enrolled[who][0] for who in one] + [photo for who in several for photo in enrolled[who]]
            cases[name] = fold(photos, (photo for who in strangers for photo in probes[who])), set(several)
        return cases
