"""The command `forward`, and forwarding within `serve`."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

import demiface
from demiface.cli.options import GalleryPath
from demiface.cli.output import say

if TYPE_CHECKING:
    from demiface.gallery.check_ins.forwarding import Forwarder


def forward(
    gallery: GalleryPath,
    url: Annotated[str, typer.Argument(metavar="URL", envvar="DEMIFACE_WEBHOOK_URL", help="The receiver.")],
    after: Annotated[
        int, typer.Option(metavar="ID", min=0, help="Never send the entries up to this id to this URL.")
    ] = 0,
    plain_http: Annotated[
        bool,
        typer.Option("--plain-http", help="Allow http:// to another machine, on a network that you trust."),
    ] = False,
) -> None:
    """Post each check-in to another system as JSON, in order, until stopped.

    Each is signed with DEMIFACE_WEBHOOK_SECRET, as Standard Webhooks has it, and is sent until it is
    accepted. A new URL first gets what is in the log already.

    \b
    Example:
      demiface forward staff.db https://hr.example.org/check-ins
    """
    secret = checked_secret(url, plain_http)
    with demiface.Gallery(gallery, create=False) as people:
        forwarder = people.forwarder(url, secret, after=after, plain_http=plain_http)
        say(f"Forwarding the check-ins of {gallery} to {forwarder.receiver.title}. Ctrl+C stops it.")
        with suppress(KeyboardInterrupt):
            forwarder.run()


def checked_secret(url: str, plain_http: bool = False) -> str:
    """The signing secret, once it and the URL have been checked.

    Call this before opening the gallery. If the arguments were swapped, that would print the URL's password.
    """
    from demiface.io.webhooks import Receiver

    secret = os.environ.get("DEMIFACE_WEBHOOK_SECRET", "")
    Receiver(url, secret, plain_http)
    return secret


@contextmanager
def in_background(forwarder: Forwarder | None) -> Iterator[None]:
    """Forward on a thread. A post that is unfinished at the end is sent again at the next start."""
    stop = threading.Event()
    if forwarder:
        say(f"Forwarding check-ins to {forwarder.receiver.title}.")
        threading.Thread(target=forwarder.run, args=(stop,), name="forward", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
