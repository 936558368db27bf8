import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from nearly import same
from PIL import Image
from samples import PEOPLE, STRANGERS, blank, covered, encoded, face, scene
from web.serving import AWKWARD_NAMES, KIOSK, post, refusal, serving

from demiface.service import schema

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


def pair():
    return scene((420, 260), (face(ADA, 2), 10, 15, 2), (face(GRACE, 2), 220, 15, 2))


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


def test_the_kiosk_learns_who_this_is_and_nothing_about_anyone_else(service):
    known = post(service, "/identify?top=100", face(ADA, 2), headers=KIOSK).json()["faces"][0]
    assert (known["person"], known["candidates"]) == (ADA, [])
    for route, name in ("/identify", None), ("/verify", ADA):
        answer = post(service, route, face(STRANGER, 2), face(STRANGER, 4), name=name, headers=KIOSK)
        assert answer.status_code == 200
        assert not any(word in answer.text for word in (*PEOPLE, "score"))
    assert refusal(post(service, "/identify?explain=true", face(ADA, 2), headers=KIOSK)) == (403, "kiosk")


def test_enrol_list_and_erase(own_service, own_staff):
    name = "Zebedee Quux"
    first = post(own_service, "/people", face(STRANGER, 1), name=name)
    again = post(own_service, "/people", face(STRANGER, 1), name=name.lower())
    second = post(own_service, "/people", face(STRANGER, 3), name=name).json()
    assert (first.status_code, again.status_code, again.json()["id"]) == (201, 200, first.json()["id"])
    assert post(own_service, "/identify", face(STRANGER, 2)).json()["faces"][0]["person"] == name

    route = f"/people/{second['person_id']}"
    assert own_service.delete(route, params={"photo": second["id"]}).json() == {"erased": 1}
    (person,) = (one for one in own_service.get("/people").json() if one["person"] == name)
    assert [photo["id"] for photo in person["photos"]] == [first.json()["id"]]
    assert own_service.delete(route).json() == {"erased": 1}
    assert refusal(own_service.delete(route)) == (404, "no_such_person")
    assert post(own_service, "/identify", face(STRANGER, 2)).json()["faces"][0]["person"] is None
    assert name.encode() not in own_staff.read_bytes()


def test_names_and_file_names_stay_text(own_service, own_staff):
    for name in AWKWARD_NAMES:
        files = {"photo": ("../..\\up/é.png", face(STRANGER, 1).read_bytes())}
        line = own_service.post("/people", files=files, data={"name": name}).json()
        assert (line["person"], line["path"]) == (name, "é.png")
    assert {one["person"] for one in own_service.get("/people").json()} == {*AWKWARD_NAMES, *PEOPLE}
    assert list(own_staff.parent.iterdir()) == [own_staff]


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


def test_the_description_fits_the_answers(own_service):
    described = own_service.get("/openapi.json").json()["paths"]
    photo = face(STRANGER, 2)
    for method, route, answer in [
        ("post", "/identify", post(own_service, "/identify?explain=true", photo)),
        ("post", "/verify", post(own_service, "/verify", photo, name=ADA)),
        ("post", "/check", post(own_service, "/check?require_clear=true", covered(photo, "mask"))),
        ("post", "/people", post(own_service, "/people", photo, name=ADA)),
        ("get", "/people", own_service.get("/people")),
        ("delete", "/people/{id}", own_service.delete("/people/1")),
        ("get", "/health", own_service.get("/health")),
    ]:
        shape = described[route].pop(method)["responses"][str(answer.status_code)]["content"]
        shape = shape["application/json"]["schema"]
        model = getattr(schema, shape.get("items", shape)["$ref"].rpartition("/")[2])
        for one in answer.json() if "items" in shape else [answer.json()]:
            model.model_validate(one)
    assert not any(described.values())


def test_searches_and_enrolments_at_once_are_all_right_and_all_kept(own_service):
    def ask(number):
        if number % 4 == 0:
            return (
                post(own_service, "/people", face(STRANGER, number // 4 + 1), name="New").status_code == 201
            )
        person = PEOPLE[number % len(PEOPLE)]
        frames = [face(person, 1), face(person, 3)][: 1 + number % 2]
        return post(own_service, "/identify", *frames).json()["faces"][0]["person"] == person

    with ThreadPoolExecutor(12) as clients:
        assert all(clients.map(ask, range(24)))
    (new,) = (one for one in own_service.get("/people").json() if one["person"] == "New")
    assert len(new["photos"]) == 6
