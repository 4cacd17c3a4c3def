"""Signing a browser in and out, since a link cannot carry the Authorization header and a key must stay out of URLs.

The cookie holds a random token. It opens the pages and no other part of the API, and lapses with its key.
"""

import re

from fastapi import APIRouter, Request, Response

from featsieve_service.api.dependencies import tenant_of
from featsieve_service.api.errors import HttpError
from featsieve_service.pages.forms import OWN_FORMS_ONLY, read_form
from featsieve_service.pages.replies import see_other, sign_in_page
from featsieve_service.pages.visitors import COOKIE

router = APIRouter(include_in_schema=False, dependencies=OWN_FORMS_ONLY)

_SESSION_SECONDS = 12 * 3600
_MOST_FORM_BYTES = 8192
_OWN_PAGE = re.compile(r"/v1/(jobs|batches)/\w+/report", re.ASCII)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    form = await read_form(request, _MOST_FORM_BYTES)
    key = form.get("key", "").strip()
    destination = form.get("destination", "")
    if not _OWN_PAGE.fullmatch(destination):
        destination = "/"
    try:
        request.state.tenant = tenant_of(key, request.app.state.settings)
    except HttpError:
        return sign_in_page(request, destination, refusal="That API key is not known.")
    await _end_session(request)
    token = await request.app.state.store.sessions.start(key, request.state.tenant, _SESSION_SECONDS)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response = see_other(request, destination)
    response.set_cookie(
        COOKIE, token, _SESSION_SECONDS, path=_path(request), secure=secure, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    await _end_session(request)
    response = see_other(request, "/")
    response.delete_cookie(COOKIE, _path(request), httponly=True)
    return response


async def _end_session(request: Request) -> None:
    if token := request.cookies.get(COOKIE):
        await request.app.state.store.sessions.end(token)


def _path(request: Request) -> str:
    return str(request.scope["root_path"] or "/")
