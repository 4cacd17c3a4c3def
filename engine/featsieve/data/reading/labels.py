"""The target's column, as classes, as numbers or, with its event flag, as survival times."""

import numpy as np

from featsieve.data.events import survival_target
from featsieve.data.levels import Levels
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.columns import check_currencies, count_distinct, levels_of, quantities_in, spelled_alike
from featsieve.data.reading.numerals import currencies_of, parse_formatted, parse_plain
from featsieve.data.reading.roles import TRANSPOSE
from featsieve.data.reading.units import look_like_quantities
from featsieve.data.target_column import TargetColumn, decide_target, is_thin
from featsieve.data.whole_numbers import FEW_VALUES, MANY_VALUES
from featsieve.errors import TableError
from featsieve.types import Floats, Ints
from featsieve.wording import listing

_GLANCED_WORDS = 20


def read_target(cells: Cells, place: int, rows: Ints) -> TargetColumn:
    name = cells.names[place]
    if cells.roles.event is not None:
        times = _numbers(cells, place, rows, required=True)
        assert times is not None
        return read_survival(cells, rows, name, times)

    task = cells.upload.options.task
    if place in cells.roles.categorical:
        task = task or "classification"
    numbers = None if task == "classification" else _numbers(cells, place, rows, required=task == "regression")
    if numbers is not None and place in cells.formatted and count_distinct(numbers) > FEW_VALUES:
        # Nobody numbers classes in euros.
        task = "regression"
        check_currencies(cells, place)
    sure = bool(task) or numbers is not None
    target = decide_target(name, numbers, lambda: _classes(cells, place, rows, sure), task, cells.locator(rows))
    if not cells.upload.options.missing:
        target.refuse_a_code()
    if target.classes:
        cells.formatted.pop(place, None)
    if single := [each.label for each in target.classes if each.count == 1]:
        target = target.noting("rare_classes", f"Classes with only one row: {listing(single)}.")
    if alike := spelled_alike([each.label for each in target.classes]):
        message = f"Labels that are spelled almost alike are separate classes: {listing(alike)}."
        target = target.noting("similar_labels", message)
    return target


def read_survival(cells: Cells, rows: Ints, name: str, times: Floats) -> TargetColumn:
    """The target `name` of these times, whose flag is the column that `event` names."""
    place = cells.roles.event
    assert place is not None
    return survival_target(name, times, cells.names[place], levels_of(cells, place, rows), cells.locator(rows))


def _numbers(cells: Cells, place: int, rows: Ints, required: bool) -> Floats | None:
    """The target as numbers, or None if it is words. Raises where it is numbers with something wrong."""
    word_codes = cells.word_codes(place, rows)
    distinct, codes = np.unique(word_codes, return_inverse=True)
    words = cells.words_of(distinct)
    if not required and words.str.contains(r"^0[0-9]+$").any():
        return None
    plain = parse_plain(words, cells.upload.source.decimal)
    values = (parse_formatted(words, cells.upload.source.decimal) if plain.has_nulls() else plain).to_numpy()
    strays = np.isnan(values)
    numbers: Floats = values[codes]
    formatted = np.flatnonzero(plain.is_null().to_numpy() & ~strays)
    if len(formatted):
        cells.note_formatted(place, words[int(formatted[0])], values[formatted[0]])
        cells.currencies[place].update(currencies_of(words.gather(formatted)).drop_nulls().unique())
    if not strays.any():
        # 1.1 and 1.10 are codes, not a constant.
        return numbers if required or len(values) == 1 or values.min() < values.max() else None

    worded = strays[codes]
    if look_like_quantities(words.filter(strays).head(_GLANCED_WORDS).to_list()):
        quantities = quantities_in(cells, place, rows[worded], word_codes[worded], numbers[~worded])
        if quantities is not None and not np.isnan(quantities).any():
            numbers[worded] = quantities
            return numbers
    if required or len(strays) - strays.sum() > max(MANY_VALUES, int(strays.sum())):
        row = worded.argmax()
        other_task = "" if cells.roles.event is not None else ", or set `task` to classification"
        raise TableError(
            f"The numeric target {cells.names[place]!r} holds {words[int(codes[row])][:80]!r} in "
            f"{cells.locate(rows[row])}, which is not a finite number. Mend the cell, list it in `missing`, check "
            f"`decimal`{other_task}."
        )
    return None


def _classes(cells: Cells, place: int, rows: Ints, sure: bool) -> Levels:
    name = cells.names[place]
    count = count_distinct(cells.word_codes(place, rows))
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
