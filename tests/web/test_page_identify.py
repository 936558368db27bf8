"""The Identify tab, the camera, and dropped files."""

import re

import pytest
from PIL import ImageFilter
from playwright.sync_api import expect
from samples import PEOPLE, STRANGERS, blank, covered, face, people_folder, portrait

from web.serving import serving
from web.using import drop, drop_from_disk, open_tab, press, visit

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


def test_the_camera_advises_on_nobody_and_on_two_and_stops_with_its_tab(page, camera, service):
    visit(page, service)
    for photos, advice in ((), "No face in view"), ((face(ADA, 2), face(GRACE, 2)), "Several faces"):
        camera.sees(*photos)
        open_tab(page, "Identify")
        press(page, "Turn the camera on")
        expect(page.locator("#advice")).to_contain_text(advice)
        expect(page.locator("#marks rect")).to_have_count(len(photos))
        track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        open_tab(page, "People")
        assert track.evaluate("track => track.readyState") == "ended"


def test_a_burst_is_one_attempt_and_is_explained_with_a_key(page, camera, service, gallery, width):
    gallery.update(GRACE, name="004205", label="Grace Hopper")
    camera.sees(covered(face(GRACE, 2), "mask"))
    page.add_init_script(
        "const plain = fetch; window.sent = []; window.fetch = (path, options) => {"
        "if (path.startsWith('identify')) sent.push(options.body.getAll('photo').length);"
        "return plain(path, options); }"
    )
    visit(page, service)
    press(page, "Identify from the camera")
    expect(page.locator("#verdict")).to_have_text("✓ Grace Hopper004205")
    expect(page.locator("#verdict")).to_be_in_viewport()
    assert page.evaluate("sent") == [5]
    captions = [re.compile(words, re.IGNORECASE) for words in ("mouth covered", "for.*against", "Hopper")]
    expect(page.locator("#explanations .panels figcaption")).to_have_text(captions)
    expect(page.get_by_role("img", name=re.compile("score .* threshold"))).to_be_visible()
    expect(page.get_by_label("Key")).to_contain_text("Speaks against it")
    assert [entry.person for entry in gallery.log()] == ["004205"]


def test_a_tick_never_stands_beside_a_live_face(page, camera, service):
    camera.sees(face(ADA, 2))
    visit(page, service)
    verdict, still = page.locator("#verdict"), page.get_by_role("img", name="The photo that was taken")
    press(page, "Identify from the camera")
    expect(verdict).to_have_text(f"✓ {ADA}")
    expect(still).to_be_visible()
    page.evaluate("runOut(8000)")
    expect(still).to_be_hidden()
    expect(verdict).to_be_empty()
    drop(page, grace=face(GRACE, 2))
    expect(verdict).to_have_text(f"✓ {GRACE}")
    expect(page.locator("#video")).to_be_hidden()
    press(page, "Turn the camera on")
    expect(verdict).to_be_empty()


def test_every_dropped_file_gets_its_row_and_is_counted(page, service, gallery, tmp_path, width):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(33_000_000)
    (tmp_path / "notes.txt").write_text("Dear sir,")
    portrait(GRACE, scale=3).filter(ImageFilter.GaussianBlur(9)).save(tmp_path / "blurred.png")
    page.add_init_script(
        "const plain = fetch; let isCut = false; window.fetch = (path, options) => {"
        "if (isCut || options.body?.get('photo').name !== '2.png') return plain(path, options);"
        "isCut = true; return Promise.reject(new TypeError()); }"
    )
    visit(page, service)
    files = [face(GRACE, 2), *(tmp_path / name for name in ("huge.jpg", "notes.txt", "blurred.png"))]
    drop_from_disk(page, *files, face(STRANGER, 4), face(ADA, 6))
    expect(page.locator("#verdict")).to_have_text(
        f"1 of 3 faces named, 1 too poor to tell, 3 of 6 files not used{ADA}"
    )
    rows = ["did not answer", "too large to send", "no photo", "Cannot tell", "Not recognised", ADA]
    expect(page.locator("#explanations > li")).to_contain_text(rows)
    press(page, "Try 2.png again")
    expect(page.locator("#verdict")).to_contain_text("2 of 4 faces named, 1 too poor to tell, 2 of 6 files")
    assert gallery.log() == []


@pytest.mark.parametrize("way", ["dropped", "chosen"])
def test_a_folders_photos_get_their_rows(page, service, tmp_path, way):
    folder = people_folder(tmp_path / "door", [ADA, GRACE], [2])
    (folder / ".DS_Store").write_bytes(b"x")
    visit(page, service)
    if way == "dropped":
        drop_from_disk(page, folder)
    else:
        page.locator("#identify-folder").set_input_files(folder)
    expect(page.locator("#verdict")).to_contain_text("2 of 2 faces named")
    assert set(page.locator(".whole figcaption").all_text_contents()) == {
        f"door/{who}/2.png" for who in (ADA, GRACE)
    }


def test_a_folder_is_read_past_its_first_hundred_files(page, service, tmp_path):
    (tmp_path / "empty").mkdir()
    for number in range(105):
        (tmp_path / f"{number}.txt").write_text("Dear sir,")
    visit(page, service)
    drop_from_disk(page, tmp_path)
    expect(page.locator("#explanations > li")).to_have_count(106)
    expect(page.locator("#explanations > li").last).to_contain_text("This folder is empty")


def test_trouble_is_said_and_leaves_no_old_answer(page, staff_of):
    page.context.clear_permissions()
    with serving(staff_of("deep")) as client:
        visit(page, client)
        press(page, "Turn the camera on")
        expect(page.get_by_role("alert")).to_contain_text("choose photos instead")
        drop(page, nobody=blank())
        expect(page.locator("#verdict")).to_contain_text("No face was found")
        drop(page, ada=face(ADA, 2))
        expect(page.locator("#verdict")).to_have_text(f"✓ {ADA}")
    drop(page, stranger=face(STRANGER, 2))
    expect(page.locator("#verdict")).to_contain_text("did not answer")
    expect(page.locator("main")).not_to_contain_text(ADA)
