"""Who opens a page: a caller with an API key, or a browser that has signed in."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials

from featsieve_service.api.dependencies import Caller, bearer, tenant_of

COOKIE = "featsieve_session"

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


async def visitor(request: Request, credentials: Credentials) -> Caller:
    state, token, signed_in = request.app.state, request.cookies.get(COOKIE), None
    if token and not credentials:
        signed_in = request.state.signed_in = await state.store.sessions.tenant(token, state.settings.api_keys)
    request.state.tenant = signed_in or tenant_of(credentials.credentials if credentials else None, state.settings)
    return Caller(request.state.tenant, request)


Visiting = Annotated[Caller, Depends(visitor)]
