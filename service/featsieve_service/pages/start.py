"""From a file to a job: what the forms on the front page hold, and what posting them does."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, get_args, get_origin

from pydantic import ValidationError
from starlette.datastructures import ImmutableMultiDict, UploadFile

from featsieve.data.reading import ReadOptions
from featsieve.errors import TableError
from featsieve.planning.defaults import criteria_serving
from featsieve.searches import SEARCHES
from featsieve.types import Json
from featsieve.wire.faults import faults_of
from featsieve.wire.models import Dataset, Job, JobRequest
from featsieve_service.api.admission import new_job, plan_one
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import invalid
from featsieve_service.api.uploads import received, store_table
from featsieve_store.errors import ConflictError, UnknownIdError
from featsieve_store.records import new_ids

_USUAL_TARGETS = ("target", "class", "label", "y")


@dataclass(frozen=True)
class ReadingField:
    name: str
    description: str
    choices: tuple[str, ...]
    is_list: bool


def _choices(kind: object) -> tuple[str, ...]:
    if get_origin(kind) is Literal:
        return get_args(kind)
    return ("true", "false") if kind is bool else sum(map(_choices, get_args(kind)), ())


READING_FIELDS = [
    ReadingField(name, " ".join((own.description or "").split()), _choices(own.annotation), own.annotation == list[str])
    for name, own in ReadOptions.model_fields.items()
    if name != "target"
]


@dataclass
class Start:
    """The state of both forms."""

    dataset: Dataset | None = None
    """The table that a job would run on."""
    reading: Json = field(default_factory=dict)
    """The file's form as it was posted, with the target that was guessed."""
    columns: list[str] = field(default_factory=list)
    guessed: bool = False
    replaces: str = ""
    """The dataset that the file's form stored last."""
    choices: ImmutableMultiDict[str, str] = field(default_factory=ImmutableMultiDict)
    """The job's form as it was posted."""
    table_refusal: str = ""
    job_refusal: str = ""

    @property
    def criteria(self) -> list[str]:
        assert self.dataset
        return criteria_serving(self.dataset)

    @property
    def searches(self) -> list[str]:
        """Those that need no setting."""
        return [name for name, kind in SEARCHES.items() if not any(f.is_required() for f in kind.model_fields.values())]


async def read_file(caller: Caller, start: Start) -> None:
    """Stores the posted file as the API would. `start` learns what it can on the way, so that a refusal keeps it."""
    async with received(caller) as (file, fields):
        start.replaces, start.reading = str(fields.pop("replaces", "")), fields
        try:
            await _store(caller, file, start)
        except TableError:
            if not start.columns or fields.get("target") in start.columns:
                raise
            usual = (name for name in start.columns if name.lower() in _USUAL_TARGETS)
            fields["target"], start.guessed = next(usual, start.columns[-1]), True
            await _store(caller, file, start)


async def _store(caller: Caller, file: UploadFile, start: Start) -> None:
    lists = {each.name: str(start.reading.get(each.name, "")).splitlines() for each in READING_FIELDS if each.is_list}
    try:
        dataset = await store_table(caller, file, start.reading | {name: own for name, own in lists.items() if own})
    except TableError as error:
        start.columns = list(error.columns)
        raise
    await _forget_if_unused(caller, start.replaces)
    start.dataset, start.replaces, start.reading["target"] = dataset, dataset.id, dataset.target
    others = [*(each.name for each in dataset.ignored), dataset.row_group, dataset.row_order, dataset.row_weight]
    names = [*(each.name for each in dataset.features), *filter(None, others), dataset.target]
    start.columns = list(dict.fromkeys(names))


async def _forget_if_unused(caller: Caller, dataset_id: str) -> None:
    """Each change to the form reads the file again, and would otherwise leave a copy of it behind."""
    if dataset_id and not (await caller.store.jobs.page(caller.tenant, 1, dataset=dataset_id)).items:
        with suppress(UnknownIdError, ConflictError):
            await caller.store.datasets.delete(caller.tenant, dataset_id)


async def submit(caller: Caller, choices: ImmutableMultiDict[str, str]) -> Job:
    plan, datasets = await plan_one(caller, _request(choices))
    [job_id] = new_ids("job")
    job = new_job(job_id, plan.spec, datasets, caller.settings)
    return await caller.store.jobs.create(caller.creation("job", None, ""), job)


def _request(choices: ImmutableMultiDict[str, str]) -> JobRequest:
    body: Json = {name: choices[name] for name in ("dataset", "criterion", "search") if choices.get(name)}
    if size := choices.get("size"):
        body["size"] = {"max": _whole(size)} if choices.get("bound") == "at most" else _whole(size)
    if excluded := choices.getlist("exclude"):
        body["exclude"] = list(map(_whole, excluded))
    if choices.get("unvalidated"):
        body["validation"] = False
    elif body.keys() & {"criterion", "search"}:
        body["validation"] = True
    try:
        return JobRequest.model_validate(body)
    except ValidationError as error:
        raise invalid(faults_of(error)) from None


def _whole(text: str) -> int | str:
    """Other text is left for the request's own check to refuse."""
    with suppress(ValueError):
        return int(text)
    return text
