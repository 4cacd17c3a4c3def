"""A fitted selector's report."""

import html
import warnings
from datetime import UTC, datetime

import featsieve
from featsieve.data.table import Table, TableInfo
from featsieve.report.model_code import SelectorData
from featsieve.result import Progress, Result
from featsieve.spec import Spec
from featsieve.wire.models import Dataset, Job, JobRequest


class Page(str):
    """A whole HTML page. A notebook shows it in a frame, so that its styles stay its own."""

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="width: 100%; height: 48rem; border: 0"></iframe>'


def page_of(spec: Spec, result: Result, info: TableInfo, table: Table | None) -> Page:
    from featsieve.report.rendering import job_page

    source = SelectorData(result.indices)
    # The page counts features as the table does, without the columns that were set aside.
    result, place = result.model_copy(deep=True), {each.name: index for index, each in enumerate(info.features)}
    for subset in (result, *result.by_size, *result.top):
        subset.indices = [place[name] for name in subset.features]
    now, request = datetime.now(UTC), JobRequest.model_construct(dataset="X", **dict(spec))
    job = Job(
        id="job_local",
        state="succeeded",
        result=result,
        error=None,
        progress=Progress.of_finished(result),
        spec=request,
        created_at=now,
        started_at=now,
        finished_at=now,
        batch=None,
        tags={},
        dataset_sha256="",
        version=featsieve.__version__,
        revision=0,
        webhook=None,
    )
    dataset = Dataset(id="X", name="X", sha256="", bytes=0, created_at=None, expires_at=None, **dict(info))
    # A caller's estimator and splitter are no part of the schema, which pydantic would warn of.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return Page(job_page(job, dataset, table, source=source))
