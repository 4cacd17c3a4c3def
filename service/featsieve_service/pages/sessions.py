"""Signing a browser in, since a link cannot carry the Authorization header and a key must stay out of URLs.

The cookie holds the tenant's name, signed with the key. It opens the pages and no other part of the API, and lapses
with its key.
"""

from contextlib import suppress

from fastapi import Request, Response
from itsdangerous import BadData, URLSafeTimedSerializer

from featsieve_service.api.errors import HttpError
from featsieve_service.settings import Settings

_COOKIE = "featsieve_session"
_SESSION_SECONDS = 12 * 3600


def _signer(key: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(key, salt=_COOKIE)


def _path(request: Request) -> str:
    return str(request.scope["root_path"] or "/")


def start_session(request: Request, response: Response, key: str, tenant: str) -> None:
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    token = _signer(key).dumps(tenant)
    response.set_cookie(
        _COOKIE, token, _SESSION_SECONDS, path=_path(request), secure=secure, httponly=True, samesite="lax"
    )


def end_session(request: Request, response: Response) -> None:
    response.delete_cookie(_COOKIE, _path(request), httponly=True)


def session_tenant(request: Request, settings: Settings) -> str | None:
    if token := request.cookies.get(_COOKIE):
        for key, tenant in settings.api_keys.items():
            with suppress(BadData):
                if _signer(key).loads(token, _SESSION_SECONDS) == tenant:
                    return tenant
    return None


def refuse_foreign_form(request: Request) -> None:
    """Another site's form could otherwise sign a visitor in as someone else."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] == "same-origin"
    else:
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not own:
        raise HttpError(403, "This form came from another site. Open the service's own page and use that.")
