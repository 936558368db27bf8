import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance
from samples import PEOPLE, STRANGERS, blank, covered, encoded, face, people_folder, scene

import demiface


def smiley():
    picture = Image.new("RGB", (300, 300), "white")
    pen = ImageDraw.Draw(picture)
    pen.ellipse((60, 40, 240, 260), "#e0b090", "black", 3)
    pen.ellipse((100, 115, 130, 135), "black")
    pen.ellipse((170, 115, 200, 135), "black")
    pen.line((150, 140, 150, 180), "black", 3)
    pen.arc((110, 170, 190, 220), 20, 160, "black", 5)
    return picture


def socket():
    picture = Image.new("RGB", (300, 300), "#888")
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((70, 60, 230, 240), 40, "#eee")
    pen.rectangle((110, 110, 124, 140), "#111")
    pen.rectangle((176, 110, 190, 140), "#111")
    pen.ellipse((135, 180, 165, 205), "#111")
    return picture


def non_faces():
    from skimage import data

    noise = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    drawn = {
        "blank": blank(),
        "noise": Image.fromarray(noise).resize((300, 300)),
        "smiley": smiley(),
        "socket": socket(),
    }
    return drawn | {
        name: getattr(data, name)() for name in ("chelsea", "coffee", "coins", "clock", "moon", "rocket")
    }


@pytest.mark.slow
def test_a_thing_that_is_no_face_never_matches_even_itself(run, recipe_name, tmp_path):
    matched = []
    for name, picture in non_faces().items():
        path = tmp_path / f"{name}.png"
        path.write_bytes(encoded(picture))
        if run("verify", path, path, "--recipe", recipe_name, "--face", "largest").status != 3:
            matched.append(name)
        with demiface.Gallery(None, recipe=recipe_name) as gallery:
            list(gallery.enrol_all([(name, path)], face="largest"))
            matched += [name for result in gallery.identify(path) if result.outcome == "match"]
    assert matched == []


def test_a_bystander_of_similar_size_is_doubt_and_has_a_way_out(run, recipe_name, tmp_path):
    pair, gallery = tmp_path / "pair.png", tmp_path / "a.db"
    scene((760, 360), (face("s22", 2), 300, 70, 2), (face("s11", 2), 10, 10, 3)).save(pair)
    done = run("enrol", gallery, pair, "--name", "Ada", "--json", "--recipe", recipe_name)
    assert (done.status, done.lines[0]["error"]["code"], done.lines[0]["id"]) == (1, "several_faces", None)
    assert "--face central" in done.lines[0]["error"]["message"]
    assert run("verify", face("s22", 1), pair, "--recipe", recipe_name).status == 3
    assert run("verify", pair, face("s22", 1), "--recipe", recipe_name).status == 3
    with pytest.raises(demiface.PhotoError, match="Crop the photo"):
        demiface.verify(face("s22", 1), pair, recipe=recipe_name)

    assert run("enrol", gallery, pair, "--name", "Central", "--face", "central").status == 0
    with demiface.Gallery(gallery) as opened:
        opened.enrol("Largest", pair, face="largest")
        assert [opened.identify(face(who, 2))[0].candidates[0].person for who in ("s22", "s11")] == [
            "Central",
            "Largest",
        ]


@pytest.mark.slow
def test_a_small_face_far_behind_is_no_doubt(run, recipe_name, tmp_path):
    photo = tmp_path / "a.png"
    scene((560, 480), (face("s22", 2), 10, 10, 4), (face("s11", 2), 420, 30, 1.3)).save(photo)
    assert len(demiface.check(photo, recipe=recipe_name)) == 2
    assert run("enrol", tmp_path / "a.db", photo, "--name", "Ada", "--recipe", recipe_name).status == 0
    assert demiface.verify(photo, face("s22", 2), recipe=recipe_name).outcome == "match"


def warned(lines):
    return {(line["person"], line["path"][-5:]): line["warnings"][0] for line in lines if line["warnings"]}


@pytest.mark.slow
def test_a_clean_folder_raises_no_warning(run, recipe_name, tmp_path):
    done = run(
        "enrol", tmp_path / "a.db", people_folder(tmp_path / "people"), "--json", "--recipe", recipe_name
    )
    assert (done.status, warned(done.lines)) == (0, {})


@pytest.mark.slow
def test_a_photo_in_the_wrong_folder_is_refused_or_if_forced_reported(run, recipe_name, tmp_path):
    people = people_folder(tmp_path / "people")
    shutil.copy(face("s22", 2), people / "s10" / "0.png")
    for _ in range(2):  # though it comes first, and also once the others are stored
        done = run("enrol", tmp_path / "a.db", people, "--json", "--recipe", recipe_name)
        refused = [(line["path"][-9:], line["error"]["code"]) for line in done.lines if line["error"]]
        assert (done.status, refused) == (1, [("s10/0.png", "different_faces")])
    for force in (["--force"], []):  # and again, until it is mended
        done = run("enrol", tmp_path / "a.db", people, "--json", *force)
        warnings = warned(done.lines)
        assert list(warnings) == [("s10", "0.png")]
        assert warnings["s10", "0.png"]["code"] == "wrong_person"
        assert "looks like s22" in done.err


def test_a_photo_of_someone_not_enrolled_is_reported(staff, tmp_path):
    with demiface.Gallery(shutil.copy(staff, tmp_path)) as gallery:
        assert [warning.code for warning in gallery.enrol("s22", face("s35", 2), force=True).warnings] == [
            "unlike_others"
        ]


