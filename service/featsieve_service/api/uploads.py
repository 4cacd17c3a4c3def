"""From an upload to a stored dataset. The API's process holds a megabyte of it at a time."""

import asyncio
import errno
import hashlib
import json
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

import anyio
import anyio.to_process
import msgspec
import redis
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from featsieve.data.reading import JsonTable, Limits, ReadOptions
from featsieve.data.sources.addresses import SourceRefusedError, prefixes_for
from featsieve.types import Json
from featsieve.wire.faults import Fault, faults_of
from featsieve.wire.models import Dataset
from featsieve_service.api import reader
from featsieve_service.api.bodies import JSON, MOST_JSON_BYTES, chunks, media_type, parse_json
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import HttpError, invalid
from featsieve_service.api.upload_forms import LONGEST_NAME, FileUpload, JsonUpload, Labelling, SourceUpload
from featsieve_store.cells import StagedTable
from featsieve_store.errors import RefusedError
from featsieve_store.records import Creation, new_ids

Checked = TypeVar("Checked", bound=BaseModel)

MULTIPART = "multipart/form-data"
_MEGABYTE = 2**20
_MOST_FORM_FIELDS = 10_000
_FORMAT_1_OPTIONS = (
    *("target", "ignore", "keep", "row_group", "categorical", "missing"),
    *("format", "delimiter", "decimal", "encoding", "header", "sheet"),
)
_CELL_FIELDS = JsonTable.model_fields.keys() - ReadOptions.model_fields.keys()
_SOURCE_BESIDE_CELLS = Fault(field="source", reason="give either a `source` or the table itself, and not both")
# Each reader may take several times its file's size in memory.
_READERS = anyio.CapacityLimiter(3)


async def start_a_reader() -> None:
    await anyio.to_process.run_sync(reader.warm_up, cancellable=True, limiter=_READERS)


async def store_upload(caller: Caller, idempotency_key: str | None) -> Dataset:
    """Read the request's body, of whichever kind, and store its table."""
    async with received(caller) as (file, fields):
        if media_type(caller.request) == JSON and (named := await asyncio.to_thread(_source_named_by, file)):
            return await _store_source(caller, named, idempotency_key)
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
    """Store what `received` gave."""
    _checked(FileUpload, fields | {"file": b""})
    labels = {name: fields.pop(name) for name in Labelling.model_fields if name in fields}
    if tags := _checked(Labelling, labels).tags:
        labels["tags"] = dict(sorted(tags.items()))
    options = _checked(ReadOptions, fields) if media_type(caller.request) == MULTIPART else None
    content = await asyncio.to_thread(_digest, file.file) if idempotency_key else ""
    creation = caller.creation("dataset", idempotency_key, f"{content} {_fingerprint(options)} {labels}")
    return await _store(caller, creation, _copied(file, options), labels, file.filename or "table")


async def _store_source(caller: Caller, request: SourceUpload, idempotency_key: str | None) -> Dataset:
    assert request.source
    given = request.model_dump(mode="json", exclude_unset=True)
    creation = caller.creation("dataset", idempotency_key, json.dumps(given, sort_keys=True))
    labels = {name: value for name, value in given.items() if name in Labelling.model_fields}
    options = ReadOptions(**{name: value for name, value in given.items() if name in ReadOptions.model_fields})
    reading = reader.SourceReading(request.source, options, prefixes_for(caller.tenant, caller.settings.sources))
    try:
        return await _store(caller, creation, nullcontext(reading), labels, PurePath(request.source).name or "table")
    except SourceRefusedError as error:
        raise HttpError(403, str(error)) from None


