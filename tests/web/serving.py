"""A real server on loopback, in a thread of the test's process."""

import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
from samples import encoded

import demiface
from demiface.service import Settings, create_app
from demiface.service.listening import Address, server_for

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
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, **options)


@contextmanager
def serving(path, **settings):
    """Gives a client that holds the owner's token."""
    address = Address(port=0)
    with demiface.Gallery(path) as gallery, address.listen() as listener:
        server = server_for(create_app(gallery, Settings(TOKEN, KIOSK_TOKEN, **settings)), address)
        url = address.url(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with client_of(url) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def contents(photo):
    return (
        photo.read_bytes()
        if isinstance(photo, Path)
        else photo
        if isinstance(photo, bytes)
        else encoded(photo)
    )


def post(client, route, *photos, name=None, headers=None):
    files = [("photo", (f"{number}.png", contents(photo))) for number, photo in enumerate(photos)]
    return client.post(route, files=files, data=None if name is None else {"name": name}, headers=headers)


def refusal(response):
    return response.status_code, response.json()["error"]["code"]
