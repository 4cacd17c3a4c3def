"""The plots of a batch's comparison."""

from collections.abc import Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featsieve.report.plots.drawing import (
    QUIET_COLOUR,
    SEARCH_COLOUR,
    WIDE_TIME_SPAN,
    WIDTH,
    Plot,
    bars_height,
    cut_short,
    labels,
    name_rows,
    plot,
    time_axis,
)
from featsieve_service.pages.comparison import SCALE_FIELDS, Comparison, Row

_MOST_PLOTS = 12
_MOST_ROWS = 40
# A logarithmic axis has no place for 0.
_LEAST_SECONDS = 1e-6


def comparison_plots(comparison: Comparison) -> list[Plot]:
    """One for each set of rows whose J can share an axis."""
    scales = [rows for rows in comparison.by_scale() if sum(len(row.found) for row in rows) > 1]
    return [_compared(rows) for rows in scales[:_MOST_PLOTS]]


def _compared(rows: Sequence[Row]) -> Plot:
    shown = rows[:_MOST_ROWS]
    settings = [", ".join(text for field, text in row.labels.items() if field not in SCALE_FIELDS) for row in shown]
    names = labels(settings, width=44, lines=3)

    def draw(figure: Figure) -> None:
        scores, times = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for place, row in enumerate(shown):
            _mean_and_range(scores, place, row.scores)
            _mean_and_range(times, place, [max(each.seconds, _LEAST_SECONDS) for each in row.found])
        for axes in (scores, times):
            name_rows(axes, names)
            axes.grid(axis="y")
        scores.set_xlabel("J(S)")
        if times.dataLim.x1 > WIDE_TIME_SPAN * times.dataLim.x0:
            times.set_xscale("log")
        else:
            times.set_xlim(left=0)
        time_axis(times)

    scale = ", ".join(text for field, text in rows[0].labels.items() if field in SCALE_FIELDS)
    caption = f"J is the {rows[0].jobs[0].meaning}. A dot is the mean over the seeds, and its line their range."
    caption += cut_short(len(rows), _MOST_ROWS)
    return plot(f"J and time: {scale}" if scale else "J and time", caption, draw, bars_height(names), 2 * WIDTH)


def _mean_and_range(axes: Axes, place: int, values: Sequence[float]) -> None:
    axes.plot([min(values), max(values)], [place, place], color=QUIET_COLOUR, marker="|", zorder=2)
    axes.plot(fmean(values), place, "o", color=SEARCH_COLOUR, zorder=3)
