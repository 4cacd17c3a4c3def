"""A file's cells below its header, each a number, a word or missing. Every format's reader fills one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsieve.data.levels import as_numbers, cell_text
from featsieve.data.reading.numerals import FIRST_INEXACT, currencies_of, parse_formatted, parse_plain
from featsieve.data.reading.options import MISSING_MARKS
from featsieve.data.reading.roles import Declared, Names, Roles
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.types import Bools, Floats, Ints

Codes = NDArray[np.uint32]
NumberedRow = tuple[int, Sequence[Any]]
Item = TypeVar("Item")

DOUBTFUL_LABEL = "NA"
"""In the target this mark may be a class, so it is read as a word until the other labels are known."""
# No call into a library that holds the GIL is given more cells than this.
_BATCH_CELLS = 2**18
# From this many rows on, a frame is copied sooner column by column than by way of one array.
_TALL_ROWS = 4_000
# A gather costs as much as this many lookups, and a wide table asks for a few words many times.
_LOOKUPS_PER_GATHER = 30
_NUMBER_TYPES = {float, int, type(None)}


def batches(items: Iterable[Item], cells_each: int) -> Iterator[list[Item]]:
    """The items, each of which stands for `cells_each` cells, in lists of a bounded number of cells."""
    remaining = iter(items)
    while batch := list(islice(remaining, max(1, _BATCH_CELLS // max(1, cells_each)))):
        yield batch


class Cells:
    """Room for `most_rows` rows. A column is known by its place among `names`."""

    def __init__(self, upload: Upload, names: Sequence[str], most_rows: int, declared: Declared | None = None) -> None:
        upload.check_shape(most_rows, len(names))
        self.upload = upload
        self.names = Names(names)
        self.roles = Roles.of(self.names, upload, declared or Declared())
        self.missing_marks = [mark.strip() for mark in upload.options.missing] or list(MISSING_MARKS)
        self.rows = 0
        self.numbers: Floats = np.empty((len(names), most_rows))
        """Columns by rows. NaN where the cell is a word or is missing."""
        self.words: Codes = np.zeros((len(names), most_rows), np.uint32)
        """Columns by rows: 0, or a code that `spell` knows. A column with no words takes up no memory here."""
        self.has_words = np.zeros(len(names), np.bool_)
        self.textual = np.zeros(len(names), np.bool_)
        """The columns whose cells are all kept as words."""
        self.textual[list(self.roles.textual())] = True
        self.dates: dict[int, bool] = {}
        """The columns whose numbers are seconds, and whether each is a duration."""
        self.faults: dict[int, str] = {}
        """Why columns cannot be read. They are refused together."""
        self.formatted: dict[int, tuple[str, float]] = {}
        """The columns in which a cell was read as a number although it is not a bare one, each with such a cell."""
        self.currencies: dict[int, set[str]] = defaultdict(set)
        """The signs that each column's formatted numbers had."""
        self.units: dict[int, str] = {}
        """The unit of each column of quantities."""
        self.file_rows: Ints | None = None
        """Where the cells are a sample: each row's place in the whole table."""
        self._lines = np.zeros(most_rows, np.int64)
        self._vocabularies = [pl.Series([""])]
        self._next_code = 1
        marks = np.array([float(mark) for mark in upload.options.missing if as_numbers([mark])])
        with np.errstate(over="ignore"):
            # A file of 32-bit floats holds a fraction such as -999.9 only nearly.
            self.missing_numbers = np.append(marks, marks[marks % 1 != 0].astype(np.float32))

    def add_rows(self, rows: Iterable[NumberedRow]) -> None:
        """Add full rows of Python values, each with its line in the file, or 0 where the format has no lines."""
        everything = np.arange(len(self.names))
        for batch in batches(rows, len(self.names)):
            span = self.extend([line for line, _ in batch])
            flat = np.fromiter(chain.from_iterable(row for _, row in batch), object, len(batch) * len(self.names))
            self.put_objects(everything, span, flat.reshape(len(batch), -1))

    def add_frame(self, frame: pl.DataFrame, lines: Ints) -> slice:
        """Add rows whose columns are each Float64 or String."""
        span = self.extend(lines)
        is_text = np.array([isinstance(dtype, pl.String) for dtype in frame.dtypes])
        places = np.flatnonzero(~is_text)
        if frame.height >= _TALL_ROWS:
            for place in places.tolist():
                self.put_numbers(place, span, frame.to_series(place).to_numpy())
        elif len(places):
            self.put_numbers(places, span, frame[:, places.tolist()].to_numpy().T)
        self.put_text(span, {place: frame.to_series(place) for place in np.flatnonzero(is_text).tolist()})
        return span

    def extend(self, lines: Sequence[int] | Ints) -> slice:
        """Take the next rows, to be filled by the `put_` methods."""
        span = slice(self.rows, self.rows + len(lines))
        self._lines[span] = lines
        self.rows = span.stop
        return span

    def put_numbers(self, places: Ints | int, span: slice, numbers: Floats) -> None:
        """Fill columns from an array of columns by rows."""
        if len(self.missing_numbers):
            numbers = np.where(np.isin(numbers, self.missing_numbers), np.nan, numbers)
        self.numbers[places, span] = numbers

    def put_text(self, span: slice, columns: dict[int, pl.Series]) -> None:
        height = span.stop - span.start
        for batch in batches(columns, height):
            text = pl.concat([columns[place] for place in batch], rechunk=True)
            numbers, codes = self._read_text(text, np.repeat(batch, height))
            self._put(np.array(batch), span, numbers.reshape(len(batch), -1), codes.reshape(len(batch), -1))

    def put_objects(self, places: Ints, span: slice, objects: NDArray[np.object_]) -> None:
        """Fill columns from an array of rows by columns, which this overwrites."""
        is_text = np.zeros(objects.shape, np.bool_)
        is_text[:, self.textual[places]] = True
        types = set(map(type, objects[~is_text].tolist()))
        if not types <= _NUMBER_TYPES:
            is_text |= np.reshape([type(cell) not in _NUMBER_TYPES for cell in objects.flat], objects.shape)
        owners = np.broadcast_to(places, objects.shape)
        text = objects[is_text].tolist()
        objects[is_text] = None
        try:
            numbers = objects.astype(np.float64)
        except OverflowError as error:
            raise TableError("The table holds a whole number too large for a 64-bit float.") from error
        codes = np.zeros(objects.shape, np.uint32)
        if set(map(type, text)) != {str}:
            text = [self._flat_text(cell, place) for cell, place in zip(text, owners[is_text].tolist(), strict=True)]
        if text:
            numbers[is_text], codes[is_text] = self._read_text(pl.Series(text, dtype=pl.String), owners[is_text])
        if int in types and (long := (np.abs(numbers) >= FIRST_INEXACT) & ~is_text).any():
            long[long] = [type(cell) is int for cell in objects[long]]
            digits = pl.Series(list(map(str, objects[long])), dtype=pl.String)
            numbers[long], codes[long] = self._read_text(digits, owners[long])
        self._put(places, span, numbers.T, codes.T)

    def note_formatted(self, place: int, cell: str, number: float) -> None:
        self.formatted.setdefault(place, (cell, float(number)))

    def note_nested(self, place: int) -> None:
        if place not in self.roles.ignored:
            self.faults[place] = (
                f"The column {self.names[place]!r} holds nested values, not numbers or text. Flatten or `ignore` it."
            )
        if place in self.roles.about_rows():
            raise TableError(self.faults[place])

    def filled(self, rows: Ints) -> Ints:
        """How many cells each of these rows holds."""
        filled = np.zeros(len(rows), np.int64)
        if len(rows):
            for place, column in enumerate(self.numbers):
                present: Bools = ~np.isnan(column[rows])
                filled += present | (self.words[place, rows] > 0) if self.has_words[place] else present
        return filled

    def word_codes(self, place: int, rows: Ints) -> Codes:
        """A code for each of a column's cells in these rows: 0 for all but words, and equal for equal words."""
        codes: Codes = self._vocabulary[0][self.words[place][rows]]
        return codes

    def spell(self, codes: Codes) -> list[str]:
        """The words that `word_codes` gave these codes for."""
        words = self._vocabulary[1]
        if len(codes) > _LOOKUPS_PER_GATHER:
            return words.gather(codes).to_list()
        return [words[code] for code in codes.tolist()]

    def words_of(self, codes: Codes) -> pl.Series:
        """As `spell`, for many codes."""
        return self._vocabulary[1].gather(codes)

    def code_of(self, word: str) -> int:
        """The word's code, or -1 if no cell holds it."""
        return self._vocabulary[1].index_of(word) or -1

    def locate(self, row: int) -> str:
        """A row's place, for a message."""
        if self.file_rows is not None:
            return f"row {self.file_rows[row] + 1}"
        line = self._lines[row]
        if not line:
            return f"row {row + 1}"
        if self.upload.source.transposed:
            return f"row {row + 1} (column {line})"
        return f"row {row + 1} ({'sheet row' if self.upload.source.sheet else 'line'} {line})"

    def locator(self, rows: Ints) -> Callable[[int], str]:
        """As `locate`, for a place among these rows."""
        return lambda place: self.locate(rows[place])

    @cached_property
    def _vocabulary(self) -> tuple[Codes, pl.Series]:
        """Each batch numbered its words by itself. This numbers them all alike, once the last has been added."""
        return _factorize(pl.concat(self._vocabularies))

    def _put(self, places: Ints, span: slice, numbers: Floats, codes: Codes) -> None:
        self.put_numbers(places, span, numbers)
        wordy = codes.any(axis=1)
        self.words[places[wordy], span] = codes[wordy]
        self.has_words[places[wordy]] = True

    def _read_text(self, text: pl.Series, owners: Ints) -> tuple[Floats, Codes]:
        """Each cell's number and word code. Only the distinct cells that are not bare numbers get a closer look."""
        decimal = self.upload.source.decimal
        as_words = self.textual[owners]
        text = text.fill_null("").str.strip_chars()
        numbers = np.full(len(text), np.nan)
        codes = np.zeros(len(text), np.uint32)
        if not as_words.all():
            numbers = parse_plain(text, decimal).to_numpy()
            as_words |= _loses_digits(text, numbers)
            numbers = np.where(as_words, np.nan, numbers)
        rest = np.flatnonzero(np.isnan(numbers))
        if not len(rest):
            return numbers, codes
        places, distinct = _factorize(text.gather(rest))
        present = ~distinct.is_in(["", *self.missing_marks]).to_numpy()
        if len(self.missing_numbers):
            present &= ~np.isin(parse_plain(distinct, decimal).to_numpy(), self.missing_numbers)
        if not as_words[rest].all():
            formatted = np.where(present, parse_formatted(distinct, decimal).to_numpy(), np.nan)
            numbers[rest] = np.where(as_words[rest], np.nan, formatted[places])
            found = rest[~np.isnan(numbers[rest])]
            if len(found):
                self._note_formats(text.gather(found), numbers[found], owners[found])
        is_word = present[places] & np.isnan(numbers[rest])
        if not self.upload.options.missing and (doubtful := distinct.index_of(DOUBTFUL_LABEL)) is not None:
            is_word |= (places == doubtful) & (owners[rest] == self.roles.target)
        codes[rest] = np.where(is_word, places + self._next_code, 0)
        self._vocabularies.append(distinct.str.normalize("NFC"))
        self._next_code += len(distinct)
        return numbers, codes

    def _note_formats(self, text: pl.Series, numbers: Floats, owners: Ints) -> None:
        for first in np.unique(owners, return_index=True)[1].tolist():
            self.note_formatted(int(owners[first]), text[first], numbers[first])
        signs = pl.DataFrame({"place": owners, "sign": currencies_of(text)})
        for place, sign in signs.drop_nulls().unique().iter_rows():
            self.currencies[place].add(sign)

    def _flat_text(self, cell: object, place: int) -> str | None:
        if not isinstance(cell, list | dict | np.ndarray):
            return cell_text(cell)
        self.note_nested(place)
        return None


def _loses_digits(text: pl.Series, numbers: Floats) -> Bools:
    """Which cells are digits that their number does not spell: with leading zeros, or too many of them."""
    if np.isnan(numbers).all():
        return np.zeros(len(text), np.bool_)
    loses = text.str.contains(r"^0[0-9]+$").to_numpy()
    if (long := np.abs(numbers) >= FIRST_INEXACT).any():
        return np.asarray(loses | (long & text.str.contains(r"^-?[0-9]+$").to_numpy()))
    return loses


def _factorize(text: pl.Series) -> tuple[Codes, pl.Series]:
    """Each cell's place among the distinct cells, which are in the order of their first appearance."""
    distinct = text.unique(maintain_order=True)
    if len(distinct) == len(text):
        return np.arange(len(text), dtype=np.uint32), distinct
    places = text.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return places.to_numpy(), distinct
