from datetime import UTC, datetime, timedelta

import pytest
from samples import PEOPLE

from web.serving import KIOSK, refusal

ADA, BOB = PEOPLE[:2]


def test_reception_checks_in_confirms_and_withdraws(service, gallery):
    added = service.post("/log", json={"person": ADA, "door": "Front", "direction": "in"})
    entry = added.json()
    assert (added.status_code, entry["how"], entry["door"]) == (201, "reception", "Front")
    again = service.post("/log", json={"person_id": entry["person_id"], "door": "Front", "direction": "in"})
    assert (again.status_code, again.json()) == (200, entry)

    seen = gallery.record(BOB, datetime.now(UTC) - timedelta(hours=1), door="Back", how="seen").to_dict()
    confirmed = service.post(f"/log/{seen['id']}/confirm").json()
    assert confirmed == seen | {"how": "reception", "id": seen["id"] + 1}
    assert service.get("/attendance/now").json() == [confirmed, entry]
    assert service.delete(f"/log/{entry['id']}").json() == entry
    assert refusal(service.delete(f"/log/{entry['id']}")) == (404, "no_such_entry")
    assert [row["person"] for row in service.get("/attendance?since=yesterday").json()] == [BOB]


def test_a_mistaken_check_in_is_refused(service, gallery):
    for body, expected in [
        ({}, (422, "bad_option")),
        ({"person": 1}, (422, "bad_option")),
        ({"person_id": "1"}, (422, "bad_option")),
        ({"person": "Nobody"}, (404, "no_such_person")),
        ({"person_id": 10**30}, (404, "no_such_person")),
        ({"person": ADA, "person_id": gallery.person(BOB).id}, (409, "other_person")),
        ({"person": ADA, "how": "live"}, (422, "bad_option")),
        ({"person": ADA, "time": "2999-01-01T08:00"}, (422, "bad_date")),
        ({"person": ADA, "time": "0001-01-01T00:00"}, (422, "bad_date")),
    ]:
        assert refusal(service.post("/log", json=body)) == expected, body
    assert gallery.log() == []


def test_someone_without_a_photo_is_in_the_download(service):
    assert service.get("/attendance").json() == []
    person = {"name": "004205", "label": "=李"}
    added = service.post("/people/without-photo", json=person)
    assert (added.status_code, added.json()["photos"]) == (201, [])
    assert refusal(service.post("/people/without-photo", json=person)) == (409, "name_taken")
    service.post("/log", json={"person": "004205"})
    for route in ("/attendance", "/attendance/now"):
        download = service.get(route, params={"csv": True})
        assert download.headers["content-disposition"].startswith("attachment")
        assert download.content.startswith("\ufeffperson,label,".encode()) and "004205,'=李," in download.text


@pytest.mark.parametrize(
    "request_line",
    [
        "POST /log",
        "POST /log/1/confirm",
        "DELETE /log/1",
        "GET /attendance",
        "GET /attendance/now",
        "POST /people/without-photo",
    ],
)
def test_the_kiosk_token_reaches_none_of_it(service, request_line):
    assert refusal(service.request(*request_line.split(), headers=KIOSK)) == (403, "kiosk")
