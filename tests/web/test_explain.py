import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from samples import PEOPLE, STRANGERS, blank, covered, encoded, face, portrait, scene

import demiface
from demiface import explain, geometry
from demiface.explain import lettering, panels
from demiface.explain.cards import Scale, sheet_of
from web import made_up

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


@pytest.mark.slow
def test_the_regions_add_up_to_the_score(staff, recipe_name):
    with demiface.Gallery(staff) as gallery:
        results = []
        for person in ADA, STRANGER:
            photos = [
                face(person, 2),
                covered(face(person, 4), "sunglasses"),
                covered(face(person, 6), "mask"),
            ]
            results += [result for photo in photos for result in gallery.identify(photo)]
            results += [
                gallery.verify(GRACE, photos[1]),
                gallery.identify_together(photos, explain=True).result,
                gallery.verify_together(ADA, photos, explain=True).result,
                demiface.verify(face(ADA, 1), photos[1], recipe=recipe_name),
            ]
    assert len(results) == 14
    for result in results:
        evidence, best = result.support.evidence, result.candidates[0]
        assert result.support.person == best.person
        assert evidence.regions.sum() + evidence.baseline == pytest.approx(best.score, abs=1e-3)
        # The sum is not met by putting the score in the baseline, or by sharing it out evenly.
        assert len(np.unique(evidence.regions)) > 10
        figures = re.findall(r"[+−]?[\d.]+", " ".join(sheet_of(result).cards[0].sums))
        assert sum(float(figure.replace("−", "-")) for figure in figures) == pytest.approx(
            best.score, abs=0.151
        )


@pytest.mark.slow
def test_a_strangers_low_score_shows_in_the_regions(staff):
    with demiface.Gallery(staff) as gallery:
        mate, stranger = (gallery.verify(ADA, face(person, 2)).support for person in (ADA, STRANGER))
    gap = mate.evidence.regions.sum() - stranger.evidence.regions.sum()
    assert gap > (mate.score - stranger.score) / 2 > 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sunglasses", "mask"])
def test_a_match_rests_on_what_is_in_view(staff, kind):
    with demiface.Gallery(staff) as gallery:
        result = gallery.verify(ADA, covered(face(ADA, 2), kind))
    evidence = result.support.evidence
    rows, columns = np.indices(evidence.regions.shape) + 0.5
    x, y = (
        geometry.transform_points(np.c_[columns.ravel(), rows.ravel()], evidence.grid_to_crop)
        .round()
        .astype(int)
        .T
    )
    hidden = result.occlusion.outline[y, x].reshape(evidence.regions.shape)
    assert hidden.any()
    assert evidence.regions[~hidden].sum() > evidence.regions[hidden].sum()


def near(image, colour):
    return np.abs(np.asarray(image, int) - colour).max(2) < 45


def middle_in_crop(marked):
    rows, columns = np.nonzero(marked)
    return geometry.transform_points(
        np.array([columns.mean(), rows.mean()]), geometry.inverse(panels.from_crop())
    )


@pytest.mark.parametrize("side", [4, 7, 8])
def test_a_term_is_drawn_on_its_cell_with_its_size(side):
    def drawn(terms):
        return panels.regions(made_up.CROP, made_up.evidence(terms, side=side), threshold=20)

    image = drawn({(1, 3): 2.0, (3, 2): -2.0})
    for colour, (row, column) in (panels.FOR, (1, 3)), (panels.AGAINST, (3, 2)):
        expected = geometry.transform_points(
            np.array([column + 0.5, row + 0.5]), made_up.evidence({}, side=side).grid_to_crop
        )
        assert middle_in_crop(near(image, colour)) == pytest.approx(expected, abs=1)
    whole, half = (near(drawn({(3, 3): term}), panels.FOR).sum() for term in (1.5, 0.75))
    assert half / whole == pytest.approx(0.5, abs=0.08)


def test_for_and_against_differ_without_colour():
    greys = [np.dot(colour, [0.299, 0.587, 0.114]) for colour in (panels.FOR, panels.AGAINST)]
    assert greys[1] - greys[0] > 60


def test_the_outline_lies_on_the_cover():
    outline = np.zeros((224, 224), bool)
    assert not near(panels.cover(made_up.CROP, outline), panels.COVER).any()
    outline[130:190, 60:140] = True
    marked = near(panels.cover(made_up.CROP, outline), panels.COVER)
    assert middle_in_crop(marked) == pytest.approx([99.5, 159.5], abs=1.5)


@pytest.mark.parametrize("threshold", [-1.0, 0.0, 3.9])
def test_the_scale_holds_any_score_on_the_right_side(threshold):
    for score in -40, threshold - 0.02, threshold + 0.02, 300:
        scale = Scale(score, threshold)
        assert 0 <= scale.place(score) <= 1 and 0 <= scale.place(threshold) <= 1
        assert (scale.place(score) > scale.place(threshold)) == (score > threshold)
        assert len({label.split()[1] for label in scale.labels}) == 2


