"""What the routes work with."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from demiface.gallery import Gallery
from demiface.service.cameras import Cameras
from demiface.service.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class ServiceState:
    gallery: Gallery
    settings: Settings
    threads: Executor
    cameras: Cameras

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.threads.submit(work))


async def _desk(request: Request) -> ServiceState:
    return request.app.state.desk


AtDesk = Annotated[ServiceState, Depends(_desk)]
