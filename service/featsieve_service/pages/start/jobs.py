"""Starting a job from a page, and starting from an earlier one."""

import asyncio
from collections.abc import Collection, Iterator, Mapping

from pydantic import ValidationError

from featsieve.errors import SpecError
from featsieve.report.wording import named
from featsieve.types import Json
from featsieve.wire.faults import faults_of
from featsieve.wire.models import Dataset, Job, JobRequest
from featsieve_service.api.admission import datasets_named, new_job, plan_one, plan_request
from featsieve_service.api.dependencies import Caller
from featsieve_service.api.errors import invalid
from featsieve_service.pages.start.choices import Choices, features_among
from featsieve_service.pages.start.form import StartForm
from featsieve_service.settings import Settings
from featsieve_store.records import new_ids

_BOOKKEEPING = {"webhook", "ttl", "tags"}


async def submit(caller: Caller, body: Json) -> Job:
    try:
        request = JobRequest.model_validate(body)
    except ValidationError as error:
        raise invalid(faults_of(error)) from None
    plan, datasets = await plan_one(caller, request)
    [job_id] = new_ids("job")
    job = new_job(job_id, plan.spec, datasets, caller.settings)
    return await caller.store.jobs.create(caller.creation("job", None, ""), job)


async def form_after(caller: Caller, dataset: Dataset, job: Job | None) -> StartForm:
    """The form for another job on a stored table, with this one's choices."""
    form = StartForm.on_stored(dataset)
    if job:
        planner = await _Planner.of(caller, job, dataset)
        request = await asyncio.to_thread(planner.plainest_request)
        # The form validates unless it is told not to.
        request["validation"] = bool(job.spec.validation)
        form.choices = Choices.from_request(request, dataset)
        if form.choices.search not in form.searches:
            form.choices.search = ""
        form.lacks_settings = not await asyncio.to_thread(planner.repeats, form.choices.as_request(dataset))
    return form


async def request_without(caller: Caller, job: Job, dataset: Dataset, columns: Collection[str]) -> Json:
    """The job as it was asked for, with these columns left out too."""
    planner = await _Planner.of(caller, job, dataset)
    request = await asyncio.to_thread(planner.plainest_request)
    excluded = named(request.get("exclude", []), dataset)
    request["exclude"] = list(dict.fromkeys([*excluded, *features_among(columns, dataset)]))
    for field in request.keys() & {"include", "incumbent"}:
        request[field] = [name for name in named(request[field], dataset) if name not in columns]
    return request


class _Planner:
    """A job's spec has every default filled in. Planning tells which of its fields somebody chose."""

    def __init__(self, job: Job, datasets: Mapping[str, Dataset], settings: Settings) -> None:
        self._spec = self._comparable(job.spec, datasets[job.spec.dataset])
        self._datasets = datasets
        self._settings = settings

    @staticmethod
    async def of(caller: Caller, job: Job, dataset: Dataset) -> "_Planner":
        datasets = {dataset.id: dataset}
        for name in datasets_named(job.spec):
            if name not in datasets and (test_set := await caller.store.datasets.find(caller.tenant, name)):
                datasets[name] = test_set
        return _Planner(job, datasets, caller.settings)

    def repeats(self, request: Json) -> bool:
        """Whether this request asks for the same job."""
        try:
            plan = plan_request(
                JobRequest.model_validate(request), self._datasets, self._settings, refuse_hopeless=False
            )
        except (ValidationError, SpecError):
            return False
        return self._comparable(plan.spec, self._datasets[plan.spec.dataset]) == self._spec

    def plainest_request(self) -> Json:
        """The request that leaves to the defaults all that they would fill in alike."""
        request = {field: value for field, value in self._spec.items() if value not in (None, [], {})}
        for change in _simplifications(dict(request)):
            simpler = {field: value for field, value in (request | change).items() if value is not None}
            if change.keys() <= request.keys() and self.repeats(simpler):
                request = simpler
        return request

    @staticmethod
    def _comparable(spec: JobRequest, dataset: Dataset) -> Json:
        fields = spec.model_dump(mode="json", exclude=_BOOKKEEPING)
        return fields | {field: sorted(named(fields[field], dataset)) for field in ("include", "exclude")}


def _simplifications(request: Json) -> Iterator[Json]:
    """Changes to try in turn. None leaves a field out."""
    # Naming either of these changes the other's default.
    yield {"criterion": None, "search": None}
    yield {"search": None}
    for field in request:
        if field != "dataset":
            yield {field: None}
    for field in ("criterion", "search"):
        yield {field: request[field]["name"]}
    if isinstance(request.get("size"), dict):
        yield {"size": {"max": request["size"]["max"]}}
        yield {"size": {"min": request["size"]["min"]}}
    yield {"validation": True}
