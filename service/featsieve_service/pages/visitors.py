"""Who opens a page: a caller with an API key, or a browser that has signed in."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials

from featsieve_service.api.dependencies import Caller, bearer, tenant_of

COOKIE = "featsieve_session"

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


async def visitor(request: Request, credentials: Credentials) -> Caller:
    """A key comes before a session."""
    state = request.app.state
    token = request.cookies.get(COOKIE)
    signed_in = None
    if token and not credentials:
        signed_in = await state.store.sessions.tenant(token, state.settings.api_keys)
        request.state.signed_in = signed_in
    request.state.tenant = signed_in or tenant_of(credentials.credentials if credentials else None, state.settings)
    return Caller(request.state.tenant, request)


Visiting = Annotated[Caller, Depends(visitor)]
