"""List, enrol, correct and erase people."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from demiface import Entry
from demiface.gallery import Gallery
from demiface.io import lines
from demiface.service import schema
from demiface.service.refusals import Refusal, line_response
from demiface.service.state import Service
from demiface.service.uploads import read_form

router = APIRouter(prefix="/people")
Id = Annotated[str, Path(description="The `id` that the list gives, which is not a name or a staff number.")]
_DETAILS = ("label", "consent", "expires")


@router.get("", response_model=list[lines.Person])
async def list_people(service: Service, options: Annotated[schema.ListOptions, Query()]) -> JSONResponse:
    """Everyone who is enrolled, in order of name, or a page of them. `X-Total-Count` counts all who fit."""

    def work() -> JSONResponse:
        if options.person is not None:
            people = [service.gallery.person(options.person)] if options.person in service.gallery else []
            total = len(people)
        else:
            page = service.gallery.find_people(options.search, offset=options.offset, limit=options.limit)
            people, total = list(page.people), page.total
        return JSONResponse([person.to_dict() for person in people], headers={"X-Total-Count": str(total)})

    return await service.run(work)


@router.post(
    "",
    status_code=201,
    response_model=lines.Enrolment,
    responses={
        200: {"model": lines.Enrolment, "description": "This photo was there already, or it was a dry run."}
    },
    openapi_extra=schema.upload("name", *_DETAILS, required=("name",), several=False),
)
async def enrol(
    request: Request, service: Service, options: Annotated[schema.EnrolOptions, Query()]
) -> JSONResponse:
    """Enrol one photo, of a new person or a known one. It is on disk when the answer comes."""
    form = await read_form(request, "name", *_DETAILS)
    label, consent, expires = (form.fields.get(field) or None for field in _DETAILS)
    entry = Entry(
        form.name, form.only_photo, label, consent, expires, options.edges, must_match=options.must_match
    )

    def work() -> JSONResponse:
        (line,) = service.gallery.enrol_all([entry], **options.model_dump(exclude={"box", "must_match"}))
        return line_response(line, 201 if line.added and not options.dry_run else 200)

    return await service.run(work)


@router.get("/{id}", response_model=lines.Person)
async def show_person(id: Id, service: Service) -> JSONResponse:
    return await service.run(lambda: JSONResponse(service.gallery.person(_parsed_id(id)).to_dict()))


@router.get(
    "/{id}/photos/{photo}",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}, "description": "The face, as it is stored."}},
)
async def show_photo(id: Id, photo: int, service: Service) -> Response:
    return await service.run(
        lambda: Response(service.gallery.picture(_parsed_id(id), photo), media_type="image/png")
    )


@router.patch("/{id}", response_model=lines.Person)
async def correct(
    id: Id, changes: schema.Changes, service: Service, options: Annotated[schema.PersonOptions, Query()]
) -> JSONResponse:
    """Rename, label or merge. Fields that are left out stay as they are, and null clears one."""

    def work() -> JSONResponse:
        person_id = _id_to_change(service.gallery, id, options.person)
        return JSONResponse(
            service.gallery.update(person_id, **changes.model_dump(exclude_unset=True)).to_dict()
        )

    return await service.run(work)


@router.post("/{id}/merge", response_model=schema.Merged)
async def merge(
    id: Id, asked: schema.Merge, service: Service, options: Annotated[schema.MergeOptions, Query()]
) -> JSONResponse:
    """Join two entries of one person. A staff number is kept, unless the fields sent say otherwise."""

    def work() -> JSONResponse:
        gallery, changes = service.gallery, asked.model_dump(exclude_unset=True, exclude={"other"})
        person_id = _id_to_change(gallery, id, options.person)
        joined = gallery.merge(person_id, asked.other, dry_run=options.dry_run, **changes).to_dict()
        more = {"faces_differ": gallery.faces_differ(person_id, asked.other)} if options.dry_run else {}
        return JSONResponse({**joined, **more})

    return await service.run(work)


@router.post("/{id}/undo", response_model=lines.Erasure)
async def undo_enrolment(
    id: Id, undo: schema.Undo, service: Service, options: Annotated[schema.PersonOptions, Query()]
) -> JSONResponse:
    """Take an enrolment back: its photo, and the label and dates that came with it."""

    def work() -> JSONResponse:
        person_id = _id_to_change(service.gallery, id, options.person)
        return JSONResponse(service.gallery.undo_enrolment(person_id, **dict(undo)).to_dict())

    return await service.run(work)


@router.delete("/{id}", response_model=lines.Erasure)
async def erase(id: Id, service: Service, options: Annotated[schema.EraseOptions, Query()]) -> JSONResponse:
    """Erase a person, or one of their photos, leaving no trace in the gallery's file. Says whom it erased."""

    def work() -> JSONResponse:
        person_id = _id_to_change(service.gallery, id, options.person)
        erasure = service.gallery.remove(person_id, photo=options.photo, keep_person=options.keep_person)
        return JSONResponse(erasure.to_dict())

    return await service.run(work)


def _parsed_id(id: str) -> int:
    """Leading zeros are refused, so that staff number 000042 is never taken for id 42."""
    if not (id.isascii() and id.isdigit() and len(id) <= 40 and str(int(id)) == id):
        raise Refusal(
            422,
            "bad_option",
            "The path takes a person's id, not their name or staff number. GET /people?person=NAME gives it.",
        )
    return int(id)


def _id_to_change(gallery: Gallery, id: str, name: str | None) -> int:
    """The id in the path. It is refused if the caller may have meant another person."""
    number = _parsed_id(id)
    holder = gallery.person(number)
    if name is not None and (name not in gallery or gallery.person(name).id != number):
        raise Refusal(409, "other_person", f"The id {id} belongs to {holder.name}. Nothing was changed.")
    if name is None and id in gallery and (namesake := gallery.person(id)).id != number:
        raise Refusal(
            409,
            "ambiguous_id",
            f"{id} is the id of {holder.name}, and also the name of the person with the id {namesake.id}. "
            "Send the id of the one you mean, with ?person=NAME.",
        )
    return number
