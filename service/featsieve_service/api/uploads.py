"""From an upload to a stored dataset. The API's process holds a megabyte of it at a time."""

import asyncio
import errno
import hashlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import anyio
import anyio.to_process
import redis
from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from featsieve.data.reading import JsonTable, Limits, ReadOptions
from featsieve.types import Json, Model
from featsieve.wire.faults import Fault, faults_of
from featsieve.wire.models import Dataset, Ttl
from featsieve.wire.tags import Tags
from featsieve_service.api import reader
from featsieve_service.api.bodies import JSON, chunks, media_type
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import HttpError, invalid
from featsieve_store.cells import StagedTable
from featsieve_store.errors import RefusedError
from featsieve_store.records import new_ids

Checked = TypeVar("Checked", bound=BaseModel)

MULTIPART = "multipart/form-data"
_MEGABYTE = 2**20
_FORMAT_1_OPTIONS = (
    *("target", "ignore", "keep", "row_group", "categorical", "missing"),
    *("format", "delimiter", "decimal", "encoding", "header", "sheet"),
)
# Each reader may take several times its file's size in memory.
_READERS = anyio.CapacityLimiter(3)


class Labelling(Model):
    name: str | None = Field(default=None, max_length=255)
    """What to call the dataset. By default, the file's name."""
    ttl: Ttl | None = None
    """Delete the dataset after this many seconds, or as soon after as no job uses it. By default it is kept."""
    tags: Tags = Field(default_factory=dict)
    """Your own short texts by name, as a JSON object such as `{"run": "nightly"}`. Lists filter by them."""

    @field_validator("tags", mode="before")
    @classmethod
    def _from_a_form(cls, tags: object) -> object:
        try:
            return from_json(tags) if isinstance(tags, str) else tags
        except ValueError:
            raise ValueError('it must be a JSON object, such as {"run": "nightly"}') from None


class FileField(Model):
    file: bytes = Field(json_schema_extra={"format": "binary"})
    """The table: delimited text, xlsx, xls, ods, Parquet, ARFF, LIBSVM, JSON, SPSS, Stata or SAS. It may be gzipped,
    or the one table in a zip archive."""


class FileUpload(Labelling, ReadOptions, FileField):
    """A table as a file. Most files need only `target`."""


class JsonUpload(Labelling, JsonTable):
    """A table as JSON: `features`, `X` and `y`, or `records` and `target`."""


async def start_a_reader() -> None:
    await anyio.to_process.run_sync(reader.warm_up, cancellable=True, limiter=_READERS)


async def store_upload(caller: Caller, idempotency_key: str | None) -> Dataset:
    async with received(caller) as (file, fields):
        return await store_table(caller, file, fields, idempotency_key)


@asynccontextmanager
async def received(caller: Caller) -> AsyncIterator[tuple[UploadFile, Json]]:
    """The table in a temporary file, and the form's other fields."""
    try:
        async with _spooled(caller, caller.settings.table_limits()) as parts:
            yield parts
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HttpError(507, "The API's temporary folder is full. Ask the operator to free some space.") from None


async def store_table(caller: Caller, file: UploadFile, fields: Json, idempotency_key: str | None = None) -> Dataset:
    store, limits = caller.store, caller.settings.table_limits()
    _checked(FileUpload, fields | {"file": b""})
    labels = {name: fields.pop(name) for name in Labelling.model_fields if name in fields}
    if tags := _checked(Labelling, labels).tags:
        labels["tags"] = dict(sorted(tags.items()))
    options = _checked(ReadOptions, fields) if media_type(caller.request) == MULTIPART else None
    content = await asyncio.to_thread(_digest, file.file) if idempotency_key else ""
    creation = caller.creation("dataset", idempotency_key, f"{content} {_fingerprint(options)} {labels}")
    if earlier := await store.created_before(creation):
        return await store.datasets.get(caller.tenant, earlier)
    [dataset_id] = new_ids("dataset")
    try:
        staged, others = await _stage(caller, file, options, limits, dataset_id)
        labelling = _checked(JsonUpload, labels | others)
        name = labelling.name or (file.filename or "table")[:255]
        ttl = labelling.ttl or caller.settings.dataset_ttl
        return await store.datasets.create(creation, staged, name, ttl, labelling.tags)
    finally:
        # Should this fail too, the cells expire.
        with suppress(redis.RedisError, RefusedError):
            await store.datasets.discard_upload(dataset_id)


