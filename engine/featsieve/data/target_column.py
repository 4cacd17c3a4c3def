"""Whether a target holds classes or numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.levels import Levels
from featsieve.data.table import ClassCount
from featsieve.errors import TableError
from featsieve.targets import Task
from featsieve.types import Floats, Ints
from featsieve.wording import listing

_FEW_VALUES = 10
_MANY_CLASSES = 20
_FEWEST_ROWS_PER_CLASS = 5
# Whole numbers that span more than this are nobody's codes, if few of them repeat.
_WIDEST_CODES = 100
_MOST_UNEVENNESS = 0.1


@dataclass(frozen=True)
class TargetColumn:
    name: str
    labels: NDArray[Any]
    classes: list[ClassCount]
    """Empty for regression."""
    warnings: list[str] = field(default_factory=list)

    @staticmethod
    def of_classes(name: str, levels: Levels) -> "TargetColumn":
        counts = levels.counts().tolist()
        classes = [ClassCount(label=label, count=n) for label, n in zip(levels.names, counts, strict=True)]
        alone = f"The target {name!r} has only one class, {listing(levels.names)}, so this can only be a test set."
        return TargetColumn(name, levels.codes, classes, [alone] if len(classes) == 1 else [])

    @staticmethod
    def of_numbers(name: str, numbers: Floats) -> "TargetColumn":
        if numbers.min() == numbers.max():
            raise TableError(f"The target {name!r} is {numbers[0]:g} in every row, so there is nothing to predict.")
        return TargetColumn(name, numbers, [])


def decide_target(name: str, numbers: Floats | None, levels: Callable[[], Levels], task: Task | None) -> TargetColumn:
    """`numbers` is None for a target of words, whose task is not regression. `levels` is called only for classes."""
    if numbers is None or task == "classification":
        return TargetColumn.of_classes(name, levels())
    if task == "regression":
        return TargetColumn.of_numbers(name, numbers)
    values, counts = np.unique(numbers, return_counts=True)
    whole = bool((values == np.round(values)).all())
    measured = _whole_numbers_measure(values, counts) if whole else not 1 < len(values) <= _most_fractions(len(numbers))
    target = TargetColumn.of_numbers(name, numbers) if measured else TargetColumn.of_classes(name, levels())
    if whole and len(values) > _FEW_VALUES and not (measured and is_thin(len(values), len(numbers), _WIDEST_CODES)):
        taken, other = ("measurements", "classification") if measured else ("classes in no order", "regression")
        target.warnings.append(
            f"The target's {len(values):,} whole numbers are taken as {taken}. If they are not, set `task` to {other}."
        )
    return target


def is_thin(values: int, rows: int, many: int = _MANY_CLASSES) -> bool:
    """Whether there are many values, with too few rows each to be classes."""
    return values > many and rows < _FEWEST_ROWS_PER_CLASS * values


def _most_fractions(rows: int) -> float:
    return min(_FEW_VALUES, rows / 2)


def _whole_numbers_measure(values: Floats, counts: Ints) -> bool:
    rows, span = int(counts.sum()), float(values[-1]) - float(values[0]) + 1
    seldom_repeat = rows < 2 * len(values)
    if len(values) <= _FEW_VALUES:
        return len(values) > 2 and seldom_repeat and span > _WIDEST_CODES
    # The squared relative spread of the counts over the whole range, beyond what chance gives to even shares.
    even = span * (float(counts @ (counts - 1)) / (rows * (rows - 1))) - 1 < _MOST_UNEVENNESS
    if seldom_repeat or len(values) > _MANY_CLASSES:
        return seldom_repeat or not (even and values[0] in (0, 1))
    # Neighbouring values of a measurement are about as common as each other. Neighbouring codes need not be.
    heights = np.log(counts)
    return not even and float(np.sum(np.diff(heights) ** 2)) < float(heights.var()) * len(heights) * 0.75
