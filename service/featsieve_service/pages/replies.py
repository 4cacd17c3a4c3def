"""What a browser is sent: pages, files and redirects, and errors as pages."""

import json
import re
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from featsieve_service.api.errors import MEDIA_TYPE
from featsieve_service.pages.rendering import CONTENT_POLICY, Site, render

_PRIVATE = {"Cache-Control": "no-store"}
_PAGE_HEADERS = {
    **_PRIVATE,
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_FOR_PROGRAMS = re.compile(r"/v1/(?!.*(/report|\.csv)$)")


def site_of(request: Request) -> Site:
    return Site(getattr(request.state, "signed_in", None), request.scope.get("root_path", ""))


def page(html: str, status: int = 200, save_as: str | None = None) -> HTMLResponse:
    """With `save_as`, the browser saves it under that name and does not show it."""
    headers = dict(_PAGE_HEADERS)
    if save_as:
        headers |= attachment(save_as)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return HTMLResponse(html, status, headers)


def attachment(filename: str) -> dict[str, str]:
    """As RFC 6266 has it: the name in UTF-8, and before that in ASCII for the programs that read no other."""
    plain = re.sub(r"[^\w.-]", "_", filename, flags=re.ASCII)
    own = "" if plain == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    return _PRIVATE | {"Content-Disposition": f'attachment; filename="{plain}"{own}'}


def see_other(request: Request, path: str) -> RedirectResponse:
    return RedirectResponse(site_of(request).root + path, 303, _PRIVATE)


def sign_in_page(request: Request, destination: str, status: int = 401, refusal: str | None = None) -> HTMLResponse:
    return page(render("sign_in", Site(root=site_of(request).root), destination=destination, refusal=refusal), status)


class ErrorsAsPages:
    """Shows a browser any problem as a page, whichever layer raised it. The API's own calls always answer in JSON."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not Headers(scope=scope).get("accept", "").startswith("text/html"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        withheld: Headers | None = None  # Those of a problem, until its body comes.

        async def send_as_page(message: Message) -> None:
            nonlocal withheld
            if withheld:
                reply = _error_page(request, message["body"])
                reply.raw_headers += [each for each in withheld.raw if each[0].decode() not in reply.headers]
                return await reply(scope, receive, send)
            headers = Headers(raw=message.get("headers", []))
            if headers.get("content-type") == MEDIA_TYPE and not _FOR_PROGRAMS.match(_own_path(request)):
                withheld = headers
            else:
                await send(message)

        await self._app(scope, receive, send_as_page)


def _own_path(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(site_of(request).root)


def _error_page(request: Request, body: bytes) -> HTMLResponse:
    problem = json.loads(body)
    if problem["status"] == 401:
        return sign_in_page(request, _own_path(request))
    return page(render("error", site_of(request), title=problem["title"], detail=problem["detail"]), problem["status"])