@pytest.mark.parametrize("outcome", ["no_match", "inconclusive"])
def test_the_closest_person_is_not_given_as_the_answer(outcome):
    (card,) = sheet_of(made_up.line("a.jpg", outcome, 3.5)).cards
    assert "Ada" not in card.title + card.tag
    assert card.panels[2].caption == "Closest, not named: Ada"


def test_a_card_gives_the_label_with_the_staff_number():
    (card,) = sheet_of(made_up.line("a.jpg", "match", 9, "004205", "Ada")).cards
    assert (card.title, card.subtitle, card.panels[2].caption) == ("Ada", "004205", "Enrolled: Ada")


def test_a_poor_photo_is_not_called_clear(models):
    blurred = portrait(ADA, scale=3).filter(ImageFilter.GaussianBlur(9))
    (card,) = sheet_of(demiface.check(blurred)).cards
    assert card.verdict != "Clear"
    assert card.flags and card.notes


def test_the_box_is_drawn_on_the_face_of_a_turned_photo(staff_of):
    upright, exif = portrait(ADA, scale=6), Image.Exif()
    exif[0x0112] = 6
    turned = encoded(upright.rotate(90, expand=True), "JPEG", exif=exif)
    with demiface.Gallery(staff_of("deep")) as gallery:
        (line,) = gallery.identify_all(turned, explain=True)
    sheet = sheet_of(line)
    assert sheet.photo.width < sheet.photo.height
    left, top, right, bottom = sheet.cards[0].box
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((54 / 130, 74 / 160), abs=0.06)


@pytest.mark.slow
def test_results_draw_themselves_after_the_gallery_is_closed(staff_of):
    pair = scene((420, 260), (face(ADA, 2), 10, 15, 2), (face(GRACE, 2), 220, 15, 2))
    with demiface.Gallery(staff_of("deep")) as gallery:
        both, nobody = gallery.identify(pair), gallery.identify(blank())
        (bare,) = gallery.identify_all(face(ADA, 2))
    assert both._repr_html_().count("<img") == 6
    assert f">{both[0].person}</h3>" in both[0]._repr_html_()
    assert "No face" in nobody._repr_html_()
    assert "threshold" in bare._repr_html_() and "<img" not in bare._repr_html_()
    assert "Eyes" in demiface.check(covered(face(ADA, 2), "sunglasses"))._repr_html_().title()
    assert explain.picture(both).height > 1.6 * explain.picture(both[0]).height


@pytest.mark.slow
@pytest.mark.parametrize("command", ["identify", "verify", "check"])
def test_each_command_writes_pictures_and_a_report(command, staff, run, tmp_path):
    door = tmp_path / "door"
    (door / "late").mkdir(parents=True)
    (door / "late" / "é.png").write_bytes(encoded(covered(face(ADA, 2), "sunglasses")))
    (door / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    arguments = {
        "identify": [staff, door],
        "verify": [face(ADA, 1), door / "late", "--recipe", staff.stem],
        "check": [door, "--require-clear", "--recipe", staff.stem],
    }[command]
    plain = run(command, *arguments, "--json")
    drawn = run(
        command, *arguments, "--json", "--pictures", tmp_path / "why", "--report", tmp_path / "why.html"
    )
    assert drawn == plain
    pictures = sorted(
        path.relative_to(tmp_path / "why").as_posix() for path in (tmp_path / "why").rglob("*.png")
    )
    assert pictures == (["é.png.png"] if command == "verify" else ["late/é.png.png", "torn.jpg.png"])
    assert near(Image.open(tmp_path / "why" / pictures[0]), panels.COVER).any()
    assert (tmp_path / "why.html").read_text(encoding="utf-8").count("<article") == len(pictures)


@pytest.mark.slow
def test_any_name_and_any_shape_of_photo_can_be_drawn():
    for name, size in ("W" * 200, (1, 640)), ("ليلى 李 \U0001f600", (640, 2)), ("two\nlines \udcff", (3, 3)):
        line = replace(made_up.line(name, "match", 9, name), preview=np.zeros((*size, 3), np.uint8))
        assert explain.picture(line).height < 700
        assert explain.html(line).encode()


def test_a_script_that_the_usual_font_lacks_is_drawn_in_another():
    def shape(sign):
        return bytes(lettering.font_for(sign, 20).getmask(sign))

    # Matplotlib's STIX fonts have these two; a font that lacks them draws one box for both.
    assert shape("\U0001d400") != shape("\U0001d401")


def test_wrapped_text_fits_and_loses_nothing_unmarked():
    font = lettering.font_for("", 15)
    for text in "Eyes and nose covered; forehead outside the photo", "W" * 40, "i" * 100:
        lines = lettering.wrapped(text, font, 200, 9)
        assert max(map(font.getlength, lines)) <= 200
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert lettering.wrapped(text, font, 200, 1)[0].endswith("…")
