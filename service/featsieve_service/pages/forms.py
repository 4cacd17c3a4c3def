"""Taking in a form of the service's own pages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, Request
from starlette.datastructures import ImmutableMultiDict, QueryParams, UploadFile

from featsieve_service.api.bodies import MOST_JSON_BYTES, chunks, media_type
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import HttpError
from featsieve_service.api.uploads import MULTIPART, received


async def _refuse_foreign_form(request: Request) -> None:
    """Another site's form could otherwise act in a visitor's name, or sign them in as someone else."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] == "same-origin"
    else:
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not own:
        raise HttpError(403, "This form came from another site. Open the service's own page and use that.")


OWN_FORMS_ONLY = [Depends(_refuse_foreign_form)]


async def read_form(request: Request, most_bytes: int) -> QueryParams:
    """The controls of a form that has no file."""
    too_large = f"The form is over the limit of {most_bytes:,} bytes."
    return QueryParams(b"".join([chunk async for chunk in chunks(request, most_bytes, too_large)]))


@asynccontextmanager
async def form_with_file(caller: Caller) -> AsyncIterator[tuple[ImmutableMultiDict[str, str], UploadFile | None]]:
    """The controls of a form, and its file if one was sent."""
    if media_type(caller.request) != MULTIPART:
        yield await read_form(caller.request, MOST_JSON_BYTES), None
        return
    async with received(caller) as (file, fields):
        pairs = []
        for name, values in fields.items():
            pairs += [(name, str(value)) for value in (values if isinstance(values, list) else [values])]
        # Where no file was chosen, a browser sends an empty one with no name.
        yield ImmutableMultiDict(pairs), file if file.filename else None
