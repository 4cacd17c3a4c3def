"""The HTML pages. Each is whole in itself: its styles, plots and script are inside it."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup, escape

import featsieve
from featsieve.data.table import Table
from featsieve.report import wording
from featsieve.report.comparison import Entrant, compare
from featsieve.report.model_code import SelectorData, model_code
from featsieve.report.names import data_file, printable
from featsieve.types import Json
from featsieve.wire.models import Batch, Dataset, Job

_SCRIPT = (files(__package__) / "templates" / "page.js").read_text()
CONTENT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'self'; "
    f"base-uri 'none'; script-src 'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'"
)


class Site(NamedTuple):
    """The service that shows a page. A page to be saved has none, and so no links, and does not follow its job."""

    tenant: str | None = None
    """Who has signed in."""
    root: str = ""
    """The path prefix that a proxy serves it under. Every link starts with it."""


def _moment(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else wording.ABSENT


def _prose(message: str) -> Markup:
    """One of the service's messages, with the `fields` that it names set as code."""
    return Markup(re.sub(r"`([a-z_.]+)`", r"<code>\1</code>", str(escape(printable(message)))))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"words": wording, "policy": CONTENT_POLICY, "script": Markup(_SCRIPT)}
_templates.globals["version"] = featsieve.__version__
_templates.filters |= {
    "number": wording.number,
    "duration": wording.duration,
    "counted": wording.counted,
    "printable": printable,
    "prose": _prose,
    "moment": _moment,
    "thousands": "{:,}".format,
    "percent": lambda share: wording.ABSENT if share is None else f"{share:.0%}",
}


def render(template: str, site: Site | None, live: bool = False, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(site=site, live=live and site is not None, **values)


def job_page(
    job: Job,
    dataset: Dataset | None,
    table: Table | None,
    site: Site | None = None,
    test_name: str | None = None,
    source: SelectorData | None = None,
) -> str:
    """`dataset` is None once it has been deleted. Only a job with a result has plots, and loads Matplotlib."""
    values: Json = {"job": job, "dataset": dataset, "test_name": test_name, "in_python": source is not None}
    if result := job.result:
        from featsieve.report.held_out_plots import held_out_plots
        from featsieve.report.plots import feature_plots, search_plots

        values["plots"] = {
            "held_out": list(held_out_plots(job.spec, result, dataset.target if dataset else "value")),
            "features": list(feature_plots(job.spec, result, table)),
            "search": list(search_plots(result)),
        }
        values["code"] = dataset and model_code(job.spec, result, dataset, source or data_file(dataset.name))
    # A webhook's address often holds a secret, and reports get passed around.
    return render("job", site, not job.ended, spec=job.spec.model_dump_json(indent=2, exclude={"webhook"}), **values)


def batch_page(
    batch: Batch, jobs: Sequence[Entrant], dataset_names: Mapping[str, str], site: Site | None = None
) -> str:
    """Only a batch that has finished has plots."""
    comparison, plots = compare(jobs, dataset_names), []
    if batch.ended:
        from featsieve.report.plots import comparison_plots

        plots = comparison_plots(comparison)
    values = {"batch": batch, "jobs": jobs, "comparison": comparison, "names": dataset_names, "plots": plots}
    return render("batch", site, not batch.ended, **values)
