"""Check-ins reach a receiver in order, signed and at least once, and no credential is printed or stored."""

import base64
import os
import subprocess
import sys
import threading

import pytest
from certificates import self_signed
from gallery_checks import refusal, trials
from webhook_receiver import SECRET, receiving

import demiface
from demiface.gallery.check_ins import forwarding
from demiface.gallery.store import log_blocks
from demiface.io import webhooks
from demiface.io.webhooks import NotDelivered


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        yield opened


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


def check_in(gallery, doors, name="s10", **options):
    return [gallery.record(name, door=door, **options) for door in doors]


def drained(forwarder, receiver):
    """The doors of what the receiver accepts from now on."""
    before = len(receiver.accepted)
    while forwarder.deliver_next():
        pass
    return "".join(entry["door"] for entry in receiver.accepted[before:])


def test_check_ins_are_sent_once_and_sightings_only_when_confirmed(gallery, receiver):
    check_in(gallery, "ab")
    (seen,) = check_in(gallery, "c", how="seen")
    check_in(gallery, "d", "s22")
    assert drained(gallery.forwarder(receiver.url, SECRET), receiver) == "abd"
    assert receiver.accepted == [entry.to_dict() for entry in gallery.log(after=0) if entry.how != "seen"]
    gallery.confirm(seen.id)
    assert drained(gallery.forwarder(receiver.url, SECRET), receiver) == "c"
    assert drained(gallery.forwarder(receiver.url + "2", SECRET, after=2), receiver) == "dc"
    assert drained(gallery.forwarder(receiver.url + "2", SECRET, after=2), receiver) == ""
    assert refusal(gallery.forwarder, receiver.url, SECRET, after=99).code == "bad_option"


@pytest.mark.parametrize("status", [None, 302, 307, 401, 500])
def test_what_is_not_accepted_is_sent_again_under_the_same_id(gallery, receiver, status):
    check_in(gallery, "ab")
    forwarder, receiver.answer = gallery.forwarder(receiver.url, SECRET), lambda _: status
    with pytest.raises(NotDelivered, match="entry 1 was not accepted"):
        forwarder.deliver_next()
    receiver.answer = lambda _: 200
    assert drained(forwarder, receiver) == "ab"
    first, again, second = (headers["webhook-id"] for _, headers, _ in receiver.requests)
    assert first == again != second
    assert {path for path, *_ in receiver.requests} == {"/hook"}


def test_a_check_in_is_recorded_while_the_receiver_is_waited_for(gallery, receiver):
    check_in(gallery, "a")
    receiver.answer = lambda _: check_in(gallery, "b") and 200
    assert drained(gallery.forwarder(receiver.url, SECRET), receiver) == "ab"


def test_what_waits_follows_withdrawals_erasures_and_merges(gallery, receiver):
    _, wrong = check_in(gallery, "ab")
    check_in(gallery, "c", "s22")
    check_in(gallery, "d", "s5")
    check_in(gallery, "e")
    forwarder = gallery.forwarder(receiver.url, SECRET)
    assert forwarder.deliver_next()
    gallery.withdraw(wrong.id)
    gallery.remove("s22")
    gallery.rename("s5", "s10", merge=True)
    assert drained(forwarder, receiver) == "de"
    assert {entry["person"] for entry in receiver.accepted} == {"s10"}


def test_a_clock_that_is_set_ahead_loses_nothing(gallery, receiver, monkeypatch):
    check_in(gallery, "ab")
    later = log_blocks.now() + 400 * 86_400
    monkeypatch.setattr(log_blocks, "now", lambda: later)
    assert gallery.log() == []
    assert drained(gallery.forwarder(receiver.url, SECRET), receiver) == "ab"


@pytest.mark.parametrize("file_is_lost", [False, True])
def test_a_restore_during_a_post_loses_no_later_check_in(gallery, receiver, tmp_path, file_is_lost):
    check_in(gallery, "a")
    forwarder = gallery.forwarder(receiver.url, SECRET)
    drained(forwarder, receiver)
    gallery.backup(backup := tmp_path / "backup.db")
    check_in(gallery, "bc")

    def restore_at_b(entry):
        if entry["door"] == "b":
            if file_is_lost:
                gallery.path.unlink()
            demiface.Gallery.restore(backup, gallery.path, overwrite=True).close()
            check_in(gallery, "xy", "s22")
        return 200

    receiver.answer = restore_at_b
    assert drained(forwarder, receiver) == "bxy"
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 4


