"""Taking in a form of the service's own pages."""

from fastapi import Depends, Request
from starlette.datastructures import QueryParams

from featsieve_service.api.bodies import chunks
from featsieve_service.api.errors import HttpError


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
    too_large = f"The form is over the limit of {most_bytes:,} bytes."
    return QueryParams(b"".join([chunk async for chunk in chunks(request, most_bytes, too_large)]))
