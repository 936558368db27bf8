"""A real server on loopback, in a thread of the test's process."""

import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
from samples import encoded

import demiface
from demiface.service import Settings, create_app
from demiface.service.server import Address, server_for

SECONDS_TO_HANG = 90
"""Every wait in these tests is for something that must come. This limit only ends a test that hangs."""
TOKEN, KIOSK_TOKEN = "owner-token", "kiosk-token"
KIOSK = {"Authorization": f"Bearer {KIOSK_TOKEN}"}
AWKWARD_NAMES = [
    "<img src=x onerror=\"document.title='ran'\">",
    "O'Neil; DROP",
    "../x",
    "=1+1 $photos",
    "李 José",
]


def client_of(url, token=TOKEN, **options):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=SECONDS_TO_HANG, trust_env=False, **options)


@contextmanager
def serving(path, port=0, token=TOKEN, kiosk_token=KIOSK_TOKEN, **settings):
    """Gives a client that holds the owner's token."""
    address = Address(port=port)
    with demiface.Gallery(path) as gallery, address.listen() as listener:
        server = server_for(create_app(gallery, Settings(token, kiosk_token, **settings)), address)
        url = address.url(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with client_of(url, token) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(SECONDS_TO_HANG)
            assert not thread.is_alive(), "the server did not stop"


def contents(photo):
    return (
        photo.read_bytes()
        if isinstance(photo, Path)
        else photo
        if isinstance(photo, bytes)
        else encoded(photo)
    )


def post(client, route, *photos, reference=None, headers=None, **fields):
    files = [("photo", (f"{number}.png", contents(photo))) for number, photo in enumerate(photos)]
    if reference is not None:
        files.append(("reference", ("reference.png", contents(reference))))
    given = {field: value for field, value in fields.items() if value is not None}
    return client.post(route, files=files, data=given, headers=headers)


def post_frames(client, clock, photo, count, query="camera=front", headers=KIOSK):
    """Sends a photo so many times, as a camera does at five frames a second. Gives the answers."""
    answers = []
    for _ in range(count):
        clock.advance(0.2)
        answers.append(post(client, f"/visits?{query}", photo, headers=headers))
    return answers


def names_in(client):
    """How many photos each person has."""
    return {person["person"]: len(person["photos"]) for person in client.get("/people").json()}


def refusal(response):
    return response.status_code, response.json()["error"]["code"]
