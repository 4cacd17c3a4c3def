"""A table's target: whether it holds classes, numbers or survival times, and what a caller should know of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from featsieve.data.levels import Levels, as_numbers, cell_text
from featsieve.data.outliers import no_value_code
from featsieve.data.sparse import SparseValues
from featsieve.data.table import ClassCount
from featsieve.data.whole_numbers import (
    FEW_VALUES,
    FEWEST_COUNTS,
    MANY_VALUES,
    WIDEST_CODES,
    look_measured,
    may_be_counts,
    order_shown,
)
from featsieve.errors import TableError
from featsieve.findings import Code, Finding
from featsieve.targets import Labels, Task
from featsieve.targets.scales import Scale, ScaleName
from featsieve.types import Floats, Ints
from featsieve.wording import listing

Locate = Callable[[int], str]
"""Words a row's place for a message."""

_FEWEST_ROWS_PER_CLASS = 5
_NAMED_WILD_ROWS = 5


def by_index(row: int) -> str:
    """How the rows of an array are located."""
    return f"row index {row}"


@dataclass(frozen=True)
class TargetColumn:
    """A target as it was read, to fill the fields of `Table` and `TableInfo` that are about it."""

    name: str
    task: Task
    labels: Labels
    classes: list[ClassCount] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    scale: ScaleName | None = None
    as_classes: list[ClassCount] = field(default_factory=list)
    event: str | None = None
    code: float | None = None
    """A number of it that may stand for no value, such as -999."""
    guessed: bool = False
    """Whether it is a few whole numbers whose task was guessed from them alone, so that the features have a say."""

    @staticmethod
    def of_classes(name: str, levels: Levels) -> "TargetColumn":
        target = TargetColumn(name, "classification", levels.codes, _counted(levels))
        if len(levels.names) > 1:
            return target
        message = f"The target {name!r} has only one class, {listing(levels.names)}, so this can only be a test set."
        return target.noting("one_class", message)

    @staticmethod
    def of_numbers(name: str, numbers: Floats, locate: Locate = by_index) -> "TargetColumn":
        if numbers.min() == numbers.max():
            raise TableError(f"The target {name!r} is {numbers[0]:g} in every row, so there is nothing to predict.")
        scale = Scale.suited_to(numbers)
        target = TargetColumn(name, "regression", numbers, scale=scale.name, code=no_value_code(numbers))
        if target.code is not None:
            message = f"{_about_a_code(name, numbers, target.code)} It is used as a number. If it is none, drop them."
            target = target.noting("wild_target", message)
        if scale.name == "log":
            target = target.noting(
                "target_scale",
                f"The target {name!r} has a long tail, in which a few rows would decide the score. A job that names no "
                f"criterion selects and scores on a log scale, {scale.formula}, and gives its errors in the target's "
                "units. Set the job's `target_scale` to linear or log to choose.",
            )
        if len(wild := scale.wild_rows(numbers)):
            target = target.noting("wild_target", _about_wild_rows(name, numbers, wild, locate))
        return target

    def refuse_a_code(self) -> None:
        """Ask about `code`, of a caller who has a `missing` to answer with."""
        if self.code is not None:
            raise TableError(
                f"{_about_a_code(self.name, self.labels, self.code)} To drop those rows, set `missing` to "
                f"{cell_text(self.code)}. If it is a real value, set `missing` to another mark, such as ?."
            )

    def noting(self, code: Code, message: str) -> "TargetColumn":
        """A copy with one more finding."""
        return replace(self, findings=[*self.findings, Finding(code=code, columns=[self.name], message=message)])

    def settled(self, values: Floats | SparseValues, measured: Ints) -> "TargetColumn":
        """A guessed target, once its `measured` features have shown whether its numbers are in any order."""
        if not self.guessed:
            return self
        if self.as_classes:
            codes = np.unique(self.labels, return_inverse=True)[1]
            if order_shown(values, measured, codes) is not False:
                return self._taken_as_numbers(len(self.as_classes))
            levels = Levels([each.label for each in self.as_classes], codes)
            return TargetColumn.of_classes(self.name, levels)._taken_as_classes()

        count = len(self.classes)
        if count > FEW_VALUES:
            return self._taken_as_classes()
        if count < FEWEST_COUNTS or not order_shown(values, measured, self.labels):
            return self
        numbers = np.array(as_numbers([each.label for each in self.classes]) or [])
        if len(np.unique(numbers)) == count and may_be_counts(numbers, np.bincount(self.labels)):
            counted = TargetColumn.of_numbers(self.name, numbers[self.labels])
            return replace(counted, as_classes=self.classes)._taken_as_numbers(count)
        return self._taken_as_classes()

    def _taken_as_numbers(self, count: int) -> "TargetColumn":
        message = (
            f"The target's {count:,} whole numbers are taken as counts or measurements, so their order is used. If "
            "they are classes, set `task` to classification."
        )
        if self.as_classes:
            message += " A job that names a classifier takes them as classes."
        return self.noting("target_reading", message)

    def _taken_as_classes(self) -> "TargetColumn":
        return self.noting(
            "target_reading",
            f"The target's {len(self.classes):,} whole numbers are taken as classes in no order. If they are counts, "
            "grades or measurements, set `task` to regression.",
        )


