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
from featsieve_service.pages.batches.comparison import SCALE_FIELDS, Comparison, Row, Score

_MOST_PLOTS = 12
_MOST_ROWS = 40
# A logarithmic axis has no place for 0.
_LEAST_SECONDS = 1e-6


def comparison_plots(comparison: Comparison) -> list[Plot]:
    """One for each set of rows whose held-out scores can share an axis, and then for each whose J can."""
    plots = []
    for rows in comparison.by_held_out_measure()[:_MOST_PLOTS]:
        measure = next(job.held_out_measure for job in rows[0].jobs if job.held_out_measure)
        plots.append(_compared(rows, "Held-out", ["dataset"], "Held-out score and time", f"The score is {measure}."))
    scales = [rows for rows in comparison.by_scale() if sum(len(row.found) for row in rows) > 1]
    for rows in scales[:_MOST_PLOTS]:
        plots.append(_compared(rows, "J(S)", SCALE_FIELDS, "J and time", f"J is the {rows[0].jobs[0].meaning}."))
    return plots


def _compared(rows: Sequence[Row], score: Score, shared: Sequence[str], title: str, caption: str) -> Plot:
    """`shared` lists the fields that these rows have in common, which go in the title."""
    shown = rows[:_MOST_ROWS]
    settings = [", ".join(text for field, text in row.labels.items() if field not in shared) for row in shown]
    names = labels(settings, width=44, lines=3)

    def draw(figure: Figure) -> None:
        scores, times = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for place, row in enumerate(shown):
            _mean_and_range(scores, place, row.scores(score))
            _mean_and_range(times, place, [max(each.seconds, _LEAST_SECONDS) for each in row.found])
        for axes in (scores, times):
            name_rows(axes, names)
            axes.grid(axis="y")
        scores.set_xlabel(score)
        if times.dataLim.x1 > WIDE_TIME_SPAN * times.dataLim.x0:
            times.set_xscale("log")
        else:
            times.set_xlim(left=0)
        time_axis(times)

    if common := [text for field, text in rows[0].labels.items() if field in shared]:
        title += f": {', '.join(common)}"
    caption += f" A dot is the mean over the seeds, and its line their range.{cut_short(len(rows), _MOST_ROWS)}"
    return plot(title, caption, draw, bars_height(names), 2 * WIDTH)


def _mean_and_range(axes: Axes, place: int, values: Sequence[float]) -> None:
    axes.plot([min(values), max(values)], [place, place], color=QUIET_COLOUR, marker="|", zorder=2)
    axes.plot(fmean(values), place, "o", color=SEARCH_COLOUR, zorder=3)
