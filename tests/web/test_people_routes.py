"""Listing, correcting and erasing people over HTTP, and the log."""

import io
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from PIL import Image
from samples import PEOPLE, STRANGERS, covered, face, portrait, scene

from demiface.service import Settings, cameras
from web.serving import KIOSK, names_in, post, refusal, serving

ADA, GRACE, STRANGER = PEOPLE[0], PEOPLE[1], STRANGERS[0]


def test_people_come_in_pages_and_by_search_when_asked(service, gallery):
    gallery.update(ADA, label="Łukasz O’Brien")
    everyone = service.get("/people").json()
    page = service.get("/people?offset=1&limit=2")
    assert (page.json(), page.headers["x-total-count"]) == (everyone[1:3], str(len(PEOPLE)))
    for query in {"search": "obrien lukasz"}, {"person": ADA}:
        found = service.get("/people", params=query)
        assert ([one["person"] for one in found.json()], found.headers["x-total-count"]) == ([ADA], "1")
    assert service.get("/people?person=s").json() == []
    assert refusal(service.get("/people?limit=0")) == (422, "bad_option")


def test_a_stranger_under_a_known_name_needs_force(service):
    before, stranger = names_in(service), face(STRANGER, 2)
    for route in "/people", "/people?dry_run=true":
        answer = post(service, route, stranger, name=ADA)
        assert refusal(answer) == (422, "different_faces") and "force=true" in answer.text
    assert names_in(service) == before
    assert post(service, "/people?force=true", stranger, name=ADA).status_code == 201


def test_an_intake_tries_a_photo_and_gates_it(service):
    before, route = names_in(service), "/people?dry_run=true&require_clear=true"
    tried = post(service, route, face(ADA, 2), name="004205")
    (warning,) = tried.json()["warnings"]
    assert (tried.status_code, warning["code"], warning["other"]) == (200, "same_person", ADA)
    masked = covered(face(ADA, 2), "mask")
    assert refusal(post(service, "/people?require_clear=true", masked, name=ADA)) == (422, "covered")
    assert names_in(service) == before


def test_rename_label_and_merge(service, gallery):
    ada, route = gallery.person(ADA), f"/people/{gallery.person(ADA).id}"
    changed = service.patch(route, json={"name": "004205", "label": "Ada", "expires": "2099-01-31"}).json()
    assert changed == gallery.person("004205").to_dict() and changed["id"] == ada.id
    named = post(service, "/identify", face(ADA, 2)).json()["faces"][0]
    assert (named["person"], named["label"], named["quality"]["usable"]) == ("004205", "Ada", True)
    cleared = service.patch(route, json={"expires": None}).json()
    assert (cleared["label"], cleared["expires"]) == ("Ada", None)

    for changes, expected in [
        ({"name": GRACE}, (409, "name_taken")),
        ({"name": " "}, (422, "bad_name")),
        ({"name": None}, (422, "bad_option")),
        ({"expires": "01/02/2030"}, (422, "bad_option")),
        ({"lable": "Ada"}, (422, "bad_option")),
    ]:
        assert refusal(service.patch(route, json=changes)) == expected
    joined = service.patch(route, json={"name": GRACE, "merge": True}).json()
    assert (joined["person"], len(joined["photos"])) == (GRACE, 2 * len(ada.photos))
    assert refusal(service.get(route)) == (404, "no_such_person")


@pytest.mark.slow
def test_a_label_is_a_known_name_and_an_expired_person_is_still_recognised(service, gallery):
    gallery.update(ADA, name="004205", label="Ada Lovelace", expires="2001-01-01")
    gallery.add_person("Declines")
    before, strictly = names_in(service), "/people?must_match=true"
    for route, who, name, expected in [
        ("/people", STRANGER, "ADA LOVELACE", (422, "different_faces")),
        (strictly, ADA, "Ada Lovelace", (409, "name_taken")),
        (strictly, STRANGER, "Declines", (422, "different_faces")),
    ]:
        assert refusal(post(service, route, face(who, 2), name=name)) == expected
    assert (
        refusal(post(service, strictly, face(ADA, 2), name="004205", expires="0027-01-01"))[1] == "bad_date"
    )
    assert names_in(service) == before
    assert post(service, strictly, face(ADA, 2), name="004205").json()["warnings"] == []
    assert post(service, strictly, face(STRANGER, 2), name="004206", label="Ada Lovelace").status_code == 201


