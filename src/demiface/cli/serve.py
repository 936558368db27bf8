"""The command `serve`."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import demiface
from demiface.cli.forward import checked_secret, in_background
from demiface.cli.options import (
    FalseMatchOption,
    GalleryPath,
    ModelsOption,
    NetworkOption,
    RecipeOption,
    ScalingOption,
    network_of,
)
from demiface.cli.output import counted, say
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH


def serve(
    gallery: GalleryPath,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback this needs TLS.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Answer to this host name too. Repeatable.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A certificate, as PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    plain_http: Annotated[
        bool, typer.Option("--plain-http", help="Allow --host without TLS, behind a proxy that encrypts.")
    ] = False,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest request.")] = 32,
    queue: Annotated[
        int, typer.Option(min=0, metavar="N", help="Requests that may wait; the next gets 503.")
    ] = 32,
    false_match: FalseMatchOption = SEARCH_FALSE_MATCH,
    verify_false_match: Annotated[
        float, typer.Option(metavar="RATE", help="The same, for /verify.")
    ] = VERIFY_FALSE_MATCH,
    log: Annotated[bool, typer.Option("--log", help="Record each match in the gallery's log.")] = False,
    attended: Annotated[
        bool, typer.Option("--attended", help="Someone watches the cameras, so a match need not be live.")
    ] = False,
    forward: Annotated[
        str | None, typer.Option(metavar="URL", help="Post each check-in there, as `forward` does.")
    ] = None,
    recipe: RecipeOption = None,
    network: NetworkOption = None,
    scaling: ScalingOption = None,
    models: ModelsOption = None,
) -> None:
    """Offer a gallery over HTTP, with a web page for the reception desk and a hands-free kiosk.

    DEMIFACE_TOKEN sets the token; without it, one is made and printed in a link. DEMIFACE_KIOSK_TOKEN sets
    the kiosk's, which can only search. The gallery is created if it is missing.

    \b
    Examples:
      demiface serve staff.db --log
      curl -H "Authorization: Bearer $DEMIFACE_TOKEN" -F photo=@door.jpg 127.0.0.1:8000/identify
    """
    from demiface.service import Settings, create_app
    from demiface.service.server import Address, server_for

    given, kiosk = (os.environ.get(name, "").strip() for name in ("DEMIFACE_TOKEN", "DEMIFACE_KIOSK_TOKEN"))
    address = Address(host, port, tls_cert, tls_key, plain_http)
    settings = Settings(
        token=given or secrets.token_urlsafe(24),
        kiosk_token=kiosk or None,
        hosts=(host, *(allow_host or ())),
        most_bytes=max_upload * 1_000_000,
        queue=queue,
        false_match=false_match,
        verify_false_match=verify_false_match,
        log=log,
        attended=attended,
    )
    secret = "" if forward is None else checked_secret(forward)
    with (
        address.listen() as listener,
        demiface.Gallery(
            gallery, recipe=recipe, models=models, network=network_of(network, scaling)
        ) as people,
    ):
        server = server_for(create_app(people, settings), address)
        forwarder = None if forward is None else people.forwarder(forward, secret)
        enrolled = counted(len(people), "person", "people")
        say(f"Serving {gallery}: {enrolled}, {people.recipe} recipe. Ctrl+C stops it.")
        # A browser never sends what follows the #, so the token reaches no log and no Referer header.
        print(
            address.url(listener.getsockname()[1]) + ("" if given else f"#token={settings.token}"), flush=True
        )
        with suppress(KeyboardInterrupt), in_background(forwarder):
            server.run([listener])
