"""From the options of `featsieve submit` to the jobs that they ask for."""

import json
import os
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from featsieve.data.reading import ReadOptions
from featsieve.report.headlines import VALIDATION_ON
from featsieve.report.messages import in_terms
from featsieve.types import Json
from featsieve.wire.batches import BatchRequest
from featsieve.wire.faults import describe, faults_of
from featsieve.wire.models import JobRequest


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


_FIELD_OF_OPTION = {
    "size": "size",
    "min_size": "size.min",
    "max_size": "size.max",
    "scoring": "criterion.scoring",
    "tolerance": "tolerance",
    "target_scale": "target_scale",
    "fdr": "search.fdr",
    "incumbent": "incumbent",
    "include": "include",
    "exclude": "exclude",
    "choose": "choose",
    "top": "top",
    "seed": "seed",
    "seconds": "budget.seconds",
    "evaluations": "budget.evaluations",
    "validate": "validation",
    "ttl": "ttl",
}
OPTION_OF_FIELD = {
    **{field: _flag(field) for field in (*ReadOptions.model_fields, "criterion", "search")},
    **{field: _flag(option) for option, field in _FIELD_OF_OPTION.items()},
    "fdr": "--fdr",
    "budget": "--seconds or --evaluations",
    "validation": "--validate or --no-validate",
    "validation.dataset": "--test",
    VALIDATION_ON: "--validate",
}
"""How advice spells a job's fields and the reading options for this command."""
STANDARD_INPUT = "-"
_NAMED_FIELDS = ("criterion", "search", "classifier")
_CLASHES = (("size", "min_size"), ("size", "max_size"), ("batch", "data"))


class UsageError(Exception):
    """The options cannot be carried out. The message is for the user."""


@dataclass(frozen=True)
class Request:
    """What the options ask for."""

    file: str
    """A file, a folder, an address such as s3://bucket/folder, or `STANDARD_INPUT`."""
    test_file: str | None
    reading: ReadOptions
    jobs: list[Json]
    """Each lacks its datasets' ids."""
    batch: Json | None
    """A batch's fields other than its jobs. None for a single job."""
    ttl: int | None
    cores: int | None

    def bodies(self, dataset: str, test_dataset: str | None) -> list[Json]:
        testing = {"validation": {"dataset": test_dataset}} if test_dataset else {}
        return [_merged(job, {"dataset": dataset} | testing) for job in self.jobs]


def request_of(options: Json) -> Request:
    given = {name: value for name, value in options.items() if value is not None and value not in ([], ())}
    for one, other in _CLASHES:
        if one in given and other in given:
            raise UsageError(f"Give {_flag(one)} or {_flag(other)}, not both.")
    if given.get("validate") is False and "test" in given:
        raise UsageError("Give --test or --no-validate, not both.")
    _check_outputs(given)
    reading = ReadOptions.model_validate({name: given[name] for name in ReadOptions.model_fields if name in given})
    parts = _spec_parts(given)
    if "batch" in given:
        jobs, batch = _batch(_json_argument("--batch", given["batch"]), parts)
    else:
        jobs = [_checked_job(parts)]
        batch = None
    return Request(given["file"], given.get("test"), reading, jobs, batch, given.get("ttl"), given.get("cores"))


def in_options(message: str) -> str:
    """A message of the reader's or the service's, with the fields that it names spelled as this command's options."""
    message = message.replace("Set `header` to true or false", "Give --header or --no-header")
    return in_terms(message, OPTION_OF_FIELD)


def _checked_job(parts: list[Json]) -> Json:
    """Before the table is read, which may take long."""
    job: Json = reduce(_merged, parts, {})
    try:
        JobRequest.model_validate(job | {"dataset": ""})
    except ValidationError as error:
        raise UsageError(describe(faults_of(error, job))) from None
    return job


