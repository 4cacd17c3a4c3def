"""The sessions of browsers. Redis holds only digests, from which neither a token nor an API key can be had."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping

from featsieve_store.connection import AsyncConnection


class Sessions:
    """Starts, checks and ends them."""

    def __init__(self, connection: AsyncConnection) -> None:
        self._call = connection.call

    async def start(self, api_key: str, tenant: str, seconds: int) -> str:
        """The token that stands for the new session."""
        token = secrets.token_urlsafe()
        await self._call("start_session", id=_id(token), proof=_proof(token, api_key, tenant), seconds=seconds)
        return token

    async def tenant(self, token: str, api_keys: Mapping[str, str]) -> str | None:
        """None once the session has ended, or the key that started it has been withdrawn."""
        proof = (await self._call("get_session", id=_id(token))).get("proof")
        return next((tenant for key, tenant in api_keys.items() if _proof(token, key, tenant) == proof), None)

    async def end(self, token: str) -> None:
        await self._call("end_session", id=_id(token))


def _id(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _proof(token: str, api_key: str, tenant: str) -> str:
    return hmac.new(token.encode(), f"{tenant} {api_key}".encode(), "sha256").hexdigest()
