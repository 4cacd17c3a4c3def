"""Whether a column with words in it holds categories, dates, or numbers with something wrong."""

import re
from collections import Counter
from typing import NoReturn

import numpy as np
import polars as pl

from featsieve.data.levels import Levels, cell_text
from featsieve.data.reading.cells import Cells, Codes
from featsieve.data.reading.dates import look_like_dates, parse_dates
from featsieve.data.reading.numerals import parse_formatted, parse_plain
from featsieve.data.reading.roles import loosely
from featsieve.data.table import Kind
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
_NO_NUMBER = {"none", "nan", "-nan", "+nan", "na", "n/a", "null", "nat"}
_DIGITS = re.compile(r"-?[0-9]{1,300}")
_CODE = re.compile(r"[^a-z]*[A-Z][^a-z]*\d[^a-z]*|[A-Za-z]+[-_/]?\d[\w.-]*|\d+[-/]?[A-J]|\d+[a-f]\d\w*")
_FEWEST_DATES_SHARE = 0.8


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


def read_kind(cells: Cells, place: int, rows: Ints, measures: bool = False) -> Kind:
    """Leaves the value of each number or date in `cells.numbers`. Raises where a column of them has something wrong.

    Where the column is known to be one that `measures`, digits are numbers however they are padded.
    """
    if place in cells.dates:
        return "date"
    if cells.textual[place] and not measures:
        return "categorical"
    if not cells.has_words[place]:
        return "numeric"
    codes, numbers = cells.word_codes(place, rows), cells.numbers[place, rows]
    numbered, word_count = np.flatnonzero(numbers == numbers), int(np.count_nonzero(codes))
    numbers = numbers[numbered]
    distinct = np.unique(codes[codes > 0])
    words = cells.spell(distinct[:_EXAMINED_WORDS])
    gaps = (
        [] if cells.upload.options.missing else [at for at, word in enumerate(words) if word.casefold() in _NO_NUMBER]
    )
    if gaps and (len(numbers) or look_like_dates(words)):
        # `None` and its like are missing among numbers or dates, and words among words.
        codes, distinct = np.where(np.isin(codes, distinct[gaps]), 0, codes), np.delete(distinct, gaps)
        words = cells.spell(distinct[:_EXAMINED_WORDS])
    if not words:
        return "numeric"
    worded = np.flatnonzero(codes)
    if len(worded) > len(numbers) and look_like_dates(words) and _read_dates(cells, place, rows[worded], codes[worded]):
        if len(numbers):
            refuse_stray(cells, place, rows[numbered[0]], str(cell_text(numbers[0])), len(numbers), "date")
        return "date"

    if padded := [word for word in words if _DIGITS.fullmatch(word)]:
        if not measures and _are_padded_codes(padded, len(worded), numbers):
            return "categorical"
        values = parse_plain(cells.words_of(codes[worded]), cells.upload.source.decimal).to_numpy()
        cells.numbers[place, rows[worded]] = values
        cells.words[place, rows[worded[~np.isnan(values)]]] = 0
        return read_kind(cells, place, rows, measures)
    _refuse_other_numerals(cells, place, rows[worded], words, len(distinct))
    if len(numbers) and _are_strays(words, len(distinct), word_count, numbers):
        refuse_stray(cells, place, rows[worded[0]], cells.spell(codes[worded[:1]])[0], len(worded))
    return "categorical"


def _read_dates(cells: Cells, place: int, rows: Ints, codes: Codes) -> bool:
    """Whether the words in these rows are dates, which are then turned into seconds."""
    distinct, inverse = np.unique(codes, return_inverse=True)
    words = cells.words_of(distinct)
    dates = parse_dates(words, cells.upload.options.date_order)
    if dates.share < _FEWEST_DATES_SHARE:
        return False
    if dates.doubtful is not None:
        raise TableError(
            f"The column {cells.names[place]!r} holds {words[dates.doubtful]!r} in "
            f"{cells.locate(rows[(inverse == dates.doubtful).argmax()])}, and no date in it shows the order of day, "
            f"month and year. Set `date_order` to {' or '.join(dates.orders)}."
        )
    seconds = dates.seconds[inverse]
    if len(strays := np.flatnonzero(np.isnan(seconds))):
        refuse_stray(cells, place, rows[strays[0]], words[int(inverse[strays[0]])], len(strays), "date")
    cells.numbers[place, rows], cells.dates[place] = seconds, dates.duration
    return True


def _are_padded_codes(padded: list[str], count: int, numbers: Floats) -> bool:
    """Whether digits with leading zeros, or very many, are codes such as 02134 and not a stray 05 among numbers."""
    if (numbers % 1 != 0).any():
        return False
    if count >= _STRAY_SHARE * (count + len(numbers)) or any(word[0] != "0" for word in padded):
        return True
    return bool(numbers.min() >= 10 ** (min(map(len, padded)) - 1))


def _are_strays(words: list[str], distinct: int, count: int, numbers: Floats) -> bool:
    """Whether the words in a column with numbers are mistakes, and not more of its codes or categories."""
    codes = sum(_CODE.fullmatch(word) is not None for word in words)
    if codes > 1 and 2 * codes > len(words):
        return False
    if all(map(_NOT_FINITE.fullmatch, words)):
        return True
    share = count / (count + len(numbers))
    if count_distinct(numbers) > _FEW_NUMBERS:
        return share <= 0.5 or distinct <= 3
    return share <= _STRAY_SHARE or (count <= 2 < len(numbers))


def refuse_stray(cells: Cells, place: int, row: int, cell: str, count: int, kind: Kind = "numeric") -> NoReturn:
    others = f", one of {count:,} such cells" if count > 1 else ""
    expected = "a date like the others" if kind == "date" else "a finite number"
    raise TableError(
        f"The {kind} column {cells.names[place]!r} holds {cell[:80]!r} in {cells.locate(row)}{others}, which is not "
        f"{expected}. Mend the cell, list it in `missing`, or name the column in `categorical` or `ignore`."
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
