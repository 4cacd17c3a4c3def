"""Delivering webhooks, in threads of their own so that a slow receiver holds up no search."""

import asyncio
import logging
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import httpx
from standardwebhooks import Webhook

import featsieve
from featsieve_store.connection import Connection
from featsieve_store.deliveries import DueWebhook, claim_delivery, settle_delivery
from featsieve_store.errors import UNAVAILABLE
from featsieve_worker.allow_list import AllowList, RefusedHostError

logger = logging.getLogger("featsieve.webhooks")
Resolver = Callable[[str, int], Awaitable[list[str]]]

RETRY_SECONDS = (1, 5, 30, 120, 600, 1800, 7200, 21600, 43200)
ATTEMPT_SECONDS = 10
CONNECT_SECONDS = 4
THREADS = 8
_DEFAULT_PORTS = {"http": 80, "https": 443}

_certificates = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Failure:
    """Why an attempt at a delivery failed."""

    reason: str
    worth_retrying: bool = True


async def resolve_with_dns(host: str, port: int) -> list[str]:
    answers = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


async def deliver(due: DueWebhook, allowed: AllowList, resolve: Resolver = resolve_with_dns) -> Failure | None:
    """Makes one attempt. None where the receiver took it."""
    try:
        async with asyncio.timeout(ATTEMPT_SECONDS):
            url = httpx.URL(due.url)
            host = url.raw_host.decode()
            port = url.port or _DEFAULT_PORTS[url.scheme]
            *first, last = allowed.permitted(host, port, await resolve(host, port))
            for address in first:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    return await _post(due, url, address)
            return await _post(due, url, last)
    except (RefusedHostError, httpx.InvalidURL, UnicodeError) as error:
        return Failure(str(error), worth_retrying=False)
    except (TimeoutError, httpx.TimeoutException):
        return Failure("The receiver did not answer in time.")
    except (OSError, httpx.HTTPError) as error:
        return Failure(f"The receiver could not be reached: {error}")


async def _post(due: DueWebhook, url: httpx.URL, address: str) -> Failure | None:
    """Connects to the very address that was checked: a second look-up could answer with another."""
    now = datetime.now(UTC)
    message_id = f"msg_{due.id}"
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "user-agent": f"featsieve/{featsieve.__version__}",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(due.secret).sign(message_id, now, due.body),
    }
    timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
    async with (
        httpx.AsyncClient(verify=_certificates(), trust_env=False, timeout=timeout, follow_redirects=False) as client,
        client.stream(
            "POST",
            url.copy_with(host=address),
            content=due.body,
            headers=headers,
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as reply,
    ):
        if reply.is_success:
            return None
        hint = " Redirects are not followed." if reply.is_redirect else ""
        return Failure(f"The receiver answered {reply.status_code}.{hint}", reply.status_code != httpx.codes.GONE)


class WebhookSender:
    """Delivers the webhooks that are due, in up to `THREADS` threads."""

    def __init__(self, connection: Connection, allowed: AllowList) -> None:
        self._connection = connection
        self._allowed = allowed
        self._spare_threads = threading.Semaphore(THREADS)

    def wake(self) -> None:
        if self._spare_threads.acquire(blocking=False):
            threading.Thread(target=self._deliver_due, name="webhooks", daemon=True).start()

    def _deliver_due(self) -> None:
        try:
            with suppress(*UNAVAILABLE):
                while due := claim_delivery(self._connection):
                    self.wake()
                    self._settle(due, asyncio.run(deliver(due, self._allowed)))
        except Exception:
            logger.exception("a webhook could not be handled")
        finally:
            self._spare_threads.release()

    def _settle(self, due: DueWebhook, failure: Failure | None) -> None:
        retry_seconds = None
        if failure and failure.worth_retrying and due.attempts < len(RETRY_SECONDS):
            retry_seconds = RETRY_SECONDS[due.attempts]
        reason = failure.reason if failure else None
        settle_delivery(self._connection, due, reason, retry_seconds)
        details = {f"{due.kind}_id": due.id, "attempt": due.attempts + 1, "error": reason}
        logger.info("webhook failed" if failure else "webhook delivered", extra=details)
