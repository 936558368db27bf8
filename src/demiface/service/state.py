"""The gallery, settings, threads and cameras that all routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from demiface.gallery import Gallery
from demiface.service.cameras import Cameras
from demiface.service.search_queue import SearchQueue
from demiface.service.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class ServiceState:
    gallery: Gallery
    settings: Settings
    threads: Executor
    cameras: Cameras
    searches: SearchQueue

    async def run(self, work: Callable[[], T]) -> T:
        """Run blocking work on a request thread, so that the event loop stays free."""
        return await asyncio.wrap_future(self.threads.submit(work))


async def _state_of(request: Request) -> ServiceState:
    return request.app.state.service


Service = Annotated[ServiceState, Depends(_state_of)]
"""The annotation by which a route asks FastAPI for the state."""
