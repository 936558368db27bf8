import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from nearly import same
from PIL import Image
from samples import PEOPLE, STRANGERS, blank, covered, encoded, face, portrait, scene

from web.serving import AWKWARD_NAMES, KIOSK, post, post_frames, refusal, serving

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]
JSON_TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "null": type(None),
}


def pair():
    return scene((420, 260), (face(ADA, 2), 10, 15, 2), (face(GRACE, 2), 220, 15, 2))


@pytest.mark.slow
def test_answers_are_the_lines_that_the_command_prints(staff, run):
    photo = face(ADA, 2)
    commands = {
        "/identify": ["identify", staff, photo],
        "/identify?top=1": ["identify", staff, photo, "--top", 1],
        "/verify": ["verify", staff, photo, "--name", ADA],
        "/check?require_clear=true": ["check", photo, "--require-clear", "--recipe", staff.stem],
    }
    with serving(staff) as client:
        for route, command in commands.items():
            answer = post(client, route, photo, name=ADA if route == "/verify" else None).json()
            (line,) = run(*command, "--json").lines
            assert answer == same(line | {"path": "0.png"})


def test_one_upload_gives_every_face_and_several_are_one_attempt(service):
    assert {one["person"] for one in post(service, "/identify", pair()).json()["faces"]} == {ADA, GRACE}
    line = post(service, "/identify", face(ADA, 2), face(ADA, 4), blank()).json()
    assert (line["path"], [one["person"] for one in line["faces"]]) == ("1.png", [ADA])
    line = post(service, "/identify", *(face(STRANGER, number) for number in range(1, 7))).json()
    assert [one["person"] for one in line["faces"]] == [None]


def test_verify_accepts_only_the_claimed_person(service):
    def outcome(person):
        return post(service, "/verify", face(person, 2), name=ADA).json()["faces"][0]["outcome"]

    assert outcome(ADA) == "match"
    assert outcome(GRACE) != "match"
    assert refusal(post(service, "/verify", face(ADA, 2), name="Nobody")) == (404, "no_such_person")


def test_check_finds_the_cover(service):
    line = post(service, "/check?require_clear=true", covered(face(ADA, 2), "sunglasses")).json()
    assert "eyes" in line["faces"][0]["occlusion"]["parts"]
    assert (line["passed"], line["reason"]["code"]) == (False, "covered")


def test_the_gate_passes_nothing_that_it_has_not_judged(service):
    clear = portrait(ADA)
    assert post(service, "/check?require_clear=true", clear, clear).json()["passed"]
    for first, code in (
        (covered(clear, "sunglasses"), "covered"),
        (b"%PDF-1.7", "not_an_image"),
        (blank(), "no_face"),
    ):
        line = post(service, "/check?require_clear=true", first, clear).json()
        assert (line["passed"], line["reason"]["code"], line["path"]) == (False, code, "0.png")


def test_two_photos_are_verified_and_nothing_is_stored(service, gallery):
    before = gallery.path.read_bytes()
    for other, same_person in (STRANGER, True), (GRACE, False):
        for headers in None, KIOSK:
            answer = post(service, "/verify", face(other, 2), reference=face(STRANGER, 1), headers=headers)
            assert (answer.json()["faces"][0]["outcome"] == "match") == same_person
    assert gallery.path.read_bytes() == before
    both = post(service, "/verify", face(ADA, 2), reference=face(ADA, 1), name=ADA)
    assert refusal(both) == (422, "unknown_field")