def decide_target(
    name: str, numbers: Floats | None, levels: Callable[[], Levels], task: Task | None, locate: Locate = by_index
) -> TargetColumn:
    """`numbers` is None for a target of words, whose task is not regression. `levels` is called only for few values."""
    if numbers is None or task == "classification":
        return TargetColumn.of_classes(name, levels())
    if task == "regression":
        return TargetColumn.of_numbers(name, numbers, locate)
    values, counts = np.unique(numbers, return_counts=True)
    if (values != np.round(values)).any():
        if 1 < len(values) <= min(FEW_VALUES, len(numbers) / 2):
            return TargetColumn.of_classes(name, levels())
        return TargetColumn.of_numbers(name, numbers, locate)

    # Counts stay counts beside a code for no value, which is then asked about.
    real = values != no_value_code(numbers)
    if not look_measured(values[real], counts[real]):
        return replace(TargetColumn.of_classes(name, levels()), guessed=True)
    target = TargetColumn.of_numbers(name, numbers, locate)
    if is_thin(len(values), len(numbers), WIDEST_CODES) or len(numbers) < 2 * len(values) <= 2 * FEW_VALUES:
        return target
    if len(values) > MANY_VALUES or len(numbers) < 2 * len(values) or target.code is not None:
        return target._taken_as_numbers(len(values))
    # Spelled as a classifier's settings would name them, unless two spellings are one number.
    spelled = levels()
    as_classes = _counted(spelled if len(spelled.names) == len(values) else Levels.of_numbers(numbers))
    return replace(target, as_classes=as_classes, guessed=True)


def is_thin(values: int, rows: int, many: int = MANY_VALUES) -> bool:
    """Whether there are many values, with too few rows each to be classes."""
    return values > many and rows < _FEWEST_ROWS_PER_CLASS * values


def _counted(levels: Levels) -> list[ClassCount]:
    counts = levels.counts().tolist()
    return [ClassCount(label=label, count=count) for label, count in zip(levels.names, counts, strict=True)]


def _about_a_code(name: str, numbers: Floats, code: float) -> str:
    return (
        f"The target {name!r} is {cell_text(code)} in {np.count_nonzero(numbers == code):,} of {len(numbers):,} rows, "
        "apart from all its other values, so that may be a code for no value."
    )


def _about_wild_rows(name: str, numbers: Floats, wild: Ints, locate: Locate) -> str:
    places = ", ".join(f"{cell_text(numbers[row])} in {locate(row)}" for row in wild[:_NAMED_WILD_ROWS].tolist())
    if len(wild) > _NAMED_WILD_ROWS:
        places += f" and {len(wild) - _NAMED_WILD_ROWS:,} more"
    return (
        f"The target {name!r} is far from all its other values at {places}. A job that names no criterion counts such "
        "a value as the median, in its scores and its errors. Mend it if it is a mistake, or list it in `missing`. To "
        "use it as it is, set the job's `target_scale` to linear."
    )
