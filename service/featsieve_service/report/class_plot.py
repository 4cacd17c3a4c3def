"""The plot of the classes in a result's best two features."""

from itertools import cycle

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from featsieve.data.columns.design import Design
from featsieve.data.table import Table
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.types import Floats, Ints, Json
from featsieve_service.report.drawing import QUIET_COLOUR, Plot, label, plot
from featsieve_service.report.wording import chosen_features, number, printable

_MOST_POINTS = 1200
_MOST_CLASSES = 12
_MOST_TICKS = 15
_LARGEST_DRAWN = 1e150
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#333333")
_MARKERS = "os^Dv"


def class_plot(spec: Spec, result: Result, table: Table) -> Plot:
    features, caption = _best_two(spec, result, table)
    random, info = np.random.default_rng(0), table.info
    cells = table.take(np.array(features))
    # NaN fails the comparison too, and Matplotlib's own arithmetic overflows on the largest floats.
    rows = _sample(np.flatnonzero((np.abs(cells) < _LARGEST_DRAWN).all(axis=0)), table.labels, random)
    labels, classes = table.labels[rows], [each.label for each in info.classes]
    named = np.sort(np.argsort([-each.count for each in info.classes], kind="stable")[:_MOST_CLASSES])

    def along(axis: Axis, name: str, values: Floats | Ints, levels: list[str] | None) -> Floats:
        axis.set_label_text(printable(name, 44))
        if levels is None:
            return values.astype(float)
        if len(levels) <= _MOST_TICKS:
            slanted: Json = {"rotation": 30, "ha": "right"} if axis is axis.axes.xaxis and len(levels) > 3 else {}
            axis.set_ticks(range(len(levels)), [printable(level, 16) for level in levels], **slanted)
        else:
            axis.set_ticks([])
        return values + random.uniform(-0.3, 0.3, len(values))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        columns = [
            (info.features[f].name, own[rows], table.categories.get(f)) for f, own in zip(features, cells, strict=True)
        ]
        x = along(axes.xaxis, *columns[0])
        y = along(axes.yaxis, *columns[1]) if columns[1:] else along(axes.yaxis, info.target, labels, classes)
        groups = [(label(classes[place]), labels == place, colour, marker) for place, colour, marker in _looks(named)]
        if len(classes) > len(named):
            groups.append((f"{len(classes) - len(named)} others", ~np.isin(labels, named), QUIET_COLOUR, "."))
        size = 4.5 if len(rows) < 400 else 3.2
        # Smaller classes go on top, where larger ones cannot hide them.
        lines = [
            axes.plot(
                x[own], y[own], marker, color=colour, ms=size, mew=0, alpha=0.7, zorder=3 - own.sum() / info.rows
            )[0]
            for _, own, colour, marker in groups
        ]
        figure.legend(
            lines, [name for name, *_ in groups], loc="outside right upper", title=label(info.target), markerscale=1.5
        )

    if len(rows) < info.rows:
        caption += f" It shows {len(rows):,} of the {info.rows:,} rows."
    return plot(f"The classes in the {'best two features' if features[1:] else 'chosen feature'}", caption, draw, 3.8)


def _looks(classes: Ints) -> list[tuple[int, str, str]]:
    return list(zip(classes.tolist(), cycle(_COLOURS), cycle(_MARKERS)))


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
    return [result.indices[place] for place in ranked[:2]], "The two chosen features with the highest ANOVA F."


def _sample(rows: Ints, labels: Ints, random: np.random.Generator) -> Ints:
    """Few enough rows for a page, in the classes' own shares, and with one of even the smallest class."""
    if len(rows) <= _MOST_POINTS:
        return rows
    shuffled = random.permutation(rows)
    _, firsts = np.unique(labels[shuffled], return_index=True)
    return np.union1d(shuffled[:_MOST_POINTS], shuffled[firsts])
