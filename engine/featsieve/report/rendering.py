"""A report as one HTML page, with its styles and plots inside it."""

import html
from collections.abc import Mapping

import jinja2
from markupsafe import Markup

import featsieve
from featsieve.report import features, headlines, wording
from featsieve.report.content import Report
from featsieve.report.messages import in_terms, with_marked
from featsieve.report.names import printable
from featsieve.spec import Spec
from featsieve.types import Json

CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"


def _prose(message: str, terms: Mapping[str, str] | None = None) -> Markup:
    """One of our messages in the reader's terms, with what else it has in backticks set as code."""
    escaped = html.escape(printable(in_terms(message, terms or {})), quote=False)
    return Markup(with_marked(escaped, "<code>{}</code>".format))


def environment(*packages: str) -> jinja2.Environment:
    """The report's templates and filters. The templates of these other packages can build on them."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (__package__, *packages)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "words": wording,
        "features": features,
        "headlines": headlines,
        "policy": CONTENT_POLICY,
        "version": featsieve.__version__,
    }
    templates.filters |= {
        "number": wording.number,
        "percent": wording.percent,
        "duration": wording.duration,
        "counted": wording.counted,
        "thousands": "{:,}".format,
        "printable": printable,
        "prose": _prose,
        "spec_json": _spec_json,
    }
    return templates


def _spec_json(spec: Spec) -> str:
    # A webhook's address often holds a secret, and reports get passed around.
    # A caller's own estimator is no part of the schema, which pydantic would warn of.
    return spec.model_dump_json(indent=2, exclude={"webhook"}, warnings=False)


def report_values(report: Report) -> Json:
    """What report.html needs. This draws the plots, and so loads Matplotlib."""
    from featsieve.report.plots.features import feature_plots
    from featsieve.report.plots.held_out import curve_plot, held_out_plots
    from featsieve.report.plots.search import search_plots

    plots = {
        "curve": curve_plot(report),
        "held_out": list(held_out_plots(report)),
        "features": list(feature_plots(report)),
        "search": list(search_plots(report)),
    }
    return {"report": report, "spec": report.spec, "result": report.result, "plots": plots}


_TEMPLATES = environment()


def report_page(report: Report) -> str:
    return _TEMPLATES.get_template("report.html").render(report_values(report))
