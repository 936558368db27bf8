"""Liveness over HTTP, and the visitors who wait for reception."""

from datetime import UTC, datetime, timedelta

import pytest
from samples import PEOPLE, STRANGERS, covered, face, portrait

from demiface import demo
from demiface.io import sources
from demiface.service import Settings, visitors
from demiface.service.cameras import Camera, Cameras
from web.serving import KIOSK, post, post_frames, refusal, serving

TURNING = demo.turning()
KIOSK_CAMERA = Camera("front", True, True, "Front", "in")


def test_the_kiosk_token_hears_no_name_before_a_turn(service, gallery, clock):
    gallery.enrol("Ada", TURNING[0])
    still = post_frames(service, clock, TURNING[0], 4, "camera=a")
    assert still[-1].json()["faces"][0]["reason"]["code"] == "not_live"
    assert not any("Ada" in answer.text for answer in still)
    owners = post_frames(service, clock, TURNING[0], 4, "camera=a", headers=None)
    assert owners[-1].json()["faces"][0]["person"] == "Ada"
    assert {entry.how for entry in gallery.log()} == {"seen"}
    assert refusal(post(service, "/visits?camera=a&door=%20", TURNING[0])) == (422, "bad_door")


@pytest.mark.slow
def test_verify_takes_a_clip_or_frames(service, gallery, tmp_path):
    photo, turn, held = demo.set_up_liveness(tmp_path)
    gallery.enrol("Ada", photo)

    def told(*uploads, **form):
        (found,) = post(service, "/verify?live=true", *uploads, **form).json()["faces"]
        return found["outcome"], found["live"], found["reason"] and found["reason"]["code"]

    refused = "inconclusive", False, "not_live"
    assert told(*TURNING, reference=photo) == ("match", True, None)
    assert told(held, name="Ada", headers=KIOSK) == told(held, name="Nobody", headers=KIOSK) == refused
    assert gallery.log() == []
    assert told(turn, name="Ada", headers=KIOSK) == ("match", True, None)
    assert [entry.how for entry in gallery.log()] == ["live"]
    broken = post(service, "/verify?live=true", b"no clip", reference=photo)
    assert refusal(broken) == (422, "not_a_video") and broken.json()["error"]["upload"] == "photo"


@pytest.mark.slow
def test_a_failed_claim_does_not_tell_the_kiosk_token_who_is_listed(service, gallery):
    gallery.add_person("Joan")
    bare = sources.read(portrait(PEOPLE[1]))
    for photo in bare, bare // 12, covered(covered(bare, "mask"), "sunglasses"):
        told = [
            post(service, "/verify", photo, name=name, headers=KIOSK).json()
            for name in ("Nobody", "Joan", PEOPLE[0])
        ]
        assert told[0] == told[1] == told[2] and len(told[0]["faces"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("attended", "how"), [(False, "seen"), (True, "attended")])
def test_a_photo_is_a_check_in_only_where_someone_watches(own_staff, attended, how):
    with serving(own_staff, log=True, attended=attended) as client:
        post(client, "/identify", face(PEOPLE[0], 2), headers=KIOSK)
        post(client, "/verify", face(PEOPLE[1], 2), name=PEOPLE[1], headers=KIOSK)
        post(client, "/identify?log=false", face(PEOPLE[2], 2))
        assert [entry["how"] for entry in client.get("/log").json()] == [how, how]
        assert len(client.get("/attendance/now").json()) == 2 * attended


@pytest.fixture
def cameras(gallery):
    return Cameras(gallery, Settings("token"))


@pytest.fixture
def feed(cameras, clock):
    """Gives the view of the last of so many frames, and the visits that reception has vouched for."""

    def feed(photo, frames):
        for _ in range(frames):
            clock.advance(0.4)
            answer = cameras.feed(KIOSK_CAMERA, sources.read(photo))
        return answer

    return feed


@pytest.mark.slow
def test_a_missed_visitor_can_be_checked_in_and_enrolled(cameras, feed, gallery):
    masked, waiting = covered(portrait(STRANGERS[0]), "mask"), cameras.visitors
    feed(masked, 2)
    assert waiting.waiting() == []
    view, vouched = feed(masked, 4)
    (visitor,) = waiting.waiting()
    assert (visitor.door, visitor.direction, visitor.in_view, vouched) == ("Front", "in", True, [])
    assert len(visitor.closest) == 3
    waiting.set_check_in(visitor, gallery.record(PEOPLE[0]))
    assert feed(masked, 1)[1] == [view.faces[0].visit] and waiting.waiting() == []
    gallery.enrol("New", waiting.get(visitor.id).picture(), face="central")
    assert gallery.identify(masked)[0].person == "New"


@pytest.mark.slow
def test_the_next_in_the_queue_has_neither_the_check_in_nor_the_card_of_the_last(cameras, feed, gallery):
    waiting, in_shadow = cameras.visitors, sources.read(portrait(STRANGERS[1])) // 12
    number = feed(portrait(STRANGERS[0]), 6)[0].faces[0].visit
    (first,) = waiting.waiting()
    waiting.set_check_in(first, gallery.record(PEOPLE[0]))
    view, vouched = feed(in_shadow, 6)
    assert (view.faces[0].visit, vouched) == (number, [])
    (second,) = waiting.waiting()
    assert second.id != first.id and waiting.get(first.id).crop is first.crop


@pytest.mark.slow
def test_a_visitors_face_is_forgotten_within_a_minute(cameras, feed, clock):
    feed(face(STRANGERS[0], 2), 6)
    (visitor,) = cameras.visitors.waiting()
    clock.advance(30)
    cameras.forget_silent()
    assert not cameras.visitors.get(visitor.id).in_view
    clock.advance(visitors.HELD_SECONDS - 30)
    cameras.forget_silent()
    assert cameras.visitors._by_face == {}


@pytest.mark.slow
def test_a_face_that_is_not_live_is_vouched_for_only_by_a_fresh_check_in_at_its_door(feed, gallery):
    photo, ada = portrait(PEOPLE[0]), PEOPLE[0]
    view, vouched = feed(photo, 3)
    assert (view.faces[0].hint.code, vouched) == ("not_live", [])
    for who, minutes_ago, door, direction, how, is_vouched in [
        (ada, 0, "front", "in", "reception", True),
        (ada, 6, "Front", "in", "reception", False),
        (ada, 0, "Back", "in", "reception", False),
        (ada, 0, "Front", "out", "reception", False),
        (ada, 0, "Front", "in", "live", False),
        (PEOPLE[1], 0, "Front", "in", "reception", False),
    ]:
        time = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        entry = gallery.record(who, time, door=door, direction=direction, how=how)
        assert feed(photo, 1)[1] == [view.faces[0].visit] * is_vouched, entry
        gallery.withdraw(entry.id)


@pytest.mark.slow
def test_whoever_matches_is_no_longer_waiting(cameras, feed):
    photo = sources.read(portrait(PEOPLE[0]))
    feed(photo // 12, 6)
    assert len(cameras.visitors.waiting()) == 1
    feed(photo, 4)
    assert cameras.visitors.waiting() == []
