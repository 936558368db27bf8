"""Reception's routes for the visitors whom a kiosk has not recognised."""

from uuid import uuid4

import pytest
from samples import PEOPLE, STRANGERS, face, portrait

from web.serving import KIOSK, names_in, post_frames, refusal

ADA, STRANGER = PEOPLE[0], STRANGERS[0]


@pytest.fixture
def vouched(service, clock):
    """Shows a kiosk the stranger again, and says whether it is told that they are checked in."""
    query, photo = f"camera={uuid4()}&door=Back&direction=out", portrait(STRANGER)
    return lambda frames=1: bool(post_frames(service, clock, photo, frames, query)[-1].json()["vouched"])


@pytest.fixture
def route(service, vouched):
    """The path of a stranger who waits for reception."""
    assert not vouched(frames=10)
    (miss,) = service.get("/misses").json()
    return f"/misses/{miss['id']}"


@pytest.mark.slow
def test_a_picture_is_stored_only_when_asked_for_and_after_the_check_in(service, gallery, route):
    before, miss, said = names_in(service), service.get(route).json(), {"person_id": gallery.person(ADA).id}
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


def test_a_picture_goes_only_to_the_person_that_the_visitor_is_checked_in_as(service, gallery, route):
    joan, mary = ({"person_id": gallery.add_person(name).id} for name in ("Joan", "Mary"))
    service.post(f"{route}/check-in", json=joan)
    for step, said in ("photo", mary), ("photo", mary | {"force": True}), ("check-in", mary):
        assert refusal(service.post(f"{route}/{step}", json=said)) == (409, "checked_in_as_other")
    assert [entry.person for entry in gallery.log()] == ["Joan"] and names_in(service)["Mary"] == 0
    assert service.post(f"{route}/photo", json=joan).status_code == 201
    assert gallery.identify(face(STRANGER, 4))[0].person == "Joan"


def test_a_check_in_that_has_left_the_log_allows_no_picture_and_the_kiosk_is_told(
    service, gallery, route, vouched
):
    said = {"person_id": gallery.add_person("Joan").id}
    for take_back in (
        lambda _: service.delete(f"{route}/check-in").raise_for_status(),
        lambda entry: service.delete(f"/log/{entry['id']}").raise_for_status(),
        lambda entry: gallery.withdraw(entry["id"]),
        lambda _: gallery.remove("Joan"),
    ):
        # The second request is a repeat after a lost answer.
        entry, _ = (service.post(f"{route}/check-in", json=said).json() for _ in range(2))
        assert vouched()
        take_back(entry)
        assert refusal(service.post(f"{route}/photo", json=said | {"force": True})) == (409, "not_checked_in")
        assert not vouched() and len(service.get("/misses").json()) == 1 and gallery.log() == []


@pytest.mark.slow
def test_taking_a_check_in_back_leaves_the_entry_that_the_person_already_had(
    service, gallery, route, vouched
):
    own = gallery.record(ADA, door="Back", direction="out", how="live")
    said = {"person_id": own.person_id}
    assert service.post(f"{route}/check-in", json=said).status_code == 200
    service.delete(f"{route}/check-in")
    assert gallery.log() == [own] and not vouched()
    assert refusal(service.post(f"{route}/photo", json=said | {"force": True})) == (409, "not_checked_in")


@pytest.mark.slow
def test_a_visitor_is_forgotten_within_a_minute(service, route, clock):
    seconds_left = service.get(route).json()["seconds_left"]
    assert 0 < seconds_left < 58
    clock.advance(seconds_left + 0.1)
    assert service.get("/misses").json() == []
    for step in "check-in", "photo":
        assert refusal(service.post(f"{route}/{step}", json={"person_id": 1})) == (404, "no_such_visitor")
