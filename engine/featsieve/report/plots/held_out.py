"""The plots of a validation."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from featsieve.report.content import Report
from featsieve.report.features import chosen_features
from featsieve.report.plots.drawing import ALERT_COLOUR, HELD_OUT_COLOUR, QUIET_COLOUR, Plot, labels, plot
from featsieve.report.wording import measure, number
from featsieve.result import Errors, ValidationResult


def held_out_plots(report: Report) -> Iterator[Plot]:
    found = report.result.validation
    if found and found.by_size:
        yield _by_size(found, len(chosen_features(report)))
    if found and found.errors and found.errors.true:
        yield _predicted_against_true(found.errors, report.info.target if report.info else "value")


def _by_size(found: ValidationResult, chosen: int) -> Plot:
    sizes, scores = [each.size for each in found.by_size], np.array([each.score for each in found.by_size])
    errors = np.array([each.standard_error or 0 for each in found.by_size])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.fill_between(sizes, scores - errors, scores + errors, color=HELD_OUT_COLOUR, alpha=0.15, linewidth=0)
        axes.plot(sizes, scores, marker="o", markersize=4, color=HELD_OUT_COLOUR, label="held out")
        if chosen:
            axes.axvline(chosen, color=ALERT_COLOUR, linewidth=1.2, label="chosen size")
        if found.all_features is not None:
            axes.axhline(found.all_features, color=QUIET_COLOUR, linestyle="--", label="all features", zorder=1)
        if sizes[-1] > 40 * max(sizes[0], 1):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="Features in the subset", ylabel=labels([f"Held-out {measure(found.scoring)}"], 36, 2)[0])
        axes.grid(axis="y")
        figure.legend(loc="outside upper right", ncols=3)

    caption = "What the search would choose at each size, scored on rows that it never saw. Choose a size by this."
    return plot("Held-out score against size", caption + " The band is one standard error." * bool(errors.any()), draw)


def _predicted_against_true(errors: Errors, target: str) -> Plot:
    ends = [min(*errors.true, *errors.predicted), max(*errors.true, *errors.predicted)]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(ends, ends, color=QUIET_COLOUR, linestyle="--")
        axes.plot(errors.true, errors.predicted, "o", color=HELD_OUT_COLOUR, ms=4, mew=0, alpha=0.6)
        axes.set(xlabel=labels([f"True {target}"], 56, 2)[0], ylabel="Predicted")
        axes.grid()

    caption = (
        f"{len(errors.true):,} held-out rows. Those on the line were predicted exactly. In the target's units, a "
        f"prediction is out by {number(errors.mean_absolute)} on average."
    )
    return plot("Predicted against true", caption, draw)
