"""The plot of a table's rows in a result's best two features."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich.cells import cell_len

from featsieve.data.columns.design import Design
from featsieve.data.table import Table, TableInfo
from featsieve.report.content import Report
from featsieve.report.features import chosen_features
from featsieve.report.names import told_apart
from featsieve.report.plots.drawing import QUIET_COLOUR, SEARCH_COLOUR, Plot, labels, plot
from featsieve.report.wording import number, scale_text
from featsieve.targets import Classes, Survival
from featsieve.types import Bools, Ints, Json

_MOST_POINTS = 1200
_FEW_POINTS = 400
_MOST_CLASSES = 12
_MOST_TICKS = 15
_LONGEST_KEY_BESIDE = 20
_KEY_HEIGHT = 0.22
# Matplotlib's own arithmetic overflows on the largest floats.
_LARGEST_DRAWN = 1e150
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#333333")
_MARKERS = "os^Dv"


class _Column(NamedTuple):
    name: str
    values: NDArray[Any]
    levels: list[str] | None
    """What the values stand for, where they are categories."""


def row_plot(report: Report, table: Table) -> Plot:
    table = table.on_scale(report.spec.target_scale)
    info = table.info
    random = np.random.default_rng(0)
    places = {feature.name: place for place, feature in enumerate(info.features)}
    best, caption = _best_two(report, table, places)
    features = [places[name] for name in best]
    cells = table.take(np.array(features))
    # NaN fails the comparison too.
    drawable = np.flatnonzero((np.abs(cells) < _LARGEST_DRAWN).all(axis=0))
    rows = _sample(drawable, info.target_kind.strata(table.labels), random)
    if len(rows) < info.rows:
        caption += f" It shows {len(rows):,} of the {info.rows:,} rows."

    *names, target = told_apart([*best, info.target], 120)
    columns = []
    for name, feature, values in zip(names, features, cells, strict=True):
        unit = ", in seconds" if info.features[feature].kind == "date" else ""
        columns.append(_Column(name + unit, values[rows], table.categories.get(feature)))
    which = "best two features" if len(features) == 2 else "chosen feature"
    if isinstance(info.target_kind, Classes):
        classes = _Column(target, table.labels[rows], list(info.target_kind.classes))
        return _classes_plot(f"The classes in the {which}", caption, columns, classes, info, random)
    values = table.labels[rows]
    censored = np.zeros(len(rows), bool)
    if isinstance(info.target_kind, Survival):
        censored = ~Survival.events(values)
        values = Survival.times(values)
        caption += " The grey rows were censored."
    numbers = _Column(target + scale_text(info.scale.name), values, None)
    return _numbers_plot(f"The target against the {which}", caption, columns, numbers, censored, random)


def _along(axis: Axis, column: _Column, random: np.random.Generator, width: int) -> NDArray[Any]:
    """Labels the axis, and gives each row's place on it."""
    name, values, levels = column
    axis.set_label_text(labels([name], width, lines=3)[0])
    if levels is None:
        return values.astype(float)
    if len(levels) <= _MOST_TICKS:
        crowded = axis is axis.axes.xaxis and len(levels) > 2
        slant: Json = {"rotation": 30, "ha": "right"} if crowded else {}
        axis.set_ticks(range(len(levels)), labels(levels, width=18, lines=1), **slant)
    else:
        axis.set_ticks([])
    jittered: NDArray[Any] = values + random.uniform(-0.3, 0.3, len(values))
    return jittered


def _numbers_plot(
    title: str, caption: str, columns: list[_Column], target: _Column, censored: Bools, random: np.random.Generator
) -> Plot:
    def draw(figure: Figure) -> None:
        [panels] = figure.subplots(1, len(columns), sharey=True, squeeze=False)
        y = _along(panels[0].yaxis, target, random, width=36)
        for axes, column in zip(panels, columns, strict=True):
            x = _along(axes.xaxis, column, random, width=56 // len(columns))
            for own, colour in ((censored, QUIET_COLOUR), (~censored, SEARCH_COLOUR)):
                axes.plot(x[own], y[own], "o", color=colour, ms=3.5, mew=0, alpha=0.5)

    return plot(title, caption, draw, height=3.6)


def _classes_plot(
    title: str, caption: str, columns: list[_Column], target: _Column, info: TableInfo, random: np.random.Generator
) -> Plot:
    """The largest classes each get a colour, and the others share one."""
    largest_first = np.argsort([-each.count for each in info.classes], kind="stable")
    coloured = np.sort(largest_first[:_MOST_CLASSES])
    keys = labels([info.classes[label].label for label in coloured], width=56, lines=1)
    groups = list(zip((target.values == label for label in coloured), cycle(_COLOURS), cycle(_MARKERS)))
    if others := len(info.classes) - len(coloured):
        groups.append((~np.isin(target.values, coloured), QUIET_COLOUR, "."))
        keys.append(f"{others} others")
    height = 4.0
    legend: Json = {"loc": "outside right upper", "title": labels([target.name], width=24, lines=2)[0]}
    # Long keys would squeeze the plot.
    if max(map(cell_len, keys)) > _LONGEST_KEY_BESIDE:
        legend["loc"] = "outside lower center"
        height += _KEY_HEIGHT * (len(keys) + 2)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        x = _along(axes.xaxis, columns[0], random, width=44)
        y = _along(axes.yaxis, columns[1] if len(columns) == 2 else target, random, width=40)
        size = 4.5 if len(x) < _FEW_POINTS else 3.2
        lines = []
        for own, colour, marker in groups:
            # Smaller classes go on top, where larger ones cannot hide them.
            layer = 3 - own.sum() / (len(x) + 1)
            lines += axes.plot(x[own], y[own], marker, color=colour, ms=size, mew=0, alpha=0.7, zorder=layer)
        figure.legend(lines, keys, markerscale=1.5, **legend)

    return plot(title, caption, draw, height)


def _best_two(report: Report, table: Table, places: dict[str, int]) -> tuple[list[str], str]:
    """The features to draw, and why those."""
    chosen = report.result.features
    if len(chosen) <= 2:
        return chosen, "The whole of the chosen subset."
    for pair in report.result.by_size:
        if len(pair.features) == 2 and set(pair.features) <= set(chosen):
            return pair.features, f"The best pair that the search saw, with J = {number(pair.score)}."
    measured = [each.name for each in chosen_features(report) if each.loss is not None and not each.members]
    if len(measured) >= 2:
        return measured[:2], "The two most important of the chosen features."
    relevance = Design.of(table).relevance
    ranked = sorted(chosen, key=lambda name: -relevance[places[name]])
    return ranked[:2], "The two chosen features with the highest F statistic."


def _sample(rows: Ints, strata: Ints, random: np.random.Generator) -> Ints:
    """Few enough rows for a page, in the classes' own shares, and with one of even the smallest class."""
    if len(rows) <= _MOST_POINTS:
        return rows
    shuffled = random.permutation(rows)
    _, firsts = np.unique(strata[shuffled], return_index=True)
    return np.union1d(shuffled[:_MOST_POINTS], shuffled[firsts])