async def _store(
    caller: Caller, creation: Creation, reading: AbstractAsyncContextManager[reader.Reading], labels: Json, name: str
) -> Dataset:
    """`name` is for a dataset whose `labels` give it none."""
    store = caller.store
    if earlier := await store.created_before(creation):
        return await store.datasets.get(caller.tenant, earlier)
    [dataset_id] = new_ids("dataset")
    try:
        staged, others = await _stage(caller, reading, dataset_id)
        labelling = _checked(JsonUpload, labels | others)
        if labelling.source:
            raise invalid([_SOURCE_BESIDE_CELLS])
        ttl = labelling.ttl or caller.settings.dataset_ttl
        return await store.datasets.create(creation, staged, labelling.name or name[:LONGEST_NAME], ttl, labelling.tags)
    finally:
        # Should this fail too, the cells expire.
        with suppress(redis.RedisError, RefusedError):
            await store.datasets.discard_upload(dataset_id)


def _source_named_by(body: UploadFile) -> SourceUpload | None:
    """The request, if this JSON body names a source. Any other is a table, which only a reader process may parse."""
    if (body.size or 0) > MOST_JSON_BYTES:
        return None
    body.file.seek(0)
    content = body.file.read()
    try:
        keys = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    given = {name for name, value in keys.items() if value != msgspec.Raw(b"null")}
    if "source" not in given:
        return None
    if given & _CELL_FIELDS:
        raise invalid([_SOURCE_BESIDE_CELLS])
    fields, _ = parse_json(content, JsonUpload)
    return fields


@asynccontextmanager
async def _spooled(caller: Caller, limits: Limits) -> AsyncIterator[tuple[UploadFile, Json]]:
    request = caller.request
    too_large = (
        f"The upload is over the limit of {limits.bytes:,} bytes. Send less, name it as a `source` for the service to "
        "read, or have FEATSIEVE_MAX_BYTES raised."
    )
    if media_type(request) == JSON:
        with tempfile.SpooledTemporaryFile(_MEGABYTE) as spool:
            file = UploadFile(spool, size=0)  # type: ignore[arg-type]
            async for chunk in chunks(request, limits.bytes, too_large):
                await file.write(chunk)
            yield file, {}
    elif media_type(request) == MULTIPART:
        body = chunks(request, limits.bytes + _MEGABYTE, too_large)
        try:
            form = await MultiPartParser(request.headers, body, max_files=1, max_fields=_MOST_FORM_FIELDS).parse()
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
        reason = "attach the table as a file, as in curl -F file=@table.csv, or send JSON that names a `source`"
        raise invalid([Fault(field="file", reason=reason)])
    fields: Json = {}
    for name in form:
        # Browsers send the fields that were left blank.
        values = [value for value in form.getlist(name) if value != ""]
        if values and name != "file":
            fields[name] = values if len(values) > 1 else values[0]
    return file, fields


def _checked(model: type[Checked], fields: Json) -> Checked:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise invalid(faults_of(error, fields)) from None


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


@asynccontextmanager
async def _copied(file: UploadFile, options: ReadOptions | None) -> AsyncIterator[reader.Reading]:
    """The upload under a path, where another process can open it."""
    with tempfile.TemporaryDirectory(prefix="featsieve-") as folder:
        path = Path(folder, "upload")
        await asyncio.to_thread(_copy, file.file, path)
        yield reader.FileReading(path, file.filename, options)


async def _stage(
    caller: Caller, reading: AbstractAsyncContextManager[reader.Reading], dataset_id: str
) -> tuple[StagedTable, Json]:
    seconds = caller.settings.max_read_seconds
    try:
        async with _READERS, reading as ready:
            with anyio.fail_after(seconds):
                return await anyio.to_process.run_sync(
                    reader.read_and_stage,
                    ready,
                    caller.settings.table_limits(),
                    caller.store.cells,
                    dataset_id,
                    cancellable=True,
                    limiter=anyio.CapacityLimiter(1),
                )
    except TimeoutError:
        cause = f"Reading the table took over {seconds:g} s, the limit that FEATSIEVE_MAX_READ_SECONDS sets."
    except (anyio.BrokenWorkerProcess, MemoryError):
        cause = "The process that read the table died, most likely for want of memory."
    raise HttpError(413, f"{cause} Send a smaller table, or the same as CSV or Parquet.")
