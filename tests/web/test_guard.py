import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from samples import PEOPLE, face

import demiface
from demiface.results import PeoplePage
from demiface.service import Settings
from demiface.service.server import Address
from web.serving import KIOSK, SECONDS_TO_HANG, TOKEN, client_of, post, refusal, serving

PHOTO = face(PEOPLE[0], 2)
SEARCHING = [
    ("POST", "/identify"),
    ("POST", "/verify"),
    ("POST", "/check"),
    ("POST", "/visits"),
    ("GET", "/openapi.json"),
]
MANAGING = [
    ("GET", "/people"),
    ("POST", "/people"),
    ("DELETE", "/people/1"),
    ("PATCH", "/people/1"),
    ("GET", "/people/1"),
    ("GET", "/people/1/photos/1"),
    ("GET", "/log"),
    ("GET", "/anything"),
]


def test_only_the_page_and_health_are_open(service):
    with client_of(service.base_url) as anyone:
        del anyone.headers["Authorization"]
        for method, route in SEARCHING + MANAGING:
            assert refusal(anyone.request(method, route, params={"token": TOKEN})) == (401, "no_token")
            for token in b"owner", b"owner-token2", b"\xe9":
                answer = anyone.request(method, route, headers={"Authorization": b"Bearer " + token})
                assert refusal(answer) == (401, "wrong_token")
        assert anyone.get("/health").json() == {"status": "ok"}
        page = anyone.get("/")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert TOKEN not in page.text


def test_the_kiosk_token_cannot_manage(service):
    for method, route in MANAGING:
        assert refusal(service.request(method, route, headers=KIOSK)) == (403, "kiosk")


def test_a_request_under_another_host_name_is_refused(service, staff_of):
    for host in "elsewhere.test", "localhost.elsewhere.test", "elsewhere.test@localhost", "[", "":
        for route in "/", "/people":
            assert refusal(service.get(route, headers={"Host": host})) == (400, "wrong_host")
    for host in "localhost:8000", "LOCALHOST", "[::1]:8000":
        assert service.get("/people", headers={"Host": host}).status_code == 200
    with serving(staff_of("deep"), hosts=("Door.test",)) as client:
        assert client.get("/people", headers={"Host": "door.test", "Origin": "https://door.test"}).is_success


def test_other_sites_are_refused_and_offered_no_cors(service):
    for origin in "http://elsewhere.test", "null", "http://127.0.0.1:1":
        for method in "GET", "OPTIONS":
            headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            answer = service.request(method, "/people", headers=headers)
            assert refusal(answer) == (403, "wrong_origin")
            assert not any(name.startswith("access-control") for name in answer.headers)
    own = service.get("/people", headers={"Origin": str(service.base_url).rstrip("/")})
    assert (own.status_code, own.headers["cache-control"]) == (200, "no-store")


@contextmanager
def begun_upload(client, length, token=TOKEN):
    """A request whose body never comes. Gives the stream of its answer."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), SECONDS_TO_HANG) as connection:
        connection.sendall(
            f"POST /identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        with connection.makefile() as answer:
            yield answer


@pytest.mark.parametrize(("length", "token", "status"), [(10**12, TOKEN, " 413 "), (1000, "wrong", " 401 ")])
def test_a_refusal_comes_before_the_body(service, length, token, status):
    with begun_upload(service, length, token) as answer:
        assert status in answer.readline()


def test_the_size_limit_holds_without_a_stated_length(staff_of):
    start = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    with serving(staff_of("deep"), most_bytes=100_000) as client:
        answer = client.post("/identify", content=iter([start, *[bytes(10_000)] * 20]), headers=form)
        assert refusal(answer) == (413, "upload_too_large")
        changes = iter([b'{"label": "', *[b"a" * 10_000] * 20, b'"}'])
        answer = client.patch("/people/1", content=changes, headers={"Content-Type": "application/json"})
        assert refusal(answer) == (413, "upload_too_large")
        assert post(client, "/identify", PHOTO).is_success


def has_room(client):
    """A request's place is freed just after its connection ends, so this asks until it is."""
    return any(client.get("/people").is_success or time.sleep(0.05) for _ in range(20 * SECONDS_TO_HANG))


def test_a_stalled_or_abandoned_upload_gives_up_its_place(staff_of):
    with serving(staff_of("deep"), workers=1, queue=0, upload_seconds=0.05) as client:
        with begun_upload(client, 1000) as answer:
            assert " 408 " in answer.readline()
        assert has_room(client)
    with serving(staff_of("deep"), workers=1, queue=0, upload_seconds=10 * SECONDS_TO_HANG) as client:
        with begun_upload(client, 1000):
            pass
        assert has_room(client)


def test_a_stalled_upload_is_sent_away_when_the_service_stops(staff_of):
    with ExitStack() as stack:
        with serving(staff_of("deep"), upload_seconds=600) as client:
            answer = stack.enter_context(begun_upload(client, 1000))
            assert client.get("/people").is_success
        assert " 503 " in answer.readline()


def test_connections_send_small_answers_at_once():
    with Address(port=0).listen() as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_kiosk_has_a_token_that_follows_from_the_operators(staff_of):
    assert (
        Settings("one").token_for_kiosk == Settings("one").token_for_kiosk != Settings("two").token_for_kiosk
    )
    with serving(staff_of("deep"), kiosk_token=None) as client:
        token = client.get("/session").json()["kiosk_token"]
        with client_of(client.base_url, token) as kiosk:
            session = kiosk.get("/session")
            assert session.json()["kiosk"] and TOKEN not in session.text
            assert refusal(kiosk.get("/people")) == (403, "kiosk")


def test_a_full_queue_answers_503_and_recovers(staff_of, monkeypatch):
    go_on, refused = threading.Event(), threading.Semaphore(0)

    def ask(_):
        answer = client.get("/people")
        if answer.status_code == 503 and answer.headers["retry-after"]:
            refused.release()
        return answer.status_code

    monkeypatch.setattr(
        demiface.Gallery, "find_people", lambda *_, **__: go_on.wait(SECONDS_TO_HANG) and PeoplePage((), 0)
    )
    with serving(staff_of("deep"), workers=1, queue=2) as client, ThreadPoolExecutor(8) as clients:
        statuses = clients.map(ask, range(8))
        assert all(refused.acquire(timeout=SECONDS_TO_HANG) for _ in range(5))
        assert client.get("/health").is_success
        go_on.set()
        assert sorted(statuses) == [200] * 3 + [503] * 5
        assert client.get("/people").is_success


def test_a_fault_is_logged_without_its_message(staff_of, monkeypatch, capsys):
    def fail(*_, **__):
        raise KeyError("ada lovelace".title())

    monkeypatch.setattr(demiface.Gallery, "find_people", fail)
    with serving(staff_of("deep")) as client:
        answer = client.get("/people")
    log = capsys.readouterr().err
    assert refusal(answer) == (500, "internal")
    assert "KeyError" in log
    assert "Ada Lovelace" not in log + answer.text