@pytest.mark.slow
def test_a_merge_keeps_the_staff_number_and_no_old_expiry_and_is_all_or_nothing(service, gallery):
    ada = gallery.update(ADA, name="004205")
    again = gallery.enrol("Ada", face(ADA, 2), expires="2001-01-01", consent="2000-01-01").person_id
    gallery.record(again)
    before = service.get("/people").json()
    for one, other in (ada.id, again), (again, ada.id):
        kept = service.post(f"/people/{one}/merge?dry_run=true", json={"other": other}).json()
        fields = [kept[key] for key in ("id", "person", "label", "consent", "expires", "faces_differ")]
        assert fields == [ada.id, "004205", "Ada", "2000-01-01", None, False]
    route = f"/people/{again}/merge"
    assert service.post(f"{route}?dry_run=true", json={"other": gallery.person(GRACE).id}).json()[
        "faces_differ"
    ]
    for asked, expected in [
        ({"other": ada.id, "name": GRACE}, (409, "name_taken")),
        ({"other": ada.id, "expires": "0027-01-01"}, (422, "bad_date")),
        ({"other": again}, (422, "bad_option")),
        ({"other": 10**30}, (404, "no_such_person")),
    ]:
        assert refusal(service.post(route, json=asked)) == expected
    assert service.get("/people").json() == before
    joined = service.post(route, json={"other": ada.id, "name": "004206"}).json()
    assert joined | {"faces_differ": False} == kept | {"person": "004206", "photos": joined["photos"]}
    assert (len(joined["photos"]), len(kept["photos"])) == (4, 4)
    assert [entry.person for entry in gallery.log()] == ["004206"]


def test_undo_spares_a_later_change_and_a_person_who_was_listed_before(service, gallery):
    listed = gallery.add_person("007", consent="2026-01-01")
    gallery.record("007")
    typed = {"label": "Joan", "consent": "2026-02-02", "expires": "2099-01-01"}
    photo = post(service, "/people", face(STRANGER, 1), name="007", **typed).json()["id"]
    gallery.update("007", expires="2098-01-01")
    changed = {key: [listed.to_dict()[key], value] for key, value in typed.items()}
    route, undo = f"/people/{listed.id}/undo", {"changed": changed, "keep_person": True}
    assert refusal(service.post(route, json=undo | {"photo": 1})) == (404, "no_such_photo")
    assert gallery.person("007").label == "Joan"
    assert not service.post(route, json=undo | {"photo": photo}).json()["whole"]
    assert gallery.person("007") == replace(listed, expires=date(2098, 1, 1)) and len(gallery.log()) == 1
    assert gallery.identify(face(STRANGER, 1))[0].person is None


def test_a_stored_picture_is_given_only_under_its_own_person(service, gallery):
    ada, grace = gallery.person(ADA), gallery.person(GRACE)
    answer = service.get(f"/people/{ada.id}/photos/{ada.photos[0].id}")
    assert (answer.headers["content-type"], answer.headers["cache-control"]) == ("image/png", "no-store")
    assert Image.open(io.BytesIO(answer.content)).size == (224, 224)
    assert refusal(service.get(f"/people/{ada.id}/photos/{grace.photos[0].id}")) == (404, "no_such_photo")


def test_a_staff_number_is_never_taken_for_an_id(service, gallery):
    first, second = gallery.person(1), gallery.person(2)
    gallery.rename(second.id, "1")
    before = names_in(service)
    for method in "DELETE", "PATCH":
        for id in "000001", "+1", "1.0", "%201", "0_1", "١":
            assert refusal(service.request(method, f"/people/{id}", json={})) == (422, "bad_option")
        assert refusal(service.request(method, "/people/1", json={})) == (409, "ambiguous_id")
        assert refusal(service.request(method, "/people/1?person=1", json={})) == (409, "other_person")
    assert names_in(service) == before
    assert service.delete("/people/1", params={"person": first.name}).json()["person"] == first.name


def test_the_last_photo_is_kept_when_that_is_asked(service):
    line = post(service, "/people", face(STRANGER, 1), name="Joan").json()
    route = f"/people/{line['person_id']}?photo={line['id']}"
    assert refusal(service.delete(route + "&keep_person=true")) == (409, "last_photo")
    assert service.delete(route).json()["whole"]


