"""A file's cells below its header, each a number, a word or missing. Every format's reader fills one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsieve.data.levels import as_numbers, cell_text
from featsieve.data.reading.numerals import parse_formatted, parse_plain
from featsieve.data.reading.options import MISSING_MARKS
from featsieve.data.reading.roles import Names, Roles
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.types import Floats, Ints

Codes = NDArray[np.uint32]
NumberedRow = tuple[int, Sequence[Any]]
Item = TypeVar("Item")

# No call into a library that holds the GIL is given more cells than this.
_BATCH_CELLS = 2**18
_NUMBER_TYPES = {float, int, type(None)}


def batches(items: Iterable[Item], cells_each: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, max(1, _BATCH_CELLS // max(1, cells_each)))):
        yield batch


class Cells:
    def __init__(
        self,
        upload: Upload,
        names: Sequence[str],
        most_rows: int,
        own_target: int | None = None,
        categorical: Iterable[int] = (),
    ) -> None:
        """`own_target` and `categorical` are what the format itself declares."""
        upload.limits.check_shape(most_rows, len(names))
        self.upload = upload
        self.names = Names(names)
        self.roles = Roles.of(self.names, upload.options, own_target)
        self.roles.categorical.update(categorical)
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
        self.formatted_example: tuple[str, float] | None = None
        """A cell that was read as a number although it is not a bare one."""
        self._lines = np.zeros(most_rows, np.int64)
        self._vocabularies = [pl.Series([""])]
        self._next_code = 1
        self._missing_numbers = [mark for mark in upload.options.missing if as_numbers([mark])]

    def add_rows(self, rows: Iterable[NumberedRow]) -> None:
        """Add full rows of Python values, each with its line in the file, or 0 where the format has no lines."""
        everything = np.arange(len(self.names))
        for batch in batches(rows, len(self.names)):
            span = self.extend([line for line, _ in batch])
            flat = np.fromiter(chain.from_iterable(row for _, row in batch), object, len(batch) * len(self.names))
            self.put_objects(everything, span, flat.reshape(len(batch), -1))

    def add_frame(self, frame: pl.DataFrame, lines: Ints) -> None:
        """Add rows whose columns are each Float64 or String."""
        span = self.extend(lines)
        is_text = np.array([dtype == pl.String for dtype in frame.dtypes])
        if not is_text.all():
            places = np.flatnonzero(~is_text)
            self.put_numbers(places, span, frame[:, places.tolist()].to_numpy().T)
        for batch in batches(np.flatnonzero(is_text).tolist(), frame.height):
            text = pl.concat([frame.to_series(place) for place in batch], rechunk=True)
            as_words = np.repeat(self.textual[batch], frame.height)
            numbers, codes = self._read_text(text, as_words)
            self._put(np.array(batch), span, numbers.reshape(len(batch), -1), codes.reshape(len(batch), -1))

    def extend(self, lines: Sequence[int] | Ints) -> slice:
        """Take the next rows, to be filled by `put_numbers` and `put_objects`."""
        span = slice(self.rows, self.rows + len(lines))
        self._lines[span] = lines
        self.rows = span.stop
        return span

    def put_numbers(self, places: Ints, span: slice, numbers: Floats) -> None:
        """Fill columns from an array of columns by rows."""
        if self._missing_numbers:
            numbers = np.where(np.isin(numbers, list(map(float, self._missing_numbers))), np.nan, numbers)
        self.numbers[places, span] = numbers

    def put_objects(self, places: Ints, span: slice, objects: NDArray[np.object_]) -> None:
        """Fill columns from an array of rows by columns, which this overwrites."""
        is_text = np.zeros(objects.shape, np.bool_)
        is_text[:, self.textual[places]] = True
        types = set(map(type, objects[~is_text].tolist()))
        if not types <= _NUMBER_TYPES:
            is_text |= np.reshape([type(cell) not in _NUMBER_TYPES for cell in objects.flat], objects.shape)
        text = objects[is_text].tolist()
        if set(map(type, text)) != {str}:
            self._refuse_nested(text, np.broadcast_to(places, objects.shape)[is_text])
            text = list(map(cell_text, text))
        objects[is_text] = None
        try:
            numbers, codes = objects.astype(np.float64), np.zeros(objects.shape, np.uint32)
        except OverflowError as error:
            raise TableError("The table holds a whole number too large for a 64-bit float.") from error
        as_words = np.broadcast_to(self.textual[places], objects.shape)[is_text]
        numbers[is_text], codes[is_text] = self._read_text(pl.Series(text, dtype=pl.String), as_words)
        self._put(places, span, numbers.T, codes.T)

    def word_codes(self, place: int, rows: Ints) -> Codes:
        """A code for each of a column's cells in these rows: 0 for all but words, and equal for equal words."""
        codes: Codes = self._vocabulary[0][self.words[place][rows]]
        return codes

    def spell(self, codes: Codes) -> list[str]:
        words = self._vocabulary[1]
        # A gather costs as much as some thirty lookups, and a wide table asks for a few words many times.
        return words.gather(codes).to_list() if len(codes) > 30 else [words[code] for code in codes.tolist()]

    def words_of(self, codes: Codes) -> pl.Series:
        """As `spell`, for many codes."""
        return self._vocabulary[1].gather(codes)

    def code_of(self, word: str) -> int:
        """The word's code, or -1 if no cell holds it."""
        return self._vocabulary[1].index_of(word) or -1

    def locate(self, row: int) -> str:
        """A row's place, for a message."""
        unit = "sheet row" if self.upload.source.sheet else "line"
        return f"row {row + 1} ({unit} {self._lines[row]})" if self._lines[row] else f"row {row + 1}"

    @cached_property
    def _vocabulary(self) -> tuple[Codes, pl.Series]:
        """Each batch numbered its words by itself. This numbers them all alike, once the last has been added."""
        return _factorize(pl.concat(self._vocabularies))

    def _put(self, places: Ints, span: slice, numbers: Floats, codes: Codes) -> None:
        self.put_numbers(places, span, numbers)
        wordy = codes.any(axis=1)
        self.words[places[wordy], span] = codes[wordy]
        self.has_words[places[wordy]] = True

    def _read_text(self, text: pl.Series, as_words: NDArray[np.bool_]) -> tuple[Floats, Codes]:
        """Each cell's number and word code. Only the distinct cells that are not bare numbers get a closer look."""
        decimal = self.upload.source.decimal
        text = text.fill_null("").str.strip_chars()
        numbers, codes = np.full(len(text), np.nan), np.zeros(len(text), np.uint32)
        if not as_words.all():
            numbers = np.where(as_words, np.nan, parse_plain(text, decimal).to_numpy())
        rest = np.flatnonzero(np.isnan(numbers))
        if not len(rest):
            return numbers, codes
        places, distinct = _factorize(text.gather(rest))
        present = ~distinct.is_in(["", *self.missing_marks]).to_numpy()
        if not as_words.all():
            formatted = np.where(present, parse_formatted(distinct, decimal).to_numpy(), np.nan)
            numbers[rest] = np.where(as_words[rest], np.nan, formatted[places])
            if not self.formatted_example and len(found := rest[~np.isnan(numbers[rest])]):
                self.formatted_example = text[int(found[0])], float(numbers[found[0]])
        codes[rest] = np.where(present[places] & np.isnan(numbers[rest]), places + self._next_code, 0)
        self._vocabularies.append(distinct.str.normalize("NFC"))
        self._next_code += len(distinct)
        return numbers, codes

    def _refuse_nested(self, cells: list[Any], places: Ints) -> None:
        for cell, place in zip(cells, places.tolist(), strict=True):
            if isinstance(cell, list | dict) and place not in self.roles.ignored:
                raise nested_column(self.names[place])


def nested_column(name: str) -> TableError:
    return TableError(f"The column {name!r} holds nested values, not numbers or text. Flatten it, or `ignore` it.")


def _factorize(text: pl.Series) -> tuple[Codes, pl.Series]:
    """Each cell's place among the distinct cells, which are in the order of their first appearance."""
    distinct = text.unique(maintain_order=True)
    places = text.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return places.to_numpy(), distinct