@pytest.mark.slow
def test_an_error_in_two_photos_says_which_upload_it_is_about(service):
    clear = portrait(ADA)
    for route, faulty, code in [
        ("/verify", blank(), "no_face"),
        ("/verify", b"Dear sir,", "not_an_image"),
        ("/verify", pair(), "several_faces"),
        ("/verify?require_clear=true", covered(clear, "mask"), "covered"),
    ]:
        for upload, photo, reference in ("photo", faulty, clear), ("reference", clear, faulty):
            answer = post(service, route, photo, reference=reference)
            line = answer.json()
            assert (line["error"]["code"], line["error"]["upload"], line["faces"]) == (code, upload, [])
            assert answer.is_client_error
    passed = post(service, "/verify?require_clear=true", clear, reference=portrait(ADA, 1))
    assert passed.json()["faces"][0]["outcome"] == "match"


@pytest.mark.slow
def test_no_refusal_cites_the_command(service):
    for answer in [
        post(service, "/people", pair(), name="New"),
        post(service, "/people", face(ADA, 2), name="New"),
        post(service, "/people", face(STRANGER, 2), name=ADA),
        post(service, "/verify", face(ADA, 2), name="Nobody"),
        service.patch("/people/1", json={"name": "New"}),
        service.delete("/people/1?photo=99"),
        service.get("/people", headers={"Host": "elsewhere.test"}),
    ]:
        assert "message" in answer.text
        assert " --" not in answer.text and "(--" not in answer.text and "demiface " not in answer.text


@pytest.mark.slow
def test_the_kiosk_cannot_tell_whether_a_name_is_enrolled(service, gallery):
    gallery.update(GRACE, expires="2001-01-01")
    gallery.enrol("Masked", covered(face(STRANGERS[1], 1), "mask"))
    for photo in (
        face(STRANGER, 2),
        covered(face(STRANGER, 2), "sunglasses"),
        blank(),
        scene((90, 90), (face(STRANGER, 2), 30, 30, 0.3)),
    ):
        answers = [
            post(service, "/verify", photo, name=name, headers=KIOSK)
            for name in (ADA, GRACE, "Masked", "Nobody")
        ]
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    # Not even with a face that a search would name.
    assert (
        post(service, "/verify", face(ADA, 2), name="Nobody", headers=KIOSK).json()["faces"][0]["person"]
        is None
    )
    assert post(service, "/verify", face(ADA, 2), name=ADA, headers=KIOSK).json()["faces"][0]["person"] == ADA


def test_the_kiosk_learns_who_this_is_and_nothing_about_anyone_else(service):
    known = post(service, "/identify?top=100", face(ADA, 2), headers=KIOSK).json()["faces"][0]
    assert (known["person"], known["candidates"]) == (ADA, [])
    for route, name in ("/identify", None), ("/verify", ADA):
        answer = post(service, route, face(STRANGER, 2), face(STRANGER, 4), name=name, headers=KIOSK)
        assert answer.status_code == 200
        assert not any(word in answer.text for word in (*PEOPLE, "score"))
    assert refusal(post(service, "/identify?explain=true", face(ADA, 2), headers=KIOSK)) == (403, "kiosk")


def test_enrol_list_and_erase(service, gallery):
    name = "Zebedee Quux"
    first = post(service, "/people", face(STRANGER, 1), name=name)
    again = post(service, "/people", face(STRANGER, 1), name=name.lower())
    second = post(service, "/people", face(STRANGER, 3), name=name).json()
    assert (first.status_code, again.status_code, again.json()["id"]) == (201, 200, first.json()["id"])
    assert post(service, "/identify", face(STRANGER, 2)).json()["faces"][0]["person"] == name

    route = f"/people/{second['person_id']}"
    assert service.delete(route, params={"photo": second["id"]}).json()["whole"] is False
    (person,) = (one for one in service.get("/people").json() if one["person"] == name)
    assert [photo["id"] for photo in person["photos"]] == [first.json()["id"]]
    erased = {"erased": 1, "person": name, "label": None, "person_id": person["id"], "whole": True}
    assert service.delete(route).json() == erased
    assert refusal(service.delete(route)) == (404, "no_such_person")
    assert post(service, "/identify", face(STRANGER, 2)).json()["faces"][0]["person"] is None
    assert name.encode() not in gallery.path.read_bytes()


