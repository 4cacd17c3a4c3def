"""Who is calling, and what they ask of the call in its headers. Routes take these as dependencies."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Annotated, TypeVar, get_origin

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator

from featsieve.migrations import Kind
from featsieve.wire.faults import Fault
from featsieve.wire.models import Batch, BatchSummary, Job
from featsieve.wire.tags import MOST_TAGS
from featsieve_service.api.errors import HttpError, invalid
from featsieve_service.settings import Settings
from featsieve_store.records import Attempt, Creation, Quota
from featsieve_store.store import Store

Work = TypeVar("Work", Job, Batch, BatchSummary)

KEYLESS_TENANT = "default"
KEYED_QUOTA = Quota(bytes=4 * 2**30, jobs=20_000)
LONGEST_WAIT_SECONDS = 60

bearer = HTTPBearer(
    auto_error=False, scheme_name="API key", description="Needed only where the operator has set FEATSIEVE_API_KEYS."
)


@dataclass(frozen=True)
class Caller:
    """A request, and the tenant that it comes from."""

    tenant: str
    request: Request

    @property
    def store(self) -> Store:
        store: Store = self.request.app.state.store
        return store

    @property
    def settings(self) -> Settings:
        settings: Settings = self.request.app.state.settings
        return settings

    def creation(self, kind: Kind, idempotency_key: str | None, fingerprint: str, order: str | None = None) -> Creation:
        """`fingerprint` stands for the body, and `order` for its grid's fields. Both count only with a key."""
        attempt = None
        if idempotency_key is not None:
            attempt = Attempt(_digest(f"{self.tenant} {kind} {idempotency_key}"), _digest(fingerprint), order)
        usual = KEYED_QUOTA if self.settings.api_keys else Quota()
        quota = Quota(self.settings.tenant_bytes or usual.bytes, self.settings.tenant_jobs or usual.jobs)
        return Creation(kind, self.tenant, self.request.state.request_id, quota, attempt)

    def location(self, kind: str, created_id: str) -> str:
        """Where a new resource is. Its id goes into the request's log line too."""
        setattr(self.request.state, f"{kind}_id", created_id)
        return f"{self.request.scope['path']}/{created_id}"

    def linked(self, work: Work) -> Work:
        """With the address of its report, as this caller reaches the service."""
        collection = "jobs" if isinstance(work, Job) else "batches"
        return work.model_copy(update={"report_url": f"{self.request.base_url}v1/{collection}/{work.id}/report"})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def tenant_of(key: str | None, settings: Settings) -> str:
    """Whose API key it is. Raises a 401 where the service has keys, and this is none of them."""
    if not settings.api_keys:
        return KEYLESS_TENANT
    for known, tenant in settings.api_keys.items():
        if key and secrets.compare_digest(key.encode(), known.encode()):
            return tenant
    cause = "That API key is not known" if key else "This service needs an API key"
    raise HttpError(401, f"{cause}. Send yours as Authorization: Bearer KEY, or press Authorize in Swagger UI.")


async def _caller(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
) -> Caller:
    request.state.tenant = tenant_of(credentials.credentials if credentials else None, request.app.state.settings)
    return Caller(request.state.tenant, request)


_PREFER = Header(
    alias="Prefer",
    description=f"`wait=N` holds the reply until the end, or for N seconds (at most {LONGEST_WAIT_SECONDS}).",
    openapi_examples={
        "wait": {"summary": "Wait for the result", "value": "wait=30"},
        "queue": {"summary": "Answer at once, for a long job", "value": "wait=0"},
    },
)


async def _wait_seconds(request: Request, first_line: Annotated[str | None, _PREFER] = None) -> float:
    """As RFC 7240 asks, several lines count as one list, and a preference that is not understood is ignored."""
    if first_line is None:
        return 0
    preferences = ",".join(request.headers.getlist("prefer"))
    wait = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', preferences, re.IGNORECASE)
    return min(float(wait[1]), LONGEST_WAIT_SECONDS) if wait else 0


async def _refuse_unknown_parameters(request: Request) -> None:
    """A filter that was silently ignored would make a clean-up script delete everything."""
    if not request.scope["query_string"]:
        return
    known = {
        each.alias: get_origin(each.field_info.annotation) for each in request.scope["route"].dependant.query_params
    }
    allowed = f"this call takes {', '.join(known) or 'none'}"
    for name in request.query_params:
        if name not in known:
            raise invalid([Fault(field=name[:200], reason=f"there is no such query parameter; {allowed}")])
        if known[name] is not list and len(request.query_params.getlist(name)) > 1:
            raise invalid([Fault(field=name, reason="give it once")])


def _key_and_value(tag: str) -> str:
    if ":" not in tag:
        raise ValueError("write it as key:value, such as run:nightly")
    return tag


KNOWN_PARAMETERS_ONLY = [Depends(_refuse_unknown_parameters)]
Calling = Annotated[Caller, Depends(_caller)]
WaitSeconds = Annotated[float, Depends(_wait_seconds)]
TagFilters = Annotated[
    list[Annotated[str, AfterValidator(_key_and_value)]],
    Query(
        default_factory=list,
        max_length=MOST_TAGS,
        description="Only those with this tag, written `key:value`. Repeat it to ask for several at once.",
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Makes the call safe to repeat: the same key and body give the same resource, as it is now.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries on a page.")]
Cursor = Annotated[str | None, Query(pattern=r"^[a-z0-9_]{1,40}$", description="The `next` of the page before.")]
