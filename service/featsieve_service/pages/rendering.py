"""The service's pages as HTML. Each is whole in itself: its styles, plots and script are inside it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

from markupsafe import Markup

from featsieve.data.table import Table, TableInfo
from featsieve.findings import Finding
from featsieve.report import rendering
from featsieve.report.content import Report
from featsieve.report.wording import ABSENT
from featsieve.wire.models import Batch, Dataset, Job
from featsieve_service.pages.batches.comparison import Entrant, compare
from featsieve_service.pages.controls import LABELS, TERMS_OF_A_TABLE, as_one_value, as_value

_SCRIPT = "\n".join(
    (files(__package__) / "scripts" / f"{name}.js").read_text(encoding="utf-8")
    for name in ("patching", "following", "tenant", "form")
)
_SCRIPT_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
CONTENT_POLICY = (
    f"{rendering.CONTENT_POLICY}; connect-src 'self'; form-action 'self'; script-src 'sha256-{_SCRIPT_DIGEST}'"
)


class Site(NamedTuple):
    """The service that shows a page. A page to be saved has none, and so no links, and does not follow its job."""

    tenant: str | None = None
    """Who has signed in."""
    root: str = ""
    """The path prefix that a proxy serves it under. Every link starts with it."""


def _moment(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else ABSENT


def _removable(finding: Finding, info: TableInfo) -> list[str]:
    """The features that a finding's button leaves out. A constant one is never chosen anyway."""
    concerned = set(finding.columns)
    return [feature.name for feature in info.features if feature.name in concerned and not feature.constant]


def _without(findings: Sequence[Finding], columns: Sequence[str]) -> list[Finding]:
    return [rest for finding in findings if (rest := finding.without(columns))]


_TEMPLATES = rendering.environment(__package__)
_TEMPLATES.globals |= {
    "policy": CONTENT_POLICY,
    "script": Markup(_SCRIPT),
    "labels": LABELS,
    "table_terms": TERMS_OF_A_TABLE,
}
_TEMPLATES.filters |= {
    "moment": _moment,
    "removable": _removable,
    "without": _without,
    "as_value": as_value,
    "as_one_value": as_one_value,
}


def render(template: str, site: Site | None, live: bool = False, **values: Any) -> str:
    """A `live` page keeps asking the service for its latest state."""
    return _TEMPLATES.get_template(f"{template}.html").render(site=site, live=live and site is not None, **values)


def job_page(
    job: Job,
    dataset: Dataset | None,
    table: Table | None = None,
    site: Site | None = None,
    test_name: str | None = None,
) -> str:
    """`dataset` is None once it has been deleted. Only a job with a result has plots, and loads Matplotlib."""
    name = dataset.name if dataset else "a deleted dataset"
    if job.result is None:
        return render("job", site, not job.ended, job=job, dataset=dataset, name=name, test_name=test_name)
    terms = {} if site is None else TERMS_OF_A_TABLE
    cancelled = job.state == "cancelled"
    report = Report(job.spec, job.result, dataset, table, name, test_name, cancelled=cancelled, terms=terms)
    return render("job_report", site, job=job, **rendering.report_values(report))


def batch_page(
    batch: Batch, jobs: Sequence[Entrant], dataset_names: Mapping[str, str], site: Site | None = None
) -> str:
    """Only a batch that has finished has plots."""
    comparison = compare(jobs, dataset_names)
    plots = []
    if batch.ended:
        from featsieve_service.pages.batches.plots import comparison_plots

        plots = comparison_plots(comparison)
    values = {"batch": batch, "jobs": jobs, "comparison": comparison, "names": dataset_names, "plots": plots}
    return render("batch", site, not batch.ended, **values)
