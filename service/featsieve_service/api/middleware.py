"""What every request passes through: an id, a log line, a timing, the guard of a service without keys, and the
proxy's address.
"""

import logging
import re
import secrets
import time
from urllib.parse import urlsplit

from prometheus_client import Histogram
from pydantic import HttpUrl
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from featsieve_service.api.errors import error_response
from featsieve_service.listening import is_loopback

logger = logging.getLogger("featsieve.api")

REQUEST_SECONDS = Histogram(
    "featsieve_http_request_seconds",
    "Time that this API process took over a request, waiting included.",
    ["method", "route", "status"],
    buckets=(0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60),
)
_PROBES = {"/healthz", "/readyz", "/metrics"}
_USABLE_REQUEST_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_ROUTED_METHODS = {"GET", "POST", "DELETE"}


class Observed:
    """Gives each request an id, and logs and times it. An error that nothing expected becomes a problem too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _USABLE_REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        scope.setdefault("state", {})["request_id"] = request_id
        started = time.perf_counter()
        status = 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except Exception:
            logger.exception("a request failed", extra={"request_id": request_id})
            if not status:
                detail = f"featsieve has a fault. The API's log has the details under the request id {request_id}."
                await error_response(500, detail)(scope, receive, send_marked)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"]
    route = getattr(scope.get("route"), "path", "other")
    REQUEST_SECONDS.labels(method if method in _ROUTED_METHODS else "other", route, status).observe(seconds)
    known = scope["state"] | scope.get("path_params", {})
    ids = {name: known[name] for name in ("request_id", "tenant", "job_id", "batch_id", "dataset_id") if name in known}
    details = {"method": method, "path": scope["path"], "status": status, "seconds": round(seconds, 4), **ids}
    logger.log(logging.DEBUG if route in _PROBES else logging.INFO, "request", extra=details)


class LoopbackOnly:
    """Keeps web pages from driving a service that has no keys: by DNS rebinding (Host), or by a form (Origin)."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (header := _foreign_header(Headers(scope=scope))):
            detail = (
                f"The {header} header is foreign. Without API keys, the service answers only at localhost and only "
                "to its own pages. Call it at 127.0.0.1, or set FEATSIEVE_API_KEYS."
            )
            return await error_response(403, detail)(scope, receive, send)
        await self._app(scope, receive, send)


def _foreign_header(headers: Headers) -> str | None:
    host = headers.get("host", "").lower()
    try:
        if "@" in host or not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return "Host"
    except ValueError:
        return "Host"
    own_origins = (f"http://{host}", f"https://{host}")
    if "origin" in headers and headers["origin"].lower() not in own_origins:
        return "Origin"
    return None


class BehindProxy:
    """Makes a request look as it did before the proxy, which may or may not have cut off the path's prefix.

    The address comes from the operator's setting, so no header has to be trusted.
    """

    def __init__(self, app: ASGIApp, public_url: HttpUrl | None) -> None:
        self._app = app
        self._public = urlsplit(str(public_url).rstrip("/")) if public_url else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if public := self._public:
            scope["scheme"] = public.scheme
            scope["root_path"] = public.path
            MutableHeaders(scope=scope)["host"] = public.netloc
            if not f"{scope['path']}/".startswith(f"{public.path}/"):
                scope["path"] = public.path + scope["path"]

        async def send_relative(message: Message) -> None:
            # The router redirects a path with a trailing slash to a whole URL, whose scheme may not be the caller's.
            if message["type"] == "http.response.start" and message["status"] == 307:
                headers = MutableHeaders(scope=message)
                headers["location"] = urlsplit(headers["location"])._replace(scheme="", netloc="").geturl()
            await send(message)

        await self._app(scope, receive, send_relative)
