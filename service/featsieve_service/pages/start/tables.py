"""Gives the form the table that its file and its reading options describe."""

import asyncio
import hashlib
import json
from contextlib import suppress
from typing import Any

from starlette.datastructures import UploadFile

from featsieve.data.reading.roles import loosely
from featsieve.errors import TableError
from featsieve.types import Json
from featsieve.wire.models import Dataset
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import HttpError
from featsieve_service.api.uploads import store_table
from featsieve_service.pages.start.form import Origin, StartForm
from featsieve_store.errors import ConflictError, UnknownIdError

_USUAL_TARGETS = ("target", "class", "label", "y")
_NAMING_ONE_COLUMN = ("event", "row_group", "row_order", "row_weight")
_NAMING_COLUMNS = ("ignore", "keep", "categorical")


async def read_file(caller: Caller, form: StartForm, file: UploadFile) -> None:
    """Stores the file as the API would. The form learns what it can on the way, so that a refusal keeps it."""
    name = file.filename or ""
    is_another_table = form.origin.file_name not in ("", name)
    if is_another_table:
        form.choices.forget_features()
        if form.reading.get("target") == form.origin.guess:
            del form.reading["target"]
    digest = await asyncio.to_thread(_digest, file.file)
    if is_another_table or digest != form.origin.file_digest:
        form.origin = Origin(file_name=name, file_digest=digest)
    try:
        await _store(caller, form, file)
    except TableError:
        refused = dict(form.reading)
        if form.columns:
            _guess_target(form)
            if is_another_table:
                _drop_absent_columns(form.reading, form.columns)
        if form.reading == refused:
            raise
        await _store(caller, form, file)


async def find_stored(caller: Caller, form: StartForm) -> None:
    """With no file, the table stays as it was read. A reading option that asks for more than a tick is refused."""
    if not form.origin.dataset:
        raise HttpError(422, "Choose a file.")
    dataset = await caller.store.datasets.get(caller.tenant, form.origin.dataset)
    form.show(dataset)
    read_with = _options_in(form.origin.read_with) or {"target": dataset.target}
    form.reading.setdefault("target", dataset.target)
    _tick_ignored(form, dataset, read_with)
    if changed := [name for name in form.reading | read_with if form.reading.get(name) != read_with.get(name)]:
        options = ", ".join(f"`{name}`" for name in changed)
        raise HttpError(422, f"To change {options}, choose the file again. The service keeps only what it read.")


async def _store(caller: Caller, form: StartForm, file: UploadFile) -> None:
    try:
        dataset = await store_table(caller, file, dict(form.reading))
    except TableError as error:
        form.columns = list(error.columns)
        raise
    await _delete_if_unused(caller, form.origin.dataset)
    form.take(dataset)


async def _delete_if_unused(caller: Caller, dataset_id: str) -> None:
    """Each change to a reading option reads the same file again, and would otherwise leave a copy of it behind."""
    if dataset_id and not (await caller.store.jobs.page(caller.tenant, 1, dataset=dataset_id)).items:
        with suppress(UnknownIdError, ConflictError):
            await caller.store.datasets.delete(caller.tenant, dataset_id)


def _guess_target(form: StartForm) -> None:
    if loosely(form.reading.get("target", "")) not in map(loosely, form.columns):
        usual = (name for name in form.columns if name.lower() in _USUAL_TARGETS)
        form.origin.guess = next(usual, form.columns[-1])
        form.reading["target"] = form.origin.guess


def _drop_absent_columns(reading: Json, columns: list[str]) -> None:
    """They were the last file's."""
    present = set(map(loosely, columns))
    for option in _NAMING_ONE_COLUMN:
        if loosely(reading.get(option, "")) not in present:
            reading.pop(option, None)
    for option in _NAMING_COLUMNS:
        if names := [name for name in reading.pop(option, []) if loosely(name) in present]:
            reading[option] = names


def _tick_ignored(form: StartForm, dataset: Dataset, read_with: Json) -> None:
    """Takes the columns that have been added to `ignore` as ticks."""
    columns = {loosely(name): name for name in form.columns}
    for role in (dataset.target, dataset.event, dataset.row_group, dataset.row_order, dataset.row_weight):
        columns.pop(loosely(role or ""), None)
    for name in form.reading.pop("ignore", []):
        if loosely(name) in columns and name not in read_with.get("ignore", []):
            form.choices.exclude.append(columns[loosely(name)])
        else:
            form.reading.setdefault("ignore", []).append(name)


def _options_in(read_with: str) -> Json:
    with suppress(ValueError):
        if isinstance(options := json.loads(read_with), dict):
            return options
    raise HttpError(422, "The form is damaged. Load the page again.")


def _digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()
