"""Liveness over HTTP, and the visitors who wait for reception."""

import time

import pytest
from samples import PEOPLE, STRANGERS, covered, face, portrait

import demiface
from demiface import demo
from demiface.io import sources
from demiface.service import Settings, visitors
from demiface.service.cameras import Camera, Cameras
from web.serving import KIOSK, post, refusal, serving

TURNING = demo.turning()
KIOSK_CAMERA = Camera("front", True, True, "Front", "in")


def test_the_kiosk_token_hears_no_name_before_a_turn(service, gallery):
    gallery.enrol("Ada", TURNING[0])
    still = [post(service, "/visits?camera=a", TURNING[0], headers=KIOSK) for _ in range(4)]
    assert still[-1].json()["faces"][0]["reason"]["code"] == "not_live"
    assert not any("Ada" in answer.text for answer in still)
    owners = [post(service, "/visits?camera=a", TURNING[0]) for _ in range(4)]
    assert owners[-1].json()["faces"][0]["person"] == "Ada"
    assert {entry.how for entry in gallery.log()} == {"seen"}
    assert refusal(post(service, "/visits?camera=a&door=%20", TURNING[0])) == (422, "bad_door")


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


def test_a_failed_claim_does_not_tell_the_kiosk_token_who_is_listed(service, gallery):
    gallery.add_person("Joan")
    bare = sources.read(portrait(PEOPLE[1]))
    for photo in bare, bare // 12, covered(covered(bare, "mask"), "sunglasses"):
        told = [
            post(service, "/verify", photo, name=name, headers=KIOSK).json()
            for name in ("Nobody", "Joan", PEOPLE[0])
        ]
        assert told[0] == told[1] == told[2] and len(told[0]["faces"]) == 1


@pytest.mark.parametrize(("attended", "how"), [(False, "seen"), (True, "attended")])
def test_a_photo_is_a_check_in_only_where_someone_watches(own_staff, attended, how):
    with serving(own_staff, log=True, attended=attended) as client:
        post(client, "/identify", face(PEOPLE[0], 2), headers=KIOSK)
        post(client, "/verify", face(PEOPLE[1], 2), name=PEOPLE[1], headers=KIOSK)
        post(client, "/identify?log=false", face(PEOPLE[2], 2))
        assert [entry["how"] for entry in client.get("/log").json()] == [how, how]
        assert len(client.get("/attendance/now").json()) == 2 * attended


@pytest.fixture
def desk(own_staff, monkeypatch):
    """Cameras whose clock moves only as frames are fed, or as the test moves it."""

    class Desk:
        now = 1000.0

        def feed(self, photo, frames):
            for _ in range(frames):
                self.now += 0.4
                answer = self.cameras.feed(KIOSK_CAMERA, sources.read(photo))
            return answer

    with demiface.Gallery(own_staff) as gallery:
        desk = Desk()
        desk.gallery, desk.cameras = gallery, Cameras(gallery, Settings("token"))
        monkeypatch.setattr(time, "monotonic", lambda: desk.now)
        yield desk


def test_a_missed_visitor_can_be_checked_in_and_enrolled(desk):
    masked, waiting = covered(portrait(STRANGERS[0]), "mask"), desk.cameras.visitors
    desk.feed(masked, 2)
    assert waiting.waiting() == []
    view, vouched = desk.feed(masked, 4)
    (visitor,) = waiting.waiting()
    assert (visitor.door, visitor.direction, visitor.in_view, vouched) == ("Front", "in", True, [])
    assert len(visitor.closest) == 3 and "mouth" in visitor.covered
    waiting.check_in(visitor.id)
    assert desk.feed(masked, 1)[1] == [view.faces[0].visit] and waiting.waiting() == []
    desk.gallery.enrol("New", waiting.get(visitor.id).picture(), face="central")
    assert desk.gallery.identify(masked)[0].person == "New"


def test_the_next_in_the_queue_has_neither_the_check_in_nor_the_card_of_the_last(desk):
    waiting, in_shadow = desk.cameras.visitors, sources.read(portrait(STRANGERS[1])) // 12
    number = desk.feed(portrait(STRANGERS[0]), 6)[0].faces[0].visit
    (first,) = waiting.waiting()
    waiting.check_in(first.id)
    view, vouched = desk.feed(in_shadow, 6)
    assert (view.faces[0].visit, vouched) == (number, [])
    (second,) = waiting.waiting()
    assert second.id != first.id and waiting.get(first.id).crop is first.crop


def test_a_visitors_face_is_forgotten_within_a_minute(desk):
    desk.feed(face(STRANGERS[0], 2), 6)
    (visitor,) = desk.cameras.visitors.waiting()
    desk.now += 30
    desk.cameras.forget_silent()
    assert not desk.cameras.visitors.get(visitor.id).in_view
    desk.now = visitor.taken + visitors.HELD_SECONDS
    desk.cameras.forget_silent()
    assert desk.cameras.visitors._by_face == {}


def test_whoever_matches_is_no_longer_waiting(desk):
    photo = sources.read(portrait(PEOPLE[0]))
    desk.feed(photo // 12, 6)
    assert len(desk.cameras.visitors.waiting()) == 1
    desk.feed(photo, 4)
    assert desk.cameras.visitors.waiting() == []