def _check_outputs(given: Json) -> None:
    """Before the search, so that its result is not lost for want of a place."""
    taken = [Path(given[name]) for name in ("file", "test", "spec", "batch") if name in given]
    for name in ("report", "data"):
        if (path := given.get(name)) is None:
            continue
        if any(_same_file(path, other) for other in taken):
            raise UsageError(f"--{name} would overwrite {path}, which this command also uses. Name another file.")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            cause = "it is a folder" if path.is_dir() else "it is read-only, or its folder does not exist"
            raise UsageError(f"--{name} cannot write {path}: {cause}.")
        taken.append(path)


def _same_file(path: Path, other: Path) -> bool:
    if os.path.exists(path) and os.path.exists(other):
        return path.samefile(other)
    return os.path.abspath(path) == os.path.abspath(other)


def _spec_parts(given: Json) -> list[Json]:
    """What the options say of the job. Later parts override earlier ones."""
    parts = [_json_argument("--spec", given["spec"])] if "spec" in given else []
    if parts and not isinstance(parts[0], dict):
        raise UsageError('--spec takes a JSON object, such as {"search": "sffs", "size": 5}.')
    if "fdr" in given:
        parts.append({"search": "stability_selection"})
    for name in ("criterion", "search"):
        if text := given.get(name):
            parts.append({name: _json_argument(f"--{name}", text) if text.lstrip().startswith("{") else text})
    parts += [_nested(field, given[name]) for name, field in _FIELD_OF_OPTION.items() if name in given]
    return [*parts, *map(_assignment, given.get("set_", ()))]


def _assignment(text: str) -> Json:
    field, equals, value = text.partition("=")
    if not (field and equals):
        raise UsageError(f"--set takes KEY=VALUE, such as criterion.neighbors=3, not {text!r}.")
    if value.lstrip().startswith(("{", "[")):
        return _nested(field, _json_argument(f"--set {field}", value))
    try:
        # A class's label is text, even where it reads as a number.
        return _nested(field, value.strip('"') if field.endswith(".positive_class") else json.loads(value))
    except ValueError:
        return _nested(field, value)


def _nested(field: str, value: Any) -> Json:
    first, dot, rest = field.partition(".")
    return {first: _nested(rest, value) if dot else value}


def _merged(under: Json, over: Json) -> Json:
    """Objects are merged field by field, except that settings do not pass to another criterion or search."""
    merged = dict(under)
    for field, value in over.items():
        old = _as_object(field, merged.get(field))
        new = _as_object(field, value)
        if old is None or new is None or (field in _NAMED_FIELDS and _names_differ(old, new)):
            merged[field] = value
        else:
            merged[field] = _merged(old, new)
    return merged


def _names_differ(one: Json, other: Json) -> bool:
    return "name" in one and "name" in other and one["name"] != other["name"]


def _as_object(field: str, value: Any) -> Json | None:
    if field in _NAMED_FIELDS and isinstance(value, str):
        return {"name": value}
    if field == "validation" and value is True:
        return {}
    return value if isinstance(value, dict) else None


def _json_argument(option: str, text: str) -> Any:
    """JSON given in place, or in the file of this name."""
    try:
        return json.loads(text if text.lstrip().startswith(("{", "[")) else Path(text).read_bytes())
    except ValueError as error:
        raise UsageError(f"{option} is not valid JSON: {error}.") from None


def _batch(written: Any, parts: list[Json]) -> tuple[list[Json], Json]:
    """The options override the batch's `base`, and each job's own fields override both."""
    batch = BatchRequest.model_validate({"jobs": written} if isinstance(written, list) else written)
    shared = reduce(_merged, parts, batch.base or {})
    own = batch.model_copy(update={"base": None}).bodies()
    if not all(isinstance(job, dict) for job in own):
        raise UsageError('Each job of --batch must be a JSON object, such as {"search": "sffs"}.')
    if len({str(job["dataset"]) for job in own if "dataset" in job}) > 1:
        raise UsageError("Every job of --batch runs on FILE, so they cannot name different datasets.")
    others = batch.model_dump(mode="json", include={"skip_invalid", "webhook", "tags"})
    return [_merged(shared, job) for job in own], others
