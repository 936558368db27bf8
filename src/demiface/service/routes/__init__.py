"""The routes. Each reads its form on the event loop, and hands the library's work to a thread."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from demiface.service import schema
from demiface.service.routes import attendance, check_ins, misses, people, searching, visits

router = APIRouter(
    # The guard has checked the token already. This only declares the token in /openapi.json.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        "4XX": {"model": schema.Refused, "description": "The request cannot be used; `error` says why."},
        503: {"model": schema.Refused, "description": "Busy. Send it again."},
    },
    generate_unique_id_function=lambda route: route.name,
)
for _part in searching, people, visits, check_ins, attendance, misses:
    router.include_router(_part.router)