@asynccontextmanager
async def _spooled(caller: Caller, limits: Limits) -> AsyncIterator[tuple[UploadFile, Json]]:
    request = caller.request
    too_large = (
        f"The upload is over the limit of {limits.bytes:,} bytes. Send less, or have FEATSIEVE_MAX_BYTES raised."
    )
    if media_type(request) == JSON:
        with tempfile.SpooledTemporaryFile(_MEGABYTE) as spool:
            file = UploadFile(spool)  # type: ignore[arg-type]
            async for chunk in chunks(request, limits.bytes, too_large):
                await file.write(chunk)
            yield file, {}
    elif media_type(request) == MULTIPART:
        body = chunks(request, limits.bytes + _MEGABYTE, too_large)
        try:
            form = await MultiPartParser(request.headers, body, max_files=1, max_fields=10_000).parse()
        except MultiPartException as error:
            raise HttpError(400, f"The form cannot be read. {error.message} Send the table as `file`.") from None
        try:
            yield _split(form)
        finally:
            await form.close()
    else:
        raise HttpError(415, f"Send {MULTIPART} (curl -F file=@table.csv -F target=COLUMN) or {JSON}.")


def _split(form: FormData) -> tuple[UploadFile, Json]:
    file = form.get("file")
    if not isinstance(file, UploadFile):
        raise invalid([Fault(field="file", reason="attach the table as a file, as in curl -F file=@table.csv")])
    # Browsers send the fields that were left blank.
    given = {name: [value for value in form.getlist(name) if value != ""] for name in form if name != "file"}
    return file, {name: values if len(values) > 1 else values[0] for name, values in given.items() if values}


def _checked(model: type[Checked], fields: Json) -> Checked:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise invalid(faults_of(error)) from None


def _fingerprint(options: ReadOptions | None) -> str:
    """Its digest is stored, so it must stay the same for the same options as later releases add others."""
    if options is None:
        return "None"
    later = sorted(options.model_fields_set.difference(_FORMAT_1_OPTIONS))
    return f"ReadOptions({', '.join(f'{name}={getattr(options, name)!r}' for name in [*_FORMAT_1_OPTIONS, *later])})"


def _digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _copy(file: IO[bytes], path: Path) -> None:
    file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy, _MEGABYTE)


async def _stage(
    caller: Caller, file: UploadFile, options: ReadOptions | None, limits: Limits, dataset_id: str
) -> tuple[StagedTable, Json]:
    seconds = caller.settings.max_read_seconds
    try:
        async with _READERS:
            with tempfile.TemporaryDirectory(prefix="featsieve-") as folder, anyio.fail_after(seconds):
                reading = reader.Reading(Path(folder, "upload"), file.filename, options, limits)
                await asyncio.to_thread(_copy, file.file, reading.path)
                return await anyio.to_process.run_sync(
                    reader.read_and_stage,
                    reading,
                    caller.store.redis_url,
                    dataset_id,
                    cancellable=True,
                    limiter=anyio.CapacityLimiter(1),
                )
    except TimeoutError:
        cause = f"Reading the table took over {seconds:g} s, the limit that FEATSIEVE_MAX_READ_SECONDS sets."
    except (anyio.BrokenWorkerProcess, MemoryError):
        cause = "The process that read the table died, most likely for want of memory."
    raise HttpError(413, f"{cause} Send a smaller table, or the same as CSV or Parquet.")
