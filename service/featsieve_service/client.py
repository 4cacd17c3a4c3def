"""A typed client of the service."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError
from pydantic_core import to_json

from featsieve.data.sources.addresses import is_address
from featsieve.planning.plan import Estimate
from featsieve.types import Model
from featsieve.wire.models import Batch, BatchSummary, Dataset, DatasetSummary, Item, Job, JobState, Page
from featsieve.wire.tags import as_filters
from featsieve_service.listening import is_loopback

Reply = TypeVar("Reply", bound=Model)
Awaited = TypeVar("Awaited", Job, Batch)

_LONGEST_HOLD_SECONDS = 30.0
_PROGRESS_SECONDS = 0.3
_RETRY_SECONDS = 0.5
_PASSING_STATUSES = (502, 503, 504)
_PAGE_LENGTH = 100


class ServiceError(Exception):
    """The service refused a call, or did not answer it. The message names the cause."""

    def __init__(self, status: int | None, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        """The HTTP status. None where featsieve gave no answer."""


class Client:
    """Once the service has answered, a call that finds it away is repeated for `patience` seconds.

    Each creation carries an idempotency key, so a repeat never creates twice. Give your own `idempotency_key` to make
    that hold when your whole program runs again.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, patience: float = 30) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError("The service's URL must look like http://127.0.0.1:8000.")
        api_key = (api_key or "").strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise ValueError("An API key has only printable ASCII characters.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._patience = patience
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(300, connect=10),
            # A table meant for this machine must not leave it through the environment's proxy.
            trust_env=not is_loopback(address.host),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(
        self, file: Any = None, target: str | int | None = None, *, idempotency_key: str | None = None, **options: Any
    ) -> Dataset:
        """Store a file, a file's content, or a pandas or Polars frame.

        A folder, or an address such as s3://bucket/folder, is not sent: the service reads it, as it does a `source`.
        `options` are the fields of `POST /v1/datasets`, such as `source`, `ignore`, `sample` and `tags`.
        """
        fields = {name: value for name, value in {"target": target, **options}.items() if value is not None}
        if (file is None) == ("source" not in fields):
            raise ValueError("Give either a file or a `source`.")
        if file is None or _stays_where_it_lies(file):
            fields["source"] = os.fspath(fields["source"]) if file is None else _as_source(file)
            return self._post(Dataset, "/v1/datasets", fields, idempotency_key)
        if "tags" in fields:
            fields["tags"] = to_json(fields["tags"]).decode()
        if isinstance(file, str | os.PathLike):
            name = os.fsencode(Path(file).name).decode(errors="replace")
            content = Path(file).read_bytes()
        else:
            name = fields.get("name", "table")
            content = file if isinstance(file, bytes) else _as_parquet(file)
        files = {"file": (name, content)}
        return self._read(Dataset, "POST", "/v1/datasets", files=files, data=fields, headers=_once(idempotency_key))

    def dataset(self, dataset_id: str) -> Dataset:
        return self._read(Dataset, "GET", _path("datasets", dataset_id))

    def delete_dataset(self, dataset_id: str) -> None:
        self._send("DELETE", _path("datasets", dataset_id))

    def estimate(self, dataset: str, **spec: Any) -> Estimate:
        """What `submit` with the same arguments would cost."""
        return self._post(Estimate, "/v1/estimates", {"dataset": dataset, **spec})

    def submit(self, dataset: str, *, idempotency_key: str | None = None, **spec: Any) -> Job:
        """Queue a job. `spec` is the other fields of `POST /v1/jobs`, such as `size`."""
        return self._post(Job, "/v1/jobs", {"dataset": dataset, **spec}, idempotency_key)

    def submit_batch(self, *, idempotency_key: str | None = None, **batch: Any) -> Batch:
        """Queue many jobs: give `jobs`, or `base` and `grid`, as in `POST /v1/batches`."""
        return self._post(Batch, "/v1/batches", batch, idempotency_key)

    def job(self, job_id: str) -> Job:
        return self._read(Job, "GET", _path("jobs", job_id))

    def batch(self, batch_id: str) -> Batch:
        return self._read(Batch, "GET", _path("batches", batch_id))

    def jobs(
        self,
        state: JobState | None = None,
        dataset: str | None = None,
        batch: str | None = None,
        tags: dict[str, str] | None = None,
    ) -> Iterator[Job]:
        """Your jobs, newest first, fetched a page at a time. With `tags`, only those that have them all."""
        return self._list(Page[Job], "/v1/jobs", tags, state=state, dataset=dataset, batch=batch)

    def datasets(self, tags: dict[str, str] | None = None) -> Iterator[DatasetSummary]:
        """Your uploads, newest first, and then the built-in datasets."""
        return self._list(Page[DatasetSummary], "/v1/datasets", tags)

    def batches(self, tags: dict[str, str] | None = None) -> Iterator[BatchSummary]:
        return self._list(Page[BatchSummary], "/v1/batches", tags)

    def wait(
        self, work: Awaited, on_progress: Callable[[Awaited], None] | None = None, timeout: float = float("inf")
    ) -> Awaited:
        """The job or batch once it has ended, in whatever way. Past `timeout` seconds, raises TimeoutError."""
        deadline = time.monotonic() + timeout
        while not work.ended:
            if on_progress:
                on_progress(work)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{work.id} has not ended within {timeout:g} s. It is still {work.state}.")
            hold = min(left, _PROGRESS_SECONDS if on_progress else _LONGEST_HOLD_SECONDS)
            work = self._read(type(work), "GET", _path_of(work), headers={"Prefer": f"wait={hold:.3f}"})
        return work

    def cancel(self, work: Awaited) -> Awaited:
        """Stop a job or a batch. A cancelled job's result is its best so far."""
        return self._read(type(work), "POST", f"{_path_of(work)}/cancel")

    def delete(self, work: Job | Batch) -> None:
        self._send("DELETE", _path_of(work))

    def report(self, work: Job | Batch) -> str:
        """A job's report or a batch's comparison, as an HTML page to keep."""
        return self._send("GET", f"{_path_of(work)}/report", params={"download": True}).text

    def report_url(self, work: Job | Batch) -> str:
        return f"{self.url}{_path_of(work)}/report"

    def data(self, job: Job) -> bytes:
        """The dataset cut to the chosen features and the target, as CSV in UTF-8."""
        return self._send("GET", f"{_path_of(job)}/data.csv").content

    def _list(
        self, model: type[Page[Item]], path: str, tags: dict[str, str] | None, **filters: str | None
    ) -> Iterator[Item]:
        query: dict[str, Any] = {name: value for name, value in filters.items() if value is not None}
        query |= {"tag": as_filters(tags or {}), "limit": _PAGE_LENGTH}
        while True:
            page = self._read(model, "GET", path, params=query)
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next

    def _post(self, model: type[Reply], path: str, body: Mapping[str, Any], key: str | None = None) -> Reply:
        content = to_json(body, fallback=lambda array: array.tolist())
        return self._read(
            model, "POST", path, content=content, headers={"Content-Type": "application/json", **_once(key)}
        )

    def _read(self, model: type[Reply], method: str, path: str, **request: Any) -> Reply:
        reply = self._send(method, path, **request)
        try:
            return model.from_stored(reply.content)
        except ValidationError as error:
            raise ServiceError(None, f"{self.url} does not answer as this version of featsieve does.") from error

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        deadline = None
        while True:
            try:
                return self._try(method, path, request)
            except ServiceError as error:
                deadline = deadline or time.monotonic() + self._patience
                may_pass = error.status is None or error.status in _PASSING_STATUSES
                if not (may_pass and self._has_answered and time.monotonic() <= deadline):
                    raise
            time.sleep(_RETRY_SECONDS)

    def _try(self, method: str, path: str, request: Mapping[str, Any]) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise ServiceError(None, f"{self.url} does not answer: {cause}. Is `featsieve serve` running?") from error
        if reply.is_success:
            self._has_answered = True
            return reply
        detail = f"{self.url} answered {reply.status_code} {reply.reason_phrase}, and not as featsieve does."
        with suppress(ValueError, KeyError, TypeError):
            detail = str(reply.json()["detail"])
        raise ServiceError(reply.status_code, detail)


def _once(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": str(uuid.uuid4()) if key is None else key}


def _stays_where_it_lies(file: Any) -> bool:
    return isinstance(file, str | os.PathLike) and (is_address(os.fspath(file)) or os.path.isdir(file))


def _as_source(file: str | os.PathLike[str]) -> str:
    """The service does not share this process's working directory."""
    return os.fspath(file) if is_address(os.fspath(file)) else os.path.abspath(file)


def _as_parquet(frame: Any) -> bytes:
    from featsieve_service.frames import as_parquet

    return as_parquet(frame)


def _path(collection: str, resource_id: str) -> str:
    return f"/v1/{collection}/{quote(resource_id, safe='')}"


def _path_of(work: Job | Batch) -> str:
    return _path("jobs" if isinstance(work, Job) else "batches", work.id)