def test_run_outlasts_an_outage_and_reports_it_once(gallery, receiver, caplog, monkeypatch):
    monkeypatch.setattr(forwarding, "PAUSE_REPORTED", 0)
    check_in(gallery, "a")
    stop, statuses = threading.Event(), [503, 503, 503]
    receiver.answer = lambda _: statuses.pop() if statuses else stop.set() or 200
    url = receiver.url.replace("//", "//ada:hunter%2F2@") + "/s3cret path?key=s3cret"
    gallery.forwarder(url, SECRET).run(stop)
    waits, works = caplog.messages
    assert "answered 503" in waits and "works again" in works
    path, headers, _ = receiver.requests[-1]
    assert path == "/hook/s3cret%20path?key=s3cret"
    assert headers["Authorization"] == "Basic " + base64.b64encode(b"ada:hunter/2").decode()
    for text in (caplog.text.encode(), gallery.path.read_bytes()):
        assert not any(secret in text for secret in (b"hunter", b"s3cret", SECRET[6:].encode()))
    assert drained(gallery.forwarder(url.replace("hunter", "changed"), SECRET), receiver) == ""


@pytest.mark.slow
@pytest.mark.parametrize("command", [["forward", "{gallery}"], ["serve", "{gallery}", "--forward"]])
@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("{url}", "", "DEMIFACE_WEBHOOK_SECRET"),
        ("{url}", "whsec_hunter2 is not base64, however long", "DEMIFACE_WEBHOOK_SECRET"),
        ("{url}", "whsec_hunter22", "DEMIFACE_WEBHOOK_SECRET"),
        ("http://ada:hunter/2@127.0.0.1/", SECRET, "%2F"),
        ("ada:hunter2@127.0.0.1", SECRET, "must be like"),
        ("", SECRET, "must be like"),
    ],
)
def test_a_bad_url_or_secret_is_refused_and_not_printed(
    run, own_staff, receiver, monkeypatch, command, url, secret, cause
):
    monkeypatch.setenv("DEMIFACE_WEBHOOK_SECRET", secret)
    done = run(*(word.format(gallery=own_staff, url=receiver.url) for word in [*command, url]))
    assert done.status == 2 and cause in done.err and "hunter" not in done.err + done.out


def test_plain_http_to_another_machine_must_be_allowed(gallery):
    # Making a forwarder sends nothing.
    url = "http://ada:hunter2@hr.invalid/s3cret"
    assert "http://hr.invalid in the clear" in refusal(gallery.forwarder, url, SECRET).message
    assert gallery.forwarder(url, SECRET, plain_http=True).receiver.title == "http://hr.invalid"


def test_https_needs_a_trusted_certificate(gallery, tmp_path, monkeypatch):
    check_in(gallery, "a")
    certificate = self_signed(tmp_path)
    with receiving(certificate=certificate) as receiver:
        with pytest.raises(NotDelivered, match="not trusted"):
            gallery.forwarder(receiver.url, SECRET).deliver_next()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert drained(gallery.forwarder(receiver.url, SECRET), receiver) == "a"


def test_a_receiver_that_never_answers_is_given_up_on(gallery, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "SECONDS_TO_ANSWER", 0.05)
    check_in(gallery, "a")
    given_up = threading.Event()
    receiver.answer = lambda _: given_up.wait(60) and None
    with pytest.raises(NotDelivered, match="did not answer"):
        gallery.forwarder(receiver.url, SECRET).deliver_next()
    given_up.set()


@pytest.mark.slow
def test_serve_forwards(gallery, receiver):
    check_in(gallery, "a")
    command = [sys.executable, "-m", "demiface", "serve", gallery.path, "--port=0", "--forward", receiver.url]
    with subprocess.Popen(command, env=os.environ | {"DEMIFACE_WEBHOOK_SECRET": SECRET}) as service:
        try:
            assert receiver.has_accepted.wait(120)
        finally:
            service.kill()
    assert receiver.accepted[0]["door"] == "a"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_forwarder_and_a_flaky_receiver_lose_nothing():
    report = trials("forwards", 40)
    assert report["delivered"] == 40 and report["kills"] > 0


@pytest.mark.parametrize("password", ["1234#hunter", "1234/hunter", "1234?hunter", "p@1234/hunter"])
def test_a_password_is_never_taken_for_the_host(gallery, password):
    message = refusal(gallery.forwarder, f"https://ada:{password}@127.0.0.1/", SECRET).message
    assert "%2F" in message and "1234" not in message