@pytest.mark.slow
def test_nobody_is_called_a_stray_when_most_photos_would_be(models):
    def warnings(*couples):
        pairs = [(" and ".join(couple), face(who, 1)) for couple in couples for who in couple]
        return [
            warning.code
            for line in demiface.Gallery(None).enrol_all(pairs, force=True)
            for warning in line.warnings
        ]

    couples = [("s5", "s22"), ("s6", "s10"), ("s11", "s35")]
    assert [warnings(couple) for couple in couples] == [["unlike_others"] * 2] * 3
    assert warnings(*couples) == []


@pytest.mark.slow
def test_one_person_under_two_names_is_reported_and_never_guessed(run, both, staff, tmp_path):
    path = shutil.copy(staff, tmp_path)
    done = run("enrol", path, face("s22", 1), face("s22", 3), face("s22", 5), "--name", "Twice")
    assert "looks like s22" in done.out
    assert "Twice s22 --merge" in done.out
    (found,) = both(path, Image.open(face("s22", 2)))
    assert (found["outcome"], found["person"]) == ("inconclusive", None)
    with demiface.Gallery(path) as gallery:
        (warning,) = gallery.enrol("Thrice", face("s22", 3)).warnings
        assert (warning.code, warning.other in ("s22", "Twice")) == ("same_person", True)
        gallery.remove("Thrice")
        gallery.rename("Twice", "s22", merge=True)
        assert gallery.identify(face("s22", 2))[0].person == "s22"


@pytest.mark.slow
def test_one_person_is_named_once_in_one_photo(both, staff):
    picture = scene(
        (700, 280),
        *(
            (face(who, n), 20 + 230 * at, 20, 2)
            for at, (who, n) in enumerate([("s22", 2), ("s11", 2), ("s22", 3)])
        ),
    )
    first, other, second = sorted(both(staff, picture), key=lambda found: found["box"])
    assert (other["person"], second["person"]) == ("s11", "s22"), "the enrolled photo itself fits best"
    assert (first["outcome"], first["person"], first["reason"]["code"]) == (
        "inconclusive",
        None,
        "named_twice",
    )


def test_a_gallery_of_one_does_not_name_everyone(run, recipe_name, tmp_path):
    run("enrol", tmp_path / "a.db", face("s22", 1), "--name", "Ada", "--recipe", recipe_name)
    others = [face(who, 2) for who in PEOPLE + STRANGERS if who != "s22"]
    names = [
        line["faces"][0]["person"]
        for line in run("identify", tmp_path / "a.db", face("s22", 3), *others, "--json").lines
    ]
    assert names == ["Ada"] + [None] * len(others)


@pytest.mark.slow
def test_an_empty_gallery_says_so(run, both, recipe_name, tmp_path):
    with demiface.Gallery(tmp_path / "a.db", recipe=recipe_name) as gallery:
        gallery.enrol("Ada", face("s22", 1))
        gallery.remove("Ada")
    (found,) = both(tmp_path / "a.db", Image.open(face("s22", 1)))
    assert (found["outcome"], found["reason"]["code"], found["candidates"]) == (
        "no_match",
        "empty_gallery",
        [],
    )
    assert "is empty" in run("identify", tmp_path / "a.db", face("s22", 1)).err
    assert "is empty" in run("list", tmp_path / "a.db").err


@pytest.mark.slow
def test_only_eyes_against_only_a_mouth_never_gives_a_wrong_name(both, recipe_name, tmp_path):
    with demiface.Gallery(tmp_path / "a.db", recipe=recipe_name) as gallery:
        list(gallery.enrol_all((who, covered(face(who, 1), "scarf")) for who in PEOPLE))
        assert len(gallery) >= 4
        assert all("mouth" in person.never_seen for person in gallery.people())
        enrolled = {person.name for person in gallery.people()}
    answers = []
    for who in PEOPLE + STRANGERS:
        for found in both(tmp_path / "a.db", covered(covered(face(who, 3), "cap"), "sunglasses")):
            assert found["person"] in (who, None)
            answers += [found["outcome"]] * (who in enrolled)
    assert answers
    assert "no_match" not in answers, "so little evidence cannot rule an enrolled person out"


@pytest.mark.slow
def test_a_person_with_50_photos_draws_no_more_strangers(recipe_name):
    def retaken(number):
        image = Image.open(face("s22", 1 + number % 6)).rotate(number % 7 - 3, Image.BICUBIC)
        return ImageEnhance.Brightness(image).enhance(0.8 + number / 100)

    strangers = [face(who, number) for who in ("s10", "s11", "s12", *STRANGERS) for number in (2, 4, 6)]
    with demiface.Gallery(None, recipe=recipe_name) as gallery:
        list(gallery.enrol_all((who, face(who, 1)) for who in ("s5", "s6", "s22")))

        def scores():
            results = [line.faces[0] for line in gallery.identify_all(strangers)]
            assert not any(result.person for result in results)
            return np.array(
                [next(c.score for c in result.candidates if c.person == "s22") for result in results]
            )

        before = scores()
        list(gallery.enrol_all(("s22", retaken(number)) for number in range(49)))
        assert len(gallery.people()[0].photos) >= 45
        assert scores().mean() < before.mean() + 0.5