def test_a_face_of_a_group_is_enrolled_by_its_box_with_a_label_and_dates(service, gallery):
    group = scene((420, 260), (face(ADA, 2), 10, 15, 2), (face(STRANGER, 1), 220, 15, 2))
    checked = post(service, "/check?preview=true", group).json()
    assert checked["size"] == [420, 260] and checked["preview"].startswith("data:image/")
    box = ",".join(map(str, max(one["box"] for one in checked["faces"])))
    assert post(
        service, f"/people?box={box}", group, name="007", label="Joan", consent="2026-03-01"
    ).is_success
    (found,) = gallery.identify(face(STRANGER, 2))
    assert (found.label, str(gallery.person("007").consent)) == ("Joan", "2026-03-01")
    assert refusal(post(service, "/people", face(STRANGER, 3), name="007", expires="soon")) == (
        422,
        "bad_date",
    )


def test_odd_values_are_refused_or_harmless(service):
    def patch(text):
        return service.patch("/people/1", content=text, headers={"Content-Type": "application/json"})

    before = service.get("/people").json()
    for answer in [
        *(
            service.get("/log", params={"since": since})
            for since in ("0001-01-01", "9999-12-31T23:59-12:00", "x")
        ),
        *(
            service.get(f"/{route}?person={name}")
            for route in ("log", "people")
            for name in ("", "%00", "Nobody")
        ),
        service.get("/people?search=%00%25_&offset=999999999"),
        service.get(f"/people/1/photos/{'9' * 30}"),
        service.get("/people/0/photos/-1"),
        *map(patch, ["", "[", "[]", "{}", '{"merge": true}', '{"name": "\\ud800"}', '{"label": "\\ud800"}']),
        patch(b'{"label": "\xff"}'),
        patch(f'{{"label": "{"a" * 1000}"}}'),
        *(
            post(service, f"/people?box={box}", face(ADA, 2), name="New")
            for box in ("0,0,0,0", "9,9,1,1", "1,2")
        ),
        post(service, "/visits?camera=a", b"Dear sir,"),
        post(service, "/visits", face(ADA, 2)),
    ]:
        assert answer.status_code < 500, answer.request
        assert answer.is_success or answer.json()["error"]["code"] != "no_such_route", answer.request.content
    assert service.get("/people").json() == before


def test_a_gallery_that_is_moved_aside_is_not_started_anew(service, gallery):
    aside = gallery.path.rename(gallery.path.with_name("aside"))
    try:
        for answer in post(service, "/people", face(STRANGER, 1), name="Joan"), service.get("/people"):
            assert refusal(answer) == (503, "no_gallery")
        assert gallery.path.name not in post(service, "/identify", face(ADA, 2), headers=KIOSK).text
        assert not gallery.path.exists()
    finally:
        aside.replace(gallery.path)
    assert set(names_in(service)) == set(PEOPLE)


@pytest.mark.slow
def test_matches_are_logged_only_with_the_log_on(service, own_staff):
    with serving(own_staff) as unlogged:
        for client in service, unlogged:
            post(client, "/identify", face(ADA, 2), face(ADA, 4), headers=KIOSK)
            post(client, "/verify", face(GRACE, 2), name=GRACE)
            post(client, "/identify?log=false", face(ADA, 2))
            post(client, "/verify", face(STRANGER, 2), name=ADA)
            post(client, "/verify", face(ADA, 2), reference=face(ADA, 1))
        assert unlogged.get("/log").json() == []
    assert [one["person"] for one in service.get("/log").json()] == [ADA, GRACE]
    assert (
        service.get("/log", params={"since": (datetime.now(UTC) + timedelta(hours=1)).isoformat()}).json()
        == []
    )
    assert refusal(post(service, "/identify?log=false", face(ADA, 2), headers=KIOSK)) == (403, "kiosk")


@pytest.mark.slow
def test_a_cameras_frames_are_one_visit_until_it_falls_silent(gallery, clock):
    def decided():
        door = cameras.Camera("door", is_kiosk=False, live=False, door=None, direction=None)
        views = [clock.advance(0.2) or seen.feed(door, pixels)[0] for _ in range(4)]
        return [visit.person for view in views for visit in view.decided]

    seen, pixels = cameras.Cameras(gallery, Settings("token", log=True)), np.asarray(portrait(ADA, scale=3))
    assert decided() == [ADA]
    seen.forget_silent()
    assert decided() == []
    clock.advance(cameras.SILENT_SECONDS + 1)
    seen.forget_silent()
    assert seen._cameras == {}
    assert decided() == [ADA]
    assert len(gallery.log()) == 1, "two sightings so close together are one entry"
