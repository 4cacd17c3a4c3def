"""The plots of a result and of a comparison."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from featsieve.data.table import Table
from featsieve.report.comparison import SCALE_FIELDS, Comparison, Row
from featsieve.report.drawing import (
    ALERT_COLOUR,
    HELD_OUT_COLOUR,
    MOST_BARS,
    QUIET_COLOUR,
    SEARCH_COLOUR,
    WIDTH,
    Plot,
    bars_height,
    labels,
    name_rows,
    plot,
)
from featsieve.report.row_plots import row_plot
from featsieve.report.wording import ChosenFeature, chosen_features, counted, duration, number
from featsieve.result import Result, ValidationResult
from featsieve.spec import Spec

_MOST_COMPARISONS = 12
_MOST_COMPARED = 40
_MOST_MARKERS = 60
_BAR_LABEL = 38, 3


def feature_plots(spec: Spec, result: Result, table: Table | None) -> Iterator[Plot]:
    """Those that the result has the figures for."""
    if measured := [each for each in chosen_features(spec, result) if each.loss is not None]:
        yield _contributions(measured)
    if result.validation and not spec.test_dataset and (result.features or result.validation.frequency):
        yield _frequency(result, result.validation)
    if table and result.features:
        yield row_plot(spec, result, table)


def search_plots(result: Result) -> Iterator[Plot]:
    if result.by_size:
        yield _by_size(result)
    if result.history:
        yield _over_time(result)


def _by_size(result: Result) -> Plot:
    sizes, scores = zip(*sorted((len(each.indices), each.score) for each in result.by_size), strict=True)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        marker = "o" if len(sizes) <= _MOST_MARKERS else ""
        axes.plot(sizes, scores, marker=marker, markersize=4, color=SEARCH_COLOUR, label="best seen")
        axes.plot(len(result.indices), result.score, "o", ms=11, mfc="none", mew=2, color=ALERT_COLOUR, label="chosen")
        if result.all_features_score is not None:
            axes.axhline(result.all_features_score, color=QUIET_COLOUR, linestyle="--", label="all features", zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="Features in the subset", ylabel="J(S)")
        axes.margins(y=0.1)
        axes.grid(axis="y")
        figure.legend(loc="outside upper right", ncols=3)

    return plot("J against size", "The best J that the search saw at each size that it tried.", draw)


def _over_time(result: Result) -> Plot:
    last = result.history[-1]
    seconds = [*(rise.seconds for rise in result.history), max(result.seconds, last.seconds)]
    scores = [*(rise.score for rise in result.history), last.score]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.step(seconds, scores, where="post", color=SEARCH_COLOUR)
        axes.plot(seconds[:-1], scores[:-1], "o", markersize=4, color=SEARCH_COLOUR)
        if seconds[-1] > 100 * seconds[0] > 0:
            axes.set_xscale("log")
        else:
            axes.set_xlim(0, 1.1 * seconds[-1] or 1e-3)
        if len(result.history) == 1:
            axes.annotate(
                number(last.score), (last.seconds, last.score), (0, 9), textcoords="offset points", ha="center"
            )
        _time_axis(axes, "Time searched")
        axes.set_ylabel("Best J(S)")
        axes.margins(y=0.1)
        axes.grid(axis="y")

    caption = f"The best J was reached after {duration(last.seconds)} and {counted(last.evaluations, 'evaluation')}."
    if result.history[0].on_the_way:
        caption += " Until the search reached a size that was asked for, the line shows the best of its latest size."
    return plot("Best J over time", caption, draw)


def _time_axis(axes: Axes, name: str) -> None:
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: duration(seconds) if seconds else "0"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if axes.get_xscale() == "log":
        name += " (log scale)"
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.set_xlabel(name)


def _cut_short(count: int, most: int) -> str:
    return f" These are the first {most} of {count:,}." if count > most else ""


def _contributions(features: Sequence[ChosenFeature]) -> Plot:
    shown = features[:MOST_BARS]
    names = labels([each.name for each in shown], *_BAR_LABEL)

    def draw(figure: Figure) -> None:
        axes, losses = figure.subplots(), [each.loss or 0 for each in shown]
        axes.barh(range(len(shown)), losses, 0.65, color=[SEARCH_COLOUR if x > 0 else ALERT_COLOUR for x in losses])
        axes.axvline(0, color=QUIET_COLOUR, linewidth=1)
        name_rows(axes, names)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_xlabel("J lost without it")

    caption = "What J loses when one feature is left out. With no bar to the right, it adds nothing to the others."
    caption += _cut_short(len(features), MOST_BARS)
    return plot("Each feature's contribution", caption, draw, bars_height(names))


def _frequency(result: Result, validation: ValidationResult) -> Plot:
    chosen = set(result.features)
    shares = dict.fromkeys(result.features, 0.0) | validation.frequency
    names = sorted(shares, key=lambda name: -shares[name])[:MOST_BARS]
    shown = labels(names, *_BAR_LABEL)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        colours = [HELD_OUT_COLOUR if name in chosen else QUIET_COLOUR for name in names]
        axes.barh(range(len(names)), [shares[name] for name in names], 0.65, color=colours)
        name_rows(axes, shown)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlim=(0, 1), xlabel="Folds that chose it")
        keys = [Patch(color=HELD_OUT_COLOUR, label="in the subset"), Patch(color=QUIET_COLOUR, label="left out")]
        figure.legend(handles=keys, loc="outside upper right", ncols=2)

    caption = f"How often each feature was chosen when the selection was repeated in {len(validation.folds)} folds."
    return plot("Selection frequency", caption + _cut_short(len(shares), MOST_BARS), draw, bars_height(shown) + 0.25)


def comparison_plots(comparison: Comparison) -> list[Plot]:
    scales = [rows for rows in comparison.by_scale() if sum(len(row.found) for row in rows) > 1]
    return [_compared(rows) for rows in scales[:_MOST_COMPARISONS]]


def _compared(rows: Sequence[Row]) -> Plot:
    shown = rows[:_MOST_COMPARED]
    names = [", ".join(text for field, text in row.labels.items() if field not in SCALE_FIELDS) for row in shown]
    names = labels(names, 44, 3)

    def draw(figure: Figure) -> None:
        scores, times = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for place, row in enumerate(shown):
            for axes, values in ((scores, row.scores), (times, [max(each.seconds, 1e-6) for each in row.found])):
                axes.plot([min(values), max(values)], [place] * 2, color=QUIET_COLOUR, marker="|", zorder=2)
                axes.plot(fmean(values), place, "o", color=SEARCH_COLOUR, zorder=3)
        for axes in (scores, times):
            name_rows(axes, names)
            axes.grid(axis="y")
        scores.set_xlabel("J(S)")
        if times.dataLim.x1 > 100 * times.dataLim.x0:
            times.set_xscale("log")
        else:
            times.set_xlim(left=0)
        _time_axis(times, "Time searched")

    scale = ", ".join(text for field, text in rows[0].labels.items() if field in SCALE_FIELDS)
    caption = f"J is the {rows[0].jobs[0].meaning}. A dot is the mean over the seeds, and its line their range."
    caption += _cut_short(len(rows), _MOST_COMPARED)
    return plot(f"J and time: {scale}" if scale else "J and time", caption, draw, bars_height(names), 2 * WIDTH)
