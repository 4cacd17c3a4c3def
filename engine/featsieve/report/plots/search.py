"""The plots of a search's course."""

from collections.abc import Iterator

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from featsieve.report.content import Report
from featsieve.report.plots.drawing import (
    ALERT_COLOUR,
    QUIET_COLOUR,
    SEARCH_COLOUR,
    WIDE_TIME_SPAN,
    Plot,
    plot,
    time_axis,
)
from featsieve.report.wording import counted, duration, number
from featsieve.result import Result

_MOST_MARKERS = 60
# An axis from 0 to 0 cannot be drawn.
_LEAST_SECONDS = 1e-3


def search_plots(report: Report) -> Iterator[Plot]:
    """Those that the result has the figures for."""
    result = report.result
    if len(result.by_size) > 1:
        yield _by_size(result)
    if result.history and report.compared_by_j:
        yield _over_time(result)


def _by_size(result: Result) -> Plot:
    subsets = sorted(result.by_size, key=lambda subset: (len(subset.features), subset.score))
    sizes = [len(subset.features) for subset in subsets]
    scores = [subset.score for subset in subsets]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        marker = "o" if len(sizes) <= _MOST_MARKERS else ""
        axes.plot(sizes, scores, marker=marker, markersize=4, color=SEARCH_COLOUR, label="best seen")
        axes.plot(len(result.features), result.score, "o", ms=11, mfc="none", mew=2, color=ALERT_COLOUR, label="chosen")
        if result.all_features_score is not None:
            axes.axhline(result.all_features_score, color=QUIET_COLOUR, linestyle="--", label="all features", zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="Features in the subset", ylabel="J(S)")
        axes.margins(y=0.1)
        axes.grid(axis="y")
        figure.legend(loc="outside upper right", ncols=3)

    return plot("J against size", "The best J that the search saw at each size that it tried.", draw)


def _over_time(result: Result) -> Plot:
    first, last = result.history[0], result.history[-1]
    seconds = [rise.seconds for rise in result.history]
    scores = [rise.score for rise in result.history]
    end = max(result.seconds, last.seconds)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.step([*seconds, end], [*scores, last.score], where="post", color=SEARCH_COLOUR)
        axes.plot(seconds, scores, "o", markersize=4, color=SEARCH_COLOUR)
        if first.seconds > 0 and end > WIDE_TIME_SPAN * first.seconds:
            axes.set_xscale("log")
        else:
            axes.set_xlim(0, 1.1 * end or _LEAST_SECONDS)
        if len(result.history) == 1:
            point = (last.seconds, last.score)
            axes.annotate(number(last.score), point, (0, 9), textcoords="offset points", ha="center")
        time_axis(axes)
        axes.set_ylabel("Best J(S)")
        axes.margins(y=0.1)
        axes.grid(axis="y")

    caption = f"The best J was reached after {duration(last.seconds)} and {counted(last.evaluations, 'evaluation')}."
    if first.on_the_way:
        caption += " Until the search reached a size that was asked for, the line shows the best of its latest size."
    return plot("Best J over time", caption, draw)
