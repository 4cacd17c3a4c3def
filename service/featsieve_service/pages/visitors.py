"""What sets the pages apart from the rest of the API: a cookie opens them, and a browser gets errors as pages."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials

from featsieve_service.api.dependencies import Caller, bearer, tenant_of
from featsieve_service.api.errors import HttpError
from featsieve_service.pages.sessions import session_tenant
from featsieve_service.report.rendering import CONTENT_POLICY, Site, render
from featsieve_store.errors import UnknownIdError

PRIVATE = {"Cache-Control": "no-store"}
_PAGE_HEADERS = {
    **PRIVATE,
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


async def visitor(request: Request, credentials: Credentials) -> Caller:
    settings = request.app.state.settings
    signed_in = None if credentials else session_tenant(request, settings)
    request.state.tenant = signed_in or tenant_of(credentials.credentials if credentials else None, settings)
    return Caller(request.state.tenant, request)


Visiting = Annotated[Caller, Depends(visitor)]


def site_of(request: Request) -> Site:
    return Site(session_tenant(request, request.app.state.settings), request.scope["root_path"])


def page(html: str, status: int = 200, save_as: str | None = None) -> HTMLResponse:
    headers = _PAGE_HEADERS | (attachment(save_as) if save_as else {})
    return HTMLResponse(html, status, headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}))


def attachment(filename: str) -> dict[str, str]:
    """`filename` must not come from a user."""
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def sign_in_page(request: Request, destination: str, status: int = 401, refusal: str | None = None) -> HTMLResponse:
    return page(
        render("sign_in", Site(root=request.scope["root_path"]), destination=destination, refusal=refusal), status
    )


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_for_browsers(request: Request) -> Response:
            try:
                return await handle(request)
            except (HttpError, UnknownIdError) as error:
                if not request.headers.get("accept", "").startswith("text/html"):
                    raise
                status = error.status if isinstance(error, HttpError) else 404
                if status == 401:
                    return sign_in_page(request, request.scope["path"].removeprefix(request.scope["root_path"]))
                return page(render("error", site_of(request), title=HTTPStatus(status).phrase, detail=error), status)

        return handle_for_browsers
