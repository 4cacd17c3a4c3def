"""The target's column, as classes or as numbers."""

import numpy as np

from featsieve.data.levels import Levels
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.columns import count_distinct, levels_of, spelled_alike
from featsieve.data.reading.numerals import parse_numbers
from featsieve.data.reading.roles import TRANSPOSE
from featsieve.data.target_column import TargetColumn, decide_target, is_thin
from featsieve.errors import TableError
from featsieve.types import Floats, Ints
from featsieve.wording import listing

_MANY_NUMBERS = 20


def read_target(cells: Cells, place: int, rows: Ints) -> TargetColumn:
    name, task = cells.names[place], cells.upload.options.task
    if place in cells.roles.categorical:
        task = task or "classification"
    numbers = None if task == "classification" else _numbers(cells, place, rows, required=task == "regression")
    sure = bool(task) or numbers is not None

    def locate(row: int) -> str:
        return cells.locate(rows[row])

    target = decide_target(name, numbers, lambda: _classes(cells, place, rows, sure), task, locate)
    if single := [each.label for each in target.classes if each.count == 1]:
        target = target.noting("rare_classes", f"Classes with only one row: {listing(single)}.")
    if alike := spelled_alike([each.label for each in target.classes]):
        target = target.noting(
            "similar_labels", f"Labels that are spelled almost alike are separate classes: {listing(alike)}."
        )
    return target


def _numbers(cells: Cells, place: int, rows: Ints, required: bool) -> Floats | None:
    """The target as numbers, or None if it is words. Raises where it is numbers with something wrong."""
    distinct, codes = np.unique(cells.word_codes(place, rows), return_inverse=True)
    words = cells.words_of(distinct)
    values = parse_numbers(words, cells.upload.source.decimal)
    strays = np.isnan(values)
    if not required and words.str.contains(r"^0[0-9]+$").any():
        return None
    if not strays.any():
        # 1.1 and 1.10 are codes, not a constant.
        return values[codes] if required or len(values) == 1 or values.min() < values.max() else None
    if required or len(strays) - strays.sum() > max(_MANY_NUMBERS, int(strays.sum())):
        row = strays[codes].argmax()
        raise TableError(
            f"The numeric target {cells.names[place]!r} holds {words[int(codes[row])][:80]!r} in "
            f"{cells.locate(rows[row])}, which is not a finite number. Mend the cell, list it in `missing`, check "
            "`decimal`, or set `task` to classification."
        )
    return None


def _classes(cells: Cells, place: int, rows: Ints, sure: bool) -> Levels:
    name, count = cells.names[place], count_distinct(cells.word_codes(place, rows))
    # Read the wrong way round, the row of labels is the header, and the features' names are the labels.
    leads = place == 0 and cells.upload.source.header and not cells.upload.source.transposed
    sideways = leads and count == len(rows) and 2 * len(set(cells.names.written)) <= len(cells.names)
    if not sure and (sideways or is_thin(count, len(rows))):
        raise TableError(
            f"The target {name!r} looks like an identifier: it has {count:,} distinct values in {len(rows):,} rows. "
            "Set `target` to another column; if each value is a class, set `task` to classification."
            + (f" {TRANSPOSE}" if leads else "")
        )
    if count > (limit := cells.upload.limits.categories):
        raise TableError(
            f"The target {name!r} has {count:,} distinct values, and the limit on classes is {limit:,}. "
            "Set `target` to another column, or `task` to regression."
        )
    return levels_of(cells, place, rows)
