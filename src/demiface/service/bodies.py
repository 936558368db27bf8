"""Limits the size of each request's body, and the time that it may take to arrive."""

import asyncio

from starlette.types import Message, Receive

from demiface.service.refusals import Refusal
from demiface.service.settings import Settings

CLOSING_SECONDS = 1.0
"""The time that an upload may still take once the service begins to stop."""


class Bodies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waits: set[asyncio.Timeout] = set()
        self._closes = float("inf")

    def require_size(self, size: int) -> None:
        if size > (most := self._settings.most_bytes):
            raise Refusal(
                413, "upload_too_large", f"A request may hold {most / 1e6:g} MB. Send a smaller photo."
            )

    def limited(self, receive: Receive) -> Receive:
        """Wrap `receive` to enforce the limits. It counts bytes, as a chunked request states no length."""
        seconds = self._settings.upload_seconds
        deadline, size, whole = asyncio.get_running_loop().time() + seconds, 0, False

        async def receive_limited() -> Message:
            nonlocal size, whole
            if whole:
                return await receive()
            message = await self._next(receive, deadline)
            if message is None and self._closes < deadline:
                raise Refusal(
                    503, "busy", "The service is stopping, and nothing was done. Send it again later."
                )
            if message is None or message["type"] == "http.disconnect":
                raise Refusal(408, "upload_unfinished", f"The upload did not arrive within {seconds:g} s.")
            size, whole = size + len(message.get("body", b"")), not message.get("more_body")
            self.require_size(size)
            return message

        return receive_limited

    def close(self) -> None:
        """Give up soon on every upload, so that a stalled one does not delay the shutdown."""
        self._closes = asyncio.get_running_loop().time() + CLOSING_SECONDS
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(self._closes)

    async def _next(self, receive: Receive, deadline: float) -> Message | None:
        wait = asyncio.timeout_at(min(deadline, self._closes))
        try:
            async with wait:
                self._waits.add(wait)
                return await receive()
        except TimeoutError:
            return None
        finally:
            self._waits.discard(wait)
