"""Whether a column with words in it holds categories, dates, quantities, or numbers with something wrong."""

import re
from collections import Counter
from typing import NoReturn

import numpy as np
import polars as pl

from featsieve.data.levels import Levels, cell_text
from featsieve.data.reading.cells import Cells, Codes
from featsieve.data.reading.dates import look_like_dates, parse_dates
from featsieve.data.reading.numerals import NO_NUMBER, NO_NUMBER_SIGNS, currencies_of, parse_formatted, parse_plain
from featsieve.data.reading.roles import loosely
from featsieve.data.reading.units import Quantities, look_like_quantities, read_quantities
from featsieve.data.table import Kind
from featsieve.errors import TableError
from featsieve.types import Floats, Ints
from featsieve.wording import listing

# Up to this many distinct numbers can be the codes of categories, as in 2, 3, 4, 5more.
_FEW_NUMBERS = 10
# Words in up to this share of a column of numbers are mistakes, and so are up to this many distinct ones.
_STRAY_SHARE = 0.1
_FEW_STRAYS = 3
_EXAMINED_WORDS = 200
_WHOLE_NUMBER = re.compile(r"(\+?)(-?\d+)(?:[.,]0{1,2}|\.0*)?")
_SCIENTIFIC = re.compile(r"-?\d\.\d+[eE][-+]\d\d")
_NOT_FINITE = re.compile(r"[-+]?(inf|infinity|∞)|#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", re.IGNORECASE)
_DIGITS = re.compile(r"-?[0-9]{1,300}")
_CODE = re.compile(r"[^a-z]*[A-Z][^a-z]*\d[^a-z]*|[A-Za-z]+[-_/]?\d[\w.-]*|\d+[-/]?[A-J]|\d+[a-f]\d\w*")
_FEWEST_DATES_SHARE = 0.8


def count_distinct(values: Floats | Codes) -> int:
    """Quicker than `np.unique`, which hashes."""
    if not len(values):
        return 0
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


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
    check_currencies(cells, place)
    if not cells.has_words[place]:
        return "numeric"
    numbered = rows[~np.isnan(cells.numbers[place, rows])]
    numbers = cells.numbers[place, numbered]
    codes = cells.word_codes(place, rows)
    word_count = int(np.count_nonzero(codes))
    distinct = np.unique(codes[codes > 0])
    words = cells.spell(distinct[:_EXAMINED_WORDS])
    gaps = [] if cells.upload.options.missing else [at for at, word in enumerate(words) if word.casefold() in NO_NUMBER]
    if len(gaps) == len(distinct):
        return "numeric" if len(numbers) or set(words) <= set(NO_NUMBER_SIGNS) else "categorical"
    if gaps:
        codes = np.where(np.isin(codes, distinct[gaps]), 0, codes)
        distinct = np.delete(distinct, gaps)
        words = cells.spell(distinct[:_EXAMINED_WORDS])
    worded = rows[codes > 0]
    codes = codes[codes > 0]

    if len(worded) > len(numbers) and look_like_dates(words) and _read_dates(cells, place, worded, codes):
        if len(numbers):
            refuse_stray(cells, place, numbered[0], str(cell_text(numbers[0])), len(numbers), "date")
        return "date"
    if padded := [word for word in words if _DIGITS.fullmatch(word)]:
        if not measures and _are_padded_codes(padded, len(worded), numbers):
            return "categorical"
        values = parse_plain(cells.words_of(codes), cells.upload.source.decimal).to_numpy()
        cells.numbers[place, worded] = values
        cells.words[place, worded[~np.isnan(values)]] = 0
        return read_kind(cells, place, rows, measures)
    _refuse_the_other_decimal_mark(cells, place, worded[0], words)
    quantities = quantities_in(cells, place, worded, codes, numbers) if look_like_quantities(words) else None
    if quantities is not None:
        cells.numbers[place, worded] = quantities
        cells.words[place, rows] = 0
        return "numeric"
    if len(numbers) and _are_strays(words, len(distinct), word_count, numbers):
        refuse_stray(cells, place, worded[0], cells.spell(codes[:1])[0], len(worded))
    return "categorical"


