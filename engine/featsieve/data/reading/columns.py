"""Whether a column with words in it is categorical, or numeric with something wrong."""

import re
from collections import Counter
from typing import NoReturn

import numpy as np
import polars as pl

from featsieve.data.levels import Levels, cell_text
from featsieve.data.reading.cells import Cells, Codes
from featsieve.data.reading.numerals import parse_formatted
from featsieve.data.reading.roles import loosely
from featsieve.errors import TableError
from featsieve.types import Floats, Ints

# Up to this many distinct numbers can be the codes of categories, as in 2, 3, 4, 5more.
_FEW_NUMBERS = 10
_STRAY_SHARE = 0.1
_EXAMINED_WORDS = 200
_WHOLE_NUMBER = re.compile(r"(\+?)(-?\d+)(?:[.,]0{1,2}|\.0*)?")
_SCIENTIFIC = re.compile(r"-?\d\.\d+[eE][-+]\d\d")
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*(\s?[^\d\s.,]{1,6})|([A-Z]{3}\s)[-+]?\d[\d.,]*")
_NOT_FINITE = re.compile(r"[-+]?(inf|infinity|∞)|#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", re.IGNORECASE)
_NO_NUMBER = {"none", "nan", "-nan", "+nan", "na", "n/a", "null"}


def count_distinct(values: Floats | Codes) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def spelled_alike(names: list[str]) -> list[str]:
    """The names that differ from another only by case, spaces, letter width or a final full stop."""
    keys = [loosely(name).removesuffix(".") for name in names]
    counts = Counter(keys)
    return [name for name, key in zip(names, keys, strict=True) if counts[key] > 1]


def levels_of(cells: Cells, place: int, rows: Ints) -> Levels:
    """The column's cells as names. 1, +1 and 1.0 are one, but 01 and 1.10 may be codes and stay as written."""
    distinct, codes = np.unique(cells.word_codes(place, rows), return_inverse=True)
    names: list[str | None] = [word or None for word in cells.spell(distinct)]
    if not cells.textual[place]:
        numbers = cells.numbers[place, rows]
        is_number = ~np.isnan(numbers)
        values, places = np.unique(numbers[is_number], return_inverse=True)
        codes[is_number] = len(names) + places
        names = [*names, *map(cell_text, values.tolist())]
        return Levels.sorted(names, codes)
    written = set(names)
    decimal_comma = cells.upload.source.decimal == ","
    for index, name in enumerate(names):
        if name and (whole := _WHOLE_NUMBER.fullmatch(name)):
            names[index] = whole[2] if whole[2] in written else whole[1] + whole[2]
        elif name and _SCIENTIFIC.fullmatch(name):
            names[index] = cell_text(float(name))
        elif name and decimal_comma and re.fullmatch(r"-?\d+,\d+", name):
            names[index] = name.replace(",", ".")
    return Levels.sorted(names, codes)


def is_categorical(cells: Cells, place: int, rows: Ints) -> bool:
    """For a column with words that was not declared categorical. Raises where it is numbers with something wrong."""
    codes = cells.word_codes(place, rows)
    worded = np.flatnonzero(codes)
    distinct = np.unique(codes[worded])
    words = cells.spell(distinct[:_EXAMINED_WORDS])
    numbers = cells.numbers[place, rows]
    numbers = numbers[~np.isnan(numbers)]
    stand_for_missing = not cells.upload.options.missing and all(word.casefold() in _NO_NUMBER for word in words)
    if not words or (stand_for_missing and len(numbers)):
        return False

    _refuse_other_numerals(cells, place, rows[worded], words, len(distinct))
    if not len(numbers):
        return True
    word_share = len(worded) / (len(worded) + len(numbers))
    if count_distinct(numbers) > _FEW_NUMBERS:
        stray = word_share <= 0.5 or len(distinct) <= 3
    else:
        stray = word_share <= _STRAY_SHARE or (len(worded) <= 2 < len(numbers))
    if stray or all(map(_NOT_FINITE.fullmatch, words)):
        culprits = [
            row for row in worded[:_EXAMINED_WORDS] if cells.spell(codes[[row]])[0].casefold() not in _NO_NUMBER
        ]
        row = (culprits or worded)[0]
        refuse_stray(cells, place, rows[row], cells.spell(codes[[row]])[0], len(worded))
    return True


def refuse_stray(cells: Cells, place: int, row: int, cell: str, count: int) -> NoReturn:
    others = f", one of {count:,} such cells" if count > 1 else ""
    raise TableError(
        f"The numeric column {cells.names[place]!r} holds {cell[:80]!r} in {cells.locate(row)}{others}, which is not "
        "a finite number. Mend the cell, list it in `missing`, or name the column in `categorical` or `ignore`."
    )


def _refuse_other_numerals(cells: Cells, place: int, rows: Ints, words: list[str], distinct: int) -> None:
    """Refuse words that are numbers after all: with the other decimal mark, or with a unit."""
    if not all(any(map(str.isdigit, word)) for word in words):
        return
    decimal = cells.upload.source.decimal
    example = cells.spell(cells.word_codes(place, rows[:1]))[0]
    found = f"The column {cells.names[place]!r} holds {example!r} in {cells.locate(rows[0])}"
    if not parse_formatted(pl.Series(words), "." if decimal == "," else ",").has_nulls():
        doubt = (
            f"but the decimal mark is taken to be {decimal!r}"
            if decimal
            else "and the comma could be a decimal mark or separate thousands"
        )
        raise TableError(f"{found}, {doubt}. Set `decimal` to '.' or ',', or name the column in `categorical`.")
    quantities = [_QUANTITY.fullmatch(word) for word in words]
    units = {match and (match[1] or match[2]).strip() for match in quantities}
    if distinct > _FEW_NUMBERS and None not in units and len(units) <= 2 and place not in cells.roles.kept:
        raise TableError(f"{found}, a number with a unit. Remove the units, or name it in `categorical` or `ignore`.")
