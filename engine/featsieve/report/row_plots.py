"""The plot of a table's rows in a result's best two features."""

from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich.cells import cell_len

from featsieve.data.columns.design import Design
from featsieve.data.table import Table
from featsieve.report.drawing import QUIET_COLOUR, SEARCH_COLOUR, Plot, labels, plot
from featsieve.report.names import told_apart
from featsieve.report.wording import chosen_features, number
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.types import Ints, Json

_MOST_POINTS = 1200
_MOST_CLASSES = 12
_MOST_TICKS = 15
_LARGEST_DRAWN = 1e150
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#333333")
_MARKERS = "os^Dv"


class _Column(NamedTuple):
    name: str
    values: NDArray[Any]
    levels: list[str] | None


def row_plot(spec: Spec, result: Result, table: Table) -> Plot:
    features, caption = _best_two(spec, result, table)
    random, info = np.random.default_rng(0), table.info
    cells = table.take(np.array(features))
    # NaN fails the comparison too, and Matplotlib's own arithmetic overflows on the largest floats.
    drawable = np.flatnonzero((np.abs(cells) < _LARGEST_DRAWN).all(axis=0))
    rows = _sample(drawable, table.labels if info.classes else np.zeros(info.rows, int), random)
    *names, target = told_apart([*(info.features[f].name for f in features), info.target], 120)
    columns = [
        _Column(name + ", in seconds" * (info.features[f].kind == "date"), own[rows], table.categories.get(f))
        for name, f, own in zip(names, features, cells, strict=True)
    ]
    outcome = _Column(target, table.labels[rows], [each.label for each in info.classes] or None)
    if len(rows) < info.rows:
        caption += f" It shows {len(rows):,} of the {info.rows:,} rows."
    which = "best two features" if features[1:] else "chosen feature"
    if not info.classes:
        return plot(f"The target against the {which}", caption, partial(_draw_numbers, columns, outcome, random), 3.6)
    named = np.sort(np.argsort([-each.count for each in info.classes], kind="stable")[:_MOST_CLASSES])
    keys = labels([info.classes[place].label for place in named], 56, 1)
    # Long labels go below the plot, which they would otherwise squeeze.
    below = max(map(cell_len, keys)) > 20
    draw = partial(_draw_classes, columns, outcome, dict(zip(named.tolist(), keys, strict=True)), below, random)
    return plot(f"The classes in the {which}", caption, draw, 4 + below * 0.22 * (len(keys) + 2))


def _along(axis: Axis, column: _Column, random: np.random.Generator, width: int) -> NDArray[Any]:
    """Labels the axis, and gives each row's place on it."""
    name, values, levels = column
    axis.set_label_text(labels([name], width, 3)[0])
    if levels is None:
        return values.astype(float)
    if len(levels) <= _MOST_TICKS:
        slanted: Json = {"rotation": 30, "ha": "right"} if axis is axis.axes.xaxis and len(levels) > 2 else {}
        axis.set_ticks(range(len(levels)), labels(levels, 18, 1), **slanted)
    else:
        axis.set_ticks([])
    jittered: NDArray[Any] = values + random.uniform(-0.3, 0.3, len(values))
    return jittered


def _draw_numbers(columns: list[_Column], outcome: _Column, random: np.random.Generator, figure: Figure) -> None:
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    y = _along(panels[0].yaxis, outcome, random, 36)
    for axes, column in zip(panels, columns, strict=True):
        x = _along(axes.xaxis, column, random, 56 // len(columns))
        axes.plot(x, y, "o", color=SEARCH_COLOUR, ms=3.5, mew=0, alpha=0.5)


def _draw_classes(
    columns: list[_Column],
    outcome: _Column,
    keys: dict[int, str],
    below: bool,
    random: np.random.Generator,
    figure: Figure,
) -> None:
    """`keys` names the classes that get a colour of their own."""
    axes = figure.subplots()
    x = _along(axes.xaxis, columns[0], random, 44)
    y = _along(axes.yaxis, [*columns, outcome][1], random, 40)
    groups = list(zip((outcome.values == place for place in keys), cycle(_COLOURS), cycle(_MARKERS)))
    names = list(keys.values())
    if others := len(outcome.levels or ()) - len(keys):
        groups.append((~np.isin(outcome.values, list(keys)), QUIET_COLOUR, "."))
        names.append(f"{others} others")
    size = 4.5 if len(x) < 400 else 3.2
    # Smaller classes go on top, where larger ones cannot hide them.
    lines = [
        axes.plot(x[own], y[own], marker, color=colour, ms=size, mew=0, alpha=0.7, zorder=3 - own.sum() / (len(x) + 1))
        for own, colour, marker in groups
    ]
    place: Json = {"loc": "outside lower center" if below else "outside right upper"}
    figure.legend([line for [line] in lines], names, title=labels([outcome.name], 24, 2)[0], markerscale=1.5, **place)


def _best_two(spec: Spec, result: Result, table: Table) -> tuple[list[int], str]:
    """The features to draw, and why those."""
    if len(result.indices) <= 2:
        return result.indices, "The whole of the chosen subset."
    for pair in result.by_size:
        if len(pair.indices) == 2 and set(pair.indices) <= set(result.indices):
            return pair.indices, f"The best pair that the search saw, with J = {number(pair.score)}."
    places = dict(zip(result.features, result.indices, strict=True))
    missed = [
        places[each.name] for each in chosen_features(spec, result) if each.loss is not None and each.name in places
    ]
    if len(missed) >= 2:
        return missed[:2], "The two chosen features that J misses most."
    ranked = np.argsort(-Design.of(table).relevance[result.indices], kind="stable")
    return [result.indices[place] for place in ranked[:2]], "The two chosen features with the highest F statistic."


def _sample(rows: Ints, classes: Ints, random: np.random.Generator) -> Ints:
    """Few enough rows for a page, in the classes' own shares, and with one of even the smallest class."""
    if len(rows) <= _MOST_POINTS:
        return rows
    shuffled = random.permutation(rows)
    _, firsts = np.unique(classes[shuffled], return_index=True)
    return np.union1d(shuffled[:_MOST_POINTS], shuffled[firsts])