def quantities_in(cells: Cells, place: int, rows: Ints, codes: Codes, bare: Floats) -> Floats | None:
    """The words in these rows as numbers, if they have one unit. `bare` holds the column's other numbers.

    Raises where there are many, and some have another unit or are no number. A few such are categories.
    """
    distinct, inverse = np.unique(codes, return_inverse=True)
    words = cells.words_of(distinct)
    quantities = read_quantities(words, cells.upload.source.decimal, beside_bare=bool(bare.any()))
    if quantities is None:
        return None
    if quantities.are_numbers:
        cells.currencies[place].update(currencies_of(words).drop_nulls().unique())
        check_currencies(cells, place)
        cells.units[place] = quantities.units[0]
        cells.note_formatted(place, words[int(inverse[0])], quantities.numbers[inverse[0]])
        return np.asarray(quantities.numbers[inverse])
    if len(distinct) > _FEW_NUMBERS and len(rows) > len(bare) and place not in cells.roles.kept:
        _refuse_quantities(cells, place, rows, quantities, inverse, words)
    return None


def check_currencies(cells: Cells, place: int) -> None:
    """Refuse a column whose numbers had more than one currency sign."""
    if len(cells.currencies.get(place, ())) > 1:
        _refuse_units(cells, place, sorted(cells.currencies[place]))


def _refuse_units(cells: Cells, place: int, units: list[str]) -> NoReturn:
    named = listing([unit for unit in units if unit]) + (" and none" if "" in units else "")
    raise TableError(
        f"The column {cells.names[place]!r} holds numbers in more than one unit: {named}. Convert them to one, or name "
        "the column in `ignore`."
    )


def _refuse_quantities(
    cells: Cells, place: int, rows: Ints, quantities: Quantities, inverse: Ints, words: pl.Series
) -> NoReturn:
    if len(quantities.units) > 1:
        _refuse_units(cells, place, quantities.units)
    strays = np.flatnonzero(quantities.strays[inverse])
    word = words[int(inverse[strays[0]])]
    other_mark = "." if cells.upload.source.decimal == "," else ","
    if re.search(rf"[0-9][{other_mark}][0-9]", word):
        _ask_for_the_decimal_mark(cells, place, rows[strays[0]], word)
    refuse_stray(cells, place, rows[strays[0]], word, len(strays))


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
    if dates.unknown_zones:
        raise TableError(
            f"The column {cells.names[place]!r} holds times in several zones, and the offset of "
            f"{listing(dates.unknown_zones)} from UTC is not known or not unique. Write it as a number, such as +05:30."
        )
    seconds = dates.seconds[inverse]
    if len(strays := np.flatnonzero(np.isnan(seconds))):
        refuse_stray(cells, place, rows[strays[0]], words[int(inverse[strays[0]])], len(strays), "date")
    cells.numbers[place, rows] = seconds
    cells.dates[place] = dates.duration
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
        return share <= 0.5 or distinct <= _FEW_STRAYS
    return share <= _STRAY_SHARE or (count <= 2 < len(numbers))


def refuse_stray(cells: Cells, place: int, row: int, cell: str, count: int, kind: Kind = "numeric") -> NoReturn:
    """`cell` is the first of `count` that do not belong in a column of numbers or dates."""
    others = f", one of {count:,} such cells" if count > 1 else ""
    expected = "a date like the others" if kind == "date" else "a finite number"
    raise TableError(
        f"The {kind} column {cells.names[place]!r} holds {cell[:80]!r} in {cells.locate(row)}{others}, which is not "
        f"{expected}. Mend the cell, list it in `missing`, or name the column in `categorical` or `ignore`."
    )


def _refuse_the_other_decimal_mark(cells: Cells, place: int, row: int, words: list[str]) -> None:
    """Refuse words that are all numbers under the other mark. The first of them is in `row`."""
    if not all(any(map(str.isdigit, word)) for word in words):
        return
    if not parse_formatted(pl.Series(words), "." if cells.upload.source.decimal == "," else ",").has_nulls():
        _ask_for_the_decimal_mark(cells, place, row, cells.spell(cells.word_codes(place, np.array([row])))[0])


def _ask_for_the_decimal_mark(cells: Cells, place: int, row: int, cell: str) -> NoReturn:
    doubt = "and the comma could be a decimal mark or separate thousands"
    if decimal := cells.upload.source.decimal:
        doubt = f"but the decimal mark is taken to be {decimal!r}"
    raise TableError(
        f"The column {cells.names[place]!r} holds {cell!r} in {cells.locate(row)}, {doubt}. Set `decimal` to '.' or "
        "',', or name the column in `categorical`."
    )
