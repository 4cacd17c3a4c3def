"""The plots of a validation."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from featsieve.report.content import Report
from featsieve.report.features import chosen_features
from featsieve.report.plots.drawing import (
    ALERT_COLOUR,
    HELD_OUT_COLOUR,
    QUIET_COLOUR,
    SEARCH_COLOUR,
    Plot,
    labels,
    plain_log_ticks,
    plot,
)
from featsieve.report.wording import counted, measure, number
from featsieve.result import Errors, ValidationResult
from featsieve.result.survival import RiskGroup

# Sizes that span more than this factor get a logarithmic axis, since the curve bends at the small ones.
_WIDE_SIZE_SPAN = 25
_RISK_COLOURS = {"low": SEARCH_COLOUR, "middle": QUIET_COLOUR, "high": ALERT_COLOUR}


def curve_plot(report: Report) -> Plot | None:
    """The held-out score against size, with the answer's point on it. None where there is no curve."""
    validation = report.result.validation
    if validation is None or not validation.by_size:
        return None
    caption = "What the search would choose at each size, scored on rows that it never saw."
    if any(point.standard_error for point in validation.by_size):
        caption += " The band is one standard error."
    return plot("Held-out score against size", caption, lambda figure: _draw_curve(figure, report, validation))


def _draw_curve(figure: Figure, report: Report, validation: ValidationResult) -> None:
    sizes = [point.size for point in validation.by_size]
    scores = np.array([point.score for point in validation.by_size])
    errors = np.array([point.standard_error or 0 for point in validation.by_size])
    axes = figure.subplots()
    axes.fill_between(sizes, scores - errors, scores + errors, color=HELD_OUT_COLOUR, alpha=0.15, linewidth=0)
    axes.plot(sizes, scores, marker="o", markersize=4, color=HELD_OUT_COLOUR, label="held out")
    logarithmic = sizes[0] > 0 and sizes[-1] > _WIDE_SIZE_SPAN * sizes[0]
    if chosen := len(chosen_features(report)):
        # Between two sizes that were scored, the point lies on the line as it is drawn.
        scale = np.log if logarithmic else np.asarray
        height = float(np.interp(scale(chosen), scale(sizes), scores))
        if report.keeps_incumbent:
            height = validation.score  # Those features are not on the search's path.
        label = f"chosen: {counted(chosen, 'feature')}"
        axes.plot(chosen, height, "o", ms=11, mfc="none", mew=2, color=ALERT_COLOUR, label=label)
    if validation.all_features is not None:
        axes.axhline(validation.all_features, color=QUIET_COLOUR, linestyle="--", label="all features", zorder=1)
    _size_axis(axes, logarithmic)
    held_out = f"Held-out {measure(validation.scoring, report.spec.target_scale)}"
    axes.set_ylabel(labels([held_out], width=36, lines=2)[0])
    axes.margins(y=0.1)
    axes.grid(axis="y")
    figure.legend(loc="outside upper right", ncols=3)


def _size_axis(axes: Axes, logarithmic: bool) -> None:
    axes.set_xlabel("Features in the subset")
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        plain_log_ticks(axes.xaxis)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def held_out_plots(report: Report) -> Iterator[Plot]:
    """The others that the result has the figures for."""
    validation = report.result.validation
    if validation and validation.errors and validation.errors.true:
        yield _predicted_against_true(report, validation.errors)
    if validation and validation.risk_groups:
        yield _kaplan_meier(report, validation.risk_groups)


def _kaplan_meier(report: Report, groups: Sequence[RiskGroup]) -> Plot:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for group in groups:
            label = f"{group.name} risk: {counted(group.events, 'event')} in {counted(group.rows, 'row')}"
            axes.step(group.times, group.survival, where="post", color=_RISK_COLOURS[group.name], label=label)
        time = report.info.target if report.info else "Time"
        axes.set(xlabel=labels([time], width=56, lines=2)[0], ylabel="Share with no event yet", ylim=(0, 1.03))
        axes.set_xlim(left=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        figure.legend(loc="outside upper right")

    caption = (
        "Kaplan-Meier curves of rows that the selection and the model never saw, grouped by their predicted risk. "
        "The further apart they lie, the more the features tell."
    )
    return plot("Survival by held-out risk group", caption, draw, height=3.8)


def _predicted_against_true(report: Report, errors: Errors) -> Plot:
    target = report.info.target if report.info else "value"
    values = [*errors.true, *errors.predicted]
    ends = [min(values), max(values)]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(ends, ends, color=QUIET_COLOUR, linestyle="--")
        axes.plot(errors.true, errors.predicted, "o", color=HELD_OUT_COLOUR, ms=4, mew=0, alpha=0.6)
        axes.set(xlabel=labels([f"True {target}"], width=56, lines=2)[0], ylabel="Predicted")
        if report.spec.target_scale == "log" and min(values) > 0:
            axes.set(xscale="log", yscale="log")
            plain_log_ticks(axes.xaxis)
            plain_log_ticks(axes.yaxis)
        axes.grid()

    caption = (
        f"{len(errors.true):,} held-out rows. Those on the line were predicted exactly. In the target's units, a "
        f"prediction is out by {number(errors.mean_absolute)} on average."
    )
    return plot("Predicted against true", caption, draw)
