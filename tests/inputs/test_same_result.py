"""Photos that must give the same result as the clean JPEG, through the command and the library."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from photo_files import EVERY_KIND, jpeg, turned
from PIL import Image
from samples import PEOPLE, covered, face, portrait, scene

import demiface
from demiface.geometry import overlap


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("every kind é")
    for name, save in EVERY_KIND.items():
        (folder / name).write_bytes(save(portrait("s22")))
    return folder


def holds(box, x, y):
    return box[0] < x < box[2] and box[1] < y < box[3]


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.slow
def test_every_kind_of_file(run, staff, every_kind):
    done = run("identify", staff, every_kind, "--json")
    lines = {Path(line["path"]).name: line for line in done.lines}
    assert (done.status, done.err, sorted(lines)) == (0, "", sorted(EVERY_KIND))
    (clean,) = lines["clean.jpg"]["faces"]
    assert holds(clean["box"], 108, 150)
    with demiface.Gallery(staff) as gallery:
        for name, line in lines.items():
            (found,) = line["faces"]
            assert (found["person"], found["occlusion"]["covered"]) == ("s22", False), name
            assert overlap(found["box"], clean["box"]) > 0.75, name
            (result,) = gallery.identify(every_kind / name, explain=False)
            assert (result.person, list(result.box)) == ("s22", found["box"]), name


@pytest.mark.slow
def test_masks_refer_to_the_upright_photo(run, recipe_name, tmp_path):
    upright = scene((260, 320), (covered(face("s22", 2), "scarf"), 16, 24, 2))
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for orientation in range(1, 9):
        (tmp_path / "in" / "sub" / f"{orientation}.png").write_bytes(turned(upright, orientation, "PNG"))
    assert run("check", tmp_path / "in", "--masks", tmp_path / "out", "--recipe", recipe_name).status == 0
    expected = demiface.cover_mask(demiface.check(upright, recipe=recipe_name))
    assert expected.shape == (320, 260)
    assert (expected[200, 108], expected[125, 108], expected[300, 250]) == (255, 0, 0)
    for orientation in range(1, 9):
        assert np.array_equal(Image.open(tmp_path / "out" / "sub" / f"{orientation}.png.png"), expected)


@pytest.fixture(scope="module")
def huge(tmp_path_factory, models):
    """50 MP, stored on its side as a phone does: a large face in a scarf, and a small one."""
    path = tmp_path_factory.mktemp("huge") / "portrait.jpg"
    picture = scene(
        (6144, 8160), (covered(face("s22", 2), "scarf"), 400, 800, 30), (face("s11", 2), 5000, 7000, 1.6)
    )
    path.write_bytes(turned(picture, 6, quality=90))
    return path


@pytest.mark.slow
def test_a_50_megapixel_portrait(run, staff, huge):
    (line,) = run("identify", staff, huge, "--json", "--face", "largest").lines
    assert line["faces"][0]["candidates"][0]["person"] == "s22"
    # Under a scarf, classic's score lies at its threshold.
    assert line["faces"][0]["person"] in (("s22",) if line["recipe"] == "deep" else ("s22", None))
    assert holds(line["faces"][0]["box"], 400 + 46 * 30, 800 + 64 * 30)
    with demiface.Gallery(staff) as gallery:
        results = gallery.identify(huge, face="largest")
    mask = demiface.cover_mask(results)
    assert mask.shape == (8160, 6144)
    assert (mask[800 + 88 * 30, 400 + 46 * 30], mask[800 + 50 * 30, 400 + 46 * 30]) == (255, 0)


@pytest.mark.slow
def test_a_small_face_in_a_huge_photo_is_cut_from_its_full_pixels(staff_of, huge):
    with demiface.Gallery(staff_of("deep")) as gallery:
        small = gallery.identify(huge)[1]
    assert small.person == "s11"
    assert holds(small.box, 5074, 7100)


@pytest.mark.slow
def test_a_panorama_wider_than_sixteen_bits(models):
    panorama = scene((33_500, 600), (face("s22", 2), 32_900, 10, 5))
    results = demiface.check(panorama)
    assert holds(results[0].box, 33_130, 330)
    assert demiface.cover_mask(results).shape == (600, 33_500)


def test_a_face_that_fills_the_frame(both, staff):
    close = Image.open(face("s22", 2)).crop((4, 20, 88, 108)).resize((672, 704), Image.LANCZOS)
    assert [found["person"] for found in both(staff, close)] == ["s22"]


@pytest.mark.parametrize("degrees", [30, -30])
@pytest.mark.slow
def test_a_tilted_head(both, staff, degrees):
    level = scene((360, 360), (face("s22", 2), 88, 68, 2))
    tilted = level.rotate(degrees, Image.BICUBIC, fillcolor=(90, 90, 90))
    assert [found["person"] for found in both(staff, tilted)] == ["s22"]


@pytest.mark.slow
def test_40_pixel_faces_in_a_12_megapixel_group(both, staff_of):
    # A face is about 76 of the 92 pixels of an ORL photo. classic's detector cannot see one so small.
    places = [(200 + 640 * number, 300 + 450 * number) for number in range(len(PEOPLE))]
    group = scene(
        (4000, 3000), *((face(who, 2), *at, 40 / 76) for who, at in zip(PEOPLE, places, strict=True))
    )
    faces = sorted(both(staff_of("deep"), group), key=lambda found: found["box"])
    assert len(faces) == len(PEOPLE)
    for found, who, (left, top) in zip(faces, PEOPLE, places, strict=True):
        assert holds(found["box"], left + 24, top + 32)
        assert found["candidates"][0]["person"] == who
        assert found["person"] in (who, None)
    assert sum(found["outcome"] == "match" for found in faces) >= len(PEOPLE) - 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("José", unicodedata.normalize("NFD", "José")),
        ("Ada", "ada "),
        ("O'Neil", "O’Neil"),
        ("山田 太郎", "山田　太郎"),
    ],
)
@pytest.mark.slow
def test_two_spellings_are_one_person(run, tmp_path, first, second):
    for name, number in ((first, 1), (second, 3)):
        (tmp_path / "people" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "people" / name / f"{number}.jpg").write_bytes(jpeg(portrait("s22", number)))
    assert run("enrol", tmp_path / "command.db", tmp_path / "people").status == 0
    (person,) = run("list", tmp_path / "command.db", "--json").lines
    assert len(person["photos"]) == 2
    assert run("verify", tmp_path / "command.db", face("s22", 2), "--name", second).status == 0

    with demiface.Gallery(tmp_path / "library.db") as gallery:
        assert [gallery.enrol(name, face("s22", n)).person for name, n in ((first, 1), (second, 3))] == [
            first
        ] * 2
        assert gallery.remove(second) == 2
