"""The searches of one photo that wait for a thread. A busy service runs several of them as one batch."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import JSONResponse

from demiface.executors import batch
from demiface.gallery import Gallery
from demiface.io.sources import Source
from demiface.results import PhotoResult


@dataclass(frozen=True, eq=False)
class _Search:
    photo: Source
    options: dict[str, Any]
    respond: Callable[[PhotoResult], JSONResponse]
    response: Future[JSONResponse] = field(default_factory=Future)


class SearchQueue:
    """A search never waits for others to arrive. It is grouped only with those that are waiting already."""

    def __init__(self, gallery: Gallery, threads: Executor, thread_count: int) -> None:
        self._gallery, self._threads, self._thread_count = gallery, threads, thread_count
        self._waiting: list[_Search] = []
        self._lock = threading.Lock()

    async def identify(
        self, photo: Source, options: dict[str, Any], respond: Callable[[PhotoResult], JSONResponse]
    ) -> JSONResponse:
        """Search with these options of `Gallery.identify_all`, and call `respond` on a request thread."""
        search = _Search(photo, options, respond)
        with self._lock:
            self._waiting.append(search)
        self._threads.submit(self._take_turn, search)
        return await asyncio.wrap_future(search.response)

    def _take_turn(self, first: _Search) -> None:
        group = self._group_of(first)
        if len(group) > 1:
            # If the group fails, its searches are repeated alone, so that each client gets its own error.
            with suppress(Exception):
                self._run(group)
        for search in group:
            if not search.response.done():
                try:
                    self._run([search])
                except Exception as error:
                    search.response.set_exception(error)

    def _group_of(self, first: _Search) -> list[_Search]:
        """Take this search and some that have the same options. The other threads keep their share."""
        with self._lock:
            # An earlier group took it. Giving its turn to a newer search would delay the other routes.
            if first not in self._waiting:
                return []
            size = min(len(self._waiting) // self._thread_count + 1, batch.GROUP_SIZE)
            alike = (each for each in self._waiting if each.options == first.options and each is not first)
            group = [first, *alike][:size]
            self._waiting = [each for each in self._waiting if each not in group]
        return [each for each in group if each.response.set_running_or_notify_cancel()]

    def _run(self, group: list[_Search]) -> None:
        with batch.on_this_thread():
            lines = list(self._gallery.identify_all([each.photo for each in group], **group[0].options))
        for search, line in zip(group, lines, strict=True):
            try:
                search.response.set_result(search.respond(line))
            except Exception as error:
                search.response.set_exception(error)