@pytest.mark.slow
def test_names_and_file_names_stay_text(service, gallery):
    for name in AWKWARD_NAMES:
        files = {"photo": ("../..\\up/é.png", face(STRANGER, 1).read_bytes())}
        line = service.post("/people", files=files, data={"name": name}).json()
        assert (line["person"], line["path"]) == (name, "é.png")
    assert {one["person"] for one in service.get("/people").json()} == {*AWKWARD_NAMES, *PEOPLE}
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def huge():
    """A few bytes whose header claims 900 megapixels."""
    jpeg = bytearray(encoded(Image.new("L", (8, 8)), "JPEG"))
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = (30_000).to_bytes(2) * 2
    return bytes(jpeg)


@pytest.mark.parametrize("route", ["/identify", "/verify", "/check", "/people"])
def test_a_bad_photo_gets_its_line_and_a_4xx(service, route):
    name = ADA if route in ("/verify", "/people") else None
    for photo, expected in [
        (b"", (422, "empty_file")),
        (b"Dear sir,", (415, "not_an_image")),
        (face(ADA, 2).read_bytes()[:2000], (422, "damaged")),
        (huge(), (413, "too_large")),
        (blank(), (422, "no_face")),
    ]:
        answer = post(service, route, photo, name=name)
        assert (refusal(answer), answer.json()["faces"]) == (expected, [])


def test_a_bad_request_gets_a_4xx_that_names_the_cause(service):
    photo = face(ADA, 2)
    torn = {"Content-Type": "multipart/form-data; boundary=x"}
    part = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a.png"\r\n\r\n'
    for answer, expected in [
        (service.post("/identify", json={"photo": str(photo)}), (415, "not_an_upload")),
        (service.post("/identify", files={"photo": (None, str(photo))}), (422, "not_an_upload")),
        (service.post("/identify", files={"image": io.BytesIO(b"x")}), (422, "no_photo")),
        (service.post("/identify", content=b"no parts", headers=torn), (400, "bad_form")),
        (service.post("/identify", content=part + photo.read_bytes(), headers=torn), (422, "no_photo")),
        (post(service, "/identify", *[b"x"] * 31), (400, "bad_form")),
        (post(service, "/identify", photo, name=ADA), (422, "unknown_field")),
        (post(service, "/identify?top=-1", photo), (422, "bad_option")),
        (post(service, "/identify?false_match=0.9", photo), (422, "bad_option")),
        (post(service, "/verify", photo), (422, "no_name")),
        (post(service, "/verify", pair(), name=ADA), (422, "several_faces")),
        (post(service, "/people", photo, name=" "), (422, "bad_name")),
        (post(service, "/people", photo, name="a" * 201), (422, "bad_name")),
        (post(service, "/people", photo, photo, name=ADA), (422, "several_photos")),
        (service.delete("/people/ada"), (422, "bad_option")),
        (service.delete("/people/1?foto=1"), (422, "bad_option")),
        (service.delete("/people/" + "9" * 30), (404, "no_such_person")),
        (service.delete("/people/1?photo=0"), (404, "no_such_photo")),
        (service.get("/identify"), (405, "no_such_route")),
        (service.get("/docs"), (404, "no_such_route")),
    ]:
        assert refusal(answer) == expected, answer.request
    assert len(service.get("/people").json()) == len(PEOPLE)


def declared(value, shape, shapes):
    """Whether the description allows this value, and names all its keys but the measures of quality."""
    name = shape.get("$ref", "").rpartition("/")[2]
    shape = shapes.get(name, shape)
    if "anyOf" in shape:
        return any(declared(value, each, shapes) for each in shape["anyOf"])
    if not isinstance(value, JSON_TYPES[shape["type"]]):
        return False
    if isinstance(value, list):
        return all(declared(each, shape.get("items", {"type": "integer"}), shapes) for each in value)
    if isinstance(value, dict):
        known = shape["properties"]
        keys_fit = set(shape.get("required", ())) <= set(value) and (
            name == "Quality" or set(value) <= set(known)
        )
        return keys_fit and all(declared(value[key], known[key], shapes) for key in known if key in value)
    return value in shape.get("enum", [value])


