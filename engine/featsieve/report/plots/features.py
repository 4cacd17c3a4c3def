"""The plots of the evidence for each feature."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featsieve.report.content import Report
from featsieve.report.features import LEAST_Q_VALUE, ChosenFeature, chosen_features, has_q_values
from featsieve.report.plots.drawing import (
    ALERT_COLOUR,
    HELD_OUT_COLOUR,
    MOST_BARS,
    QUIET_COLOUR,
    SEARCH_COLOUR,
    Plot,
    bars_height,
    cut_short,
    labels,
    name_rows,
    plain_log_ticks,
    plot,
)
from featsieve.report.plots.rows import row_plot
from featsieve.result import FeatureTest, Result, ValidationResult

_BAR_THICKNESS = 0.65
_LEGEND_HEIGHT = 0.25


def feature_plots(report: Report) -> Iterator[Plot]:
    """Those that the result has the figures for."""
    result = report.result
    if has_q_values(result):
        yield _q_values(result.tests, getattr(report.spec.search, "fdr", None))
    if measured := [each for each in chosen_features(report) if each.loss is not None]:
        yield _contributions(measured)
    if result.validation and report.in_folds and (result.features or result.validation.frequency):
        yield _frequency(result, result.validation)
    if report.table and result.features:
        yield row_plot(report, report.table)


def _bar_labels(names: Sequence[str]) -> list[str]:
    return labels(names, width=38, lines=3)


def _q_values(tests: Sequence[FeatureTest], fdr: float | None) -> Plot:
    shown = tests[:MOST_BARS]
    names = _bar_labels([test.feature for test in shown])
    colours = [HELD_OUT_COLOUR if test.decision == "confirmed" else QUIET_COLOUR for test in shown]
    q_values = [1.0 if test.q_value is None else max(test.q_value, LEAST_Q_VALUE) for test in shown]

    def draw(figure: Figure) -> None:
        significance, frequency = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        places = range(len(shown))
        significance.scatter(q_values, places, color=colours, zorder=3)
        significance.set(xscale="log", xlabel="q-value")
        plain_log_ticks(significance.xaxis)
        if fdr is not None:
            significance.axvline(fdr, color=ALERT_COLOUR, linestyle="--")
        frequency.barh(places, [test.hits / max(test.rounds, 1) for test in shown], _BAR_THICKNESS, color=colours)
        frequency.xaxis.set_major_formatter(PercentFormatter(1))
        frequency.set(xlim=(0, 1), xlabel="Half samples")
        for axes in (significance, frequency):
            name_rows(axes, names)

    caption = (
        "Each feature's q-value, and how often it was chosen. Those left of the dashed line are within the false "
        f"discovery rate.{cut_short(len(tests), MOST_BARS)}"
    )
    return plot("Which features are real", caption, draw, bars_height(names))


def _contributions(features: Sequence[ChosenFeature]) -> Plot:
    shown = features[:MOST_BARS]
    names = _bar_labels([each.name for each in shown])
    losses = [each.loss or 0 for each in shown]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        colours = [SEARCH_COLOUR if loss > 0 else ALERT_COLOUR for loss in losses]
        axes.barh(range(len(shown)), losses, _BAR_THICKNESS, color=colours)
        axes.axvline(0, color=QUIET_COLOUR, linewidth=1)
        name_rows(axes, names)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_xlabel("J lost without it")

    caption = "What J loses when one feature is left out. With no bar to the right, it adds nothing to the others."
    caption += cut_short(len(features), MOST_BARS)
    return plot("Each feature's contribution", caption, draw, bars_height(names))


def _frequency(result: Result, validation: ValidationResult) -> Plot:
    chosen = set(result.features)
    shares = dict.fromkeys(result.features, 0.0) | validation.frequency
    shown = sorted(shares, key=lambda name: -shares[name])[:MOST_BARS]
    names = _bar_labels(shown)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        colours = [HELD_OUT_COLOUR if name in chosen else QUIET_COLOUR for name in shown]
        axes.barh(range(len(shown)), [shares[name] for name in shown], _BAR_THICKNESS, color=colours)
        name_rows(axes, names)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlim=(0, 1), xlabel="Folds that chose it")
        keys = [Patch(color=HELD_OUT_COLOUR, label="in the subset"), Patch(color=QUIET_COLOUR, label="left out")]
        figure.legend(handles=keys, loc="outside upper right", ncols=2)

    caption = f"How often each feature was chosen when the selection was repeated in {len(validation.folds)} folds."
    caption += cut_short(len(shares), MOST_BARS)
    return plot("Selection frequency", caption, draw, bars_height(names) + _LEGEND_HEIGHT)
