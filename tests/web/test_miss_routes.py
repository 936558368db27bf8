"""Reception's routes for the visitors whom a kiosk has not recognised."""

import time
from uuid import uuid4

import pytest
from samples import PEOPLE, STRANGERS, face, portrait

from demiface.service import visitors
from web.serving import KIOSK, names_in, post, refusal

ADA, STRANGER = PEOPLE[0], STRANGERS[0]


def missed(service):
    """Shows a kiosk a stranger until reception is told."""
    route = f"/visits?camera={uuid4()}&door=Back&direction=out"
    for _ in range(200):
        post(service, route, portrait(STRANGER, scale=3), headers=KIOSK)
        if misses := service.get("/misses").json():
            return misses[0]
        time.sleep(0.1)
    pytest.fail("reception was never told")


def test_a_picture_is_stored_only_when_asked_for_and_after_the_check_in(service, gallery):
    before, miss, said = names_in(service), missed(service), {"person_id": gallery.person(ADA).id}
    route = f"/misses/{miss['id']}"
    assert len(miss["closest"]) == 3 and miss["face"].startswith("data:image/")
    assert refusal(service.get("/misses", headers=KIOSK)) == (403, "kiosk")
    assert refusal(service.post(f"{route}/photo", json=said)) == (409, "not_checked_in")
    assert refusal(service.post(f"{route}/check-in", json={"person_id": 999})) == (404, "no_such_person")
    assert len(service.get("/misses").json()) == 1

    assert [service.post(f"{route}/check-in", json=said).status_code for _ in range(2)] == [201, 200]
    (entry,) = gallery.log()
    assert (entry.person, entry.door, entry.direction, entry.how) == (ADA, "Back", "out", "reception")
    assert service.get("/misses").json() == []
    assert refusal(service.post(f"{route}/photo", json=said)) == (422, "different_faces")
    assert names_in(service) == before

    joan = gallery.add_person("Joan")
    assert service.post(f"{route}/photo", json={"person_id": joan.id}).status_code == 201
    assert gallery.identify(face(STRANGER, 4))[0].person == "Joan"


def test_a_visitor_is_forgotten_within_a_minute(service, monkeypatch):
    miss = missed(service)
    assert 0 < miss["seconds_left"] < 60
    monkeypatch.setattr(visitors, "HELD_SECONDS", 0)
    assert service.get("/misses").json() == []
    for step in "check-in", "photo":
        answer = service.post(f"/misses/{miss['id']}/{step}", json={"person_id": 1})
        assert refusal(answer) == (404, "no_such_visitor")