@pytest.mark.slow
def test_the_description_fits_the_answers(service, clock):
    description = service.get("/openapi.json").json()
    described, photo = description["paths"], face(STRANGER, 2)
    frames = post_frames(service, clock, portrait(ADA), 4, "camera=described", headers=None)
    post_frames(service, clock, portrait(STRANGER), 10, "camera=missed")
    visitor = f"/misses/{service.get('/misses').json()[0]['id']}"
    for method, route, answer in [
        ("post", "/identify", post(service, "/identify?explain=true", face(ADA, 2))),
        ("post", "/verify", post(service, "/verify", photo, name=ADA)),
        ("post", "/check", post(service, "/check?require_clear=true&preview=true", covered(photo, "mask"))),
        ("post", "/visits", max(frames, key=lambda frame: len(frame.content))),
        ("post", "/people", post(service, "/people?force=true", photo, name=ADA)),
        ("get", "/people", service.get("/people")),
        ("get", "/people/{id}", service.get("/people/1")),
        ("patch", "/people/{id}", service.patch("/people/1", json={"expires": "2099-01-01"})),
        ("post", "/people/{id}/merge", service.post("/people/2/merge?dry_run=true", json={"other": 3})),
        ("post", "/people/{id}/undo", service.post("/people/2/undo", json={})),
        ("post", "/people/without-photo", service.post("/people/without-photo", json={"name": "Declines"})),
        ("post", "/log", added := service.post("/log", json={"person": "Declines", "direction": "in"})),
        ("post", "/log/{id}/confirm", service.post(f"/log/{added.json()['id']}/confirm")),
        ("get", "/attendance", service.get("/attendance")),
        ("get", "/attendance/now", service.get("/attendance/now")),
        ("delete", "/log/{id}", service.delete(f"/log/{added.json()['id']}")),
        ("get", "/misses", service.get("/misses")),
        ("get", "/misses/{id}", service.get(visitor)),
        ("post", "/misses/{id}/check-in", service.post(f"{visitor}/check-in", json={"person_id": 2})),
        (
            "post",
            "/misses/{id}/photo",
            service.post(f"{visitor}/photo", json={"person_id": 2, "force": True}),
        ),
        ("delete", "/misses/{id}/check-in", service.delete(f"{visitor}/check-in")),
        ("get", "/log", service.get("/log")),
        ("delete", "/people/{id}", service.delete("/people/1")),
        ("get", "/session", service.get("/session")),
        ("get", "/health", service.get("/health")),
    ]:
        shape = described[route].pop(method)["responses"][str(answer.status_code)]["content"]
        shapes = description["components"]["schemas"]
        assert declared(answer.json(), shape["application/json"]["schema"], shapes), route
    assert "image/png" in described["/people/{id}/photos/{photo}"].pop("get")["responses"]["200"]["content"]
    assert not any(described.values())


@pytest.mark.slow
def test_searches_and_enrolments_at_once_are_all_right_and_all_kept(service):
    def ask(number):
        if number % 4 == 0:
            return post(service, "/people", face(STRANGER, number // 4 + 1), name="New").status_code == 201
        person = PEOPLE[number % len(PEOPLE)]
        frames = [face(person, 1), face(person, 3)][: 1 + number % 2]
        return post(service, "/identify", *frames).json()["faces"][0]["person"] == person

    with ThreadPoolExecutor(12) as clients:
        assert all(clients.map(ask, range(24)))
    (new,) = (one for one in service.get("/people").json() if one["person"] == "New")
    assert len(new["photos"]) == 6
