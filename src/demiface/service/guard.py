"""Checks each request before its body is read: its Host, Origin, token and size, and the queue's length."""

from __future__ import annotations

import logging
import secrets
import traceback
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demiface.service import page_files
from demiface.service.bodies import Bodies
from demiface.service.refusals import Refusal
from demiface.service.settings import LOOPBACK_NAMES, Settings

OPEN_PATHS = ("/health", *page_files.PATHS)
KIOSK_PATHS = ("/identify", "/verify", "/check", "/visits", "/session", "/openapi.json")
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
log = logging.getLogger("uvicorn.error")


class Guard:
    """Wraps the whole application, so that a new route needs the full token unless it is listed above."""

    def __init__(self, app: ASGIApp, settings: Settings, bodies: Bodies) -> None:
        self.app, self.settings, self.bodies = app, settings, bodies
        self.hosts = {*LOOPBACK_NAMES, *(host.lower() for host in settings.hosts)}
        self.admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        try:
            await self._serve(scope, receive, send_with_headers)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        except Exception as fault:
            # The exception's message is not logged, because it may contain a person's name.
            log.error("%s at\n%s", type(fault).__name__, "".join(traceback.format_tb(fault.__traceback__)))
            failed = Refusal(500, "internal", "The service failed on this request. Its log says where.")
            await failed.response()(scope, receive, send_with_headers)
        return None

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._check_host(headers)
        if scope["path"] in OPEN_PATHS:
            return await self.app(scope, receive, send)
        kiosk = self._is_kiosk(headers)
        if kiosk and scope["path"] not in KIOSK_PATHS:
            raise Refusal(403, "kiosk", "The kiosk token can only search.")
        scope.setdefault("state", {})["kiosk"] = kiosk
        self.bodies.require_size(int(headers.get("content-length", 0)))
        if self.admitted >= self.settings.workers + self.settings.queue:
            raise Refusal(503, "busy", "The queue is full, and nothing was done. Try again in a second.")
        self.admitted += 1
        try:
            return await self.app(scope, self.bodies.limited(receive), send)
        finally:
            self.admitted -= 1

    def _check_host(self, headers: Headers) -> None:
        """Stop other sites from calling through a visitor's browser, directly or by DNS rebinding."""
        host = headers.get("host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        if name not in self.hosts or "@" in host:
            raise Refusal(
                400,
                "wrong_host",
                "The service does not answer to this host name. Whoever runs it can allow it.",
            )
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "wrong_origin", "Pages from other sites may not call this service.")

    def _is_kiosk(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(401, "no_token", "Send the header Authorization: Bearer TOKEN.")
        for kiosk, token in (False, self.settings.token), (True, self.settings.token_for_kiosk):
            if secrets.compare_digest(given.strip().encode(), token.encode()):
                return kiosk
        raise Refusal(401, "wrong_token", "This token is not the service's.")
