"""The target's column, as classes or as numbers."""

import numpy as np

from featsieve.data.levels import Levels
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.columns import count_distinct, levels_of, spelled_alike
from featsieve.data.reading.numerals import parse_formatted, parse_plain
from featsieve.data.targets import Target, decide_target, is_thin
from featsieve.data.wording import listing
from featsieve.errors import TableError
from featsieve.types import Floats, Ints

_MANY_NUMBERS = 20


def read_target(cells: Cells, rows: Ints) -> Target:
    place, task = cells.roles.target, cells.upload.options.task
    name = cells.names[place]
    if place in cells.roles.categorical:
        task = task or "classification"
    numbers = None if task == "classification" else _numbers(cells, rows, required=task == "regression")
    target = decide_target(name, numbers, lambda: _classes(cells, rows, sure=bool(task) or numbers is not None), task)
    if single := [each.label for each in target.classes if each.count == 1]:
        target.warnings.append(f"Classes with only one row: {listing(single)}.")
    if alike := spelled_alike([each.label for each in target.classes]):
        target.warnings.append(f"Labels that are spelled almost alike are separate classes: {listing(alike)}.")
    return target


def _numbers(cells: Cells, rows: Ints, required: bool) -> Floats | None:
    """The target as numbers, or None if it is words. Raises where it is numbers with something wrong."""
    place, decimal = cells.roles.target, cells.upload.source.decimal
    distinct, codes = np.unique(cells.word_codes(place, rows), return_inverse=True)
    words = cells.words_of(distinct)
    parsed = parse_plain(words, decimal)
    values: Floats = (parse_formatted(words, decimal) if parsed.has_nulls() else parsed).to_numpy()
    strays = np.isnan(values)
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


def _classes(cells: Cells, rows: Ints, sure: bool) -> Levels:
    place = cells.roles.target
    name, count = cells.names[place], count_distinct(cells.word_codes(place, rows))
    if not sure and is_thin(count, len(rows)):
        raise TableError(
            f"The target {name!r} looks like an identifier: it has {count:,} distinct values in {len(rows):,} rows. "
            "Set `target` to another column; if each value is a class, set `task` to classification."
        )
    if count > (limit := cells.upload.limits.categories):
        raise TableError(
            f"The target {name!r} has {count:,} distinct values, and the limit on classes is {limit:,}. "
            "Set `target` to another column, or `task` to regression."
        )
    return levels_of(cells, place, rows)
