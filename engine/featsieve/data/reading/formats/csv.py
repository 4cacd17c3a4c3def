"""Delimited text. Polars reads each chunk that is regular; the `csv` module reads the rest, and names what is wrong."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.dialect import (
    SPACES,
    TextRow,
    find_delimiter,
    single_spaced,
    split_rows,
    top_rows,
    transposed,
    without_padding,
)
from featsieve.data.reading.formats.layout import COMMENT_MARKS, Layout, find_layout, is_blank
from featsieve.data.reading.numerals import FIRST_INEXACT, looks_numeric, reads_either_way
from featsieve.data.reading.upload import Upload, count_lines
from featsieve.data.whole_numbers import MANY_VALUES
from featsieve.errors import TableError

CHUNK_BYTES = 8 * 2**20
# Polars pays for each column in each chunk, so a wide table takes larger chunks.
CHUNK_BYTES_PER_COLUMN = 2_000
_TYPING_ROWS = 3
_SCANNED_BYTES = 2**18


def read(upload: Upload) -> Cells:
    limits = upload.line_limits
    lines = count_lines(upload.content)
    limits.check(rows=lines - 1)
    text, padding = without_padding(upload.content, upload.options.delimiter, limits)
    if padding:
        upload.add_finding("file_layout", f"Stray {padding!r} at the ends of lines were passed over.")
    delimiter = upload.source.delimiter = upload.options.delimiter or find_delimiter(text, limits)
    if upload.source.transposed:
        text = transposed(text, delimiter, limits)
        delimiter = "\t" if delimiter == SPACES else delimiter
        lines = count_lines(text)
    sample = top_rows(text, delimiter, limits)
    layout = find_layout(upload, sample)
    body = [(line, row) for line, row in sample if line >= layout.first_line]
    cells = Cells(upload, layout.names, lines - layout.first_line + 1, layout.declared)
    refuse_unclear_points(cells, body)

    types = _column_types(cells, [row for _, row in body[:_TYPING_ROWS]])
    line = layout.first_line
    for chunk in _chunks(text, line, max(CHUNK_BYTES, CHUNK_BYTES_PER_COLUMN * len(types))):
        lines = count_lines(chunk)
        regular = b"\n".join(map(single_spaced, io.BytesIO(chunk))) if delimiter == SPACES else chunk
        frame = _read_regular(cells, regular, lines, delimiter, types)
        if frame is None:
            cells.add_rows(full_rows(split_rows(chunk, delimiter, limits, line), layout, delimiter))
        else:
            span = cells.add_frame(frame, np.arange(line, line + lines))
            if places := _needing_their_spelling(cells, span, regular, frame, delimiter):
                spelled = _parse(regular, delimiter, [pl.String] * len(types), columns=places)
                cells.put_text(span, dict(zip(places, spelled.get_columns(), strict=True)))
                types = [pl.String if worded else dtype for dtype, worded in zip(types, cells.has_words, strict=True)]
        line += lines
    return cells


def refuse_unclear_points(cells: Cells, body: list[TextRow]) -> None:
    """1.234 may well be 1234 between semicolons, which go with decimal commas, or in a column that also holds 987."""
    source = cells.upload.source
    if source.delimiter == "," or source.decimal:
        return
    doubtful = {
        place for _, row in body for place, cell in enumerate(row) if source.delimiter == ";" or cell.strip().isdigit()
    }
    target = cells.roles.target or 0
    measured = len({row[target] for _, row in body if target < len(row)}) > MANY_VALUES
    doubtful -= cells.roles.textual() - ({target} if measured else set())
    doubtful -= cells.roles.categorical | cells.roles.ignored.keys()
    for line, row in body:
        for place, cell in enumerate(row[: len(cells.names)]):
            if place in doubtful and reads_either_way(cell.strip()):
                raise TableError(
                    f"Line {line} holds {cell!r} in the column {cells.names[place]!r}, and no number shows whether "
                    "the point is a decimal mark or separates thousands. Set `decimal` to '.' or ','."
                )


def _column_types(cells: Cells, rows: list[list[str]]) -> list[type[pl.DataType]]:
    """A guess that only saves time: a number read as text is parsed later, and text read as a number fails."""
    is_text = cells.textual.tolist()
    blanks = {"", *cells.missing_marks}
    for row in rows:
        for place, cell in enumerate(row[: len(is_text)]):
            if not looks_numeric(cell) and cell not in blanks:
                is_text[place] = True
    return [pl.String if text else pl.Float64 for text in is_text]


def _chunks(text: bytes, first_line: int, size: int) -> Iterator[bytes]:
    """Whole lines from `first_line` on, never cut inside a quoted cell."""
    stream = io.BytesIO(text)
    start = sum(map(len, islice(stream, first_line - 1)))
    while start < len(text):
        stream.seek(min(start + size, len(text)))
        stream.readline()
        if text.find(b'"', start, stream.tell()) >= 0:
            quotes = text.count(b'"', start, stream.tell())
            while quotes % 2 and (line := stream.readline()):
                quotes += line.count(b'"')
        yield text[start : stream.tell()]
        start = stream.tell()


def _read_regular(
    cells: Cells, chunk: bytes, lines: int, delimiter: str, types: list[type[pl.DataType]]
) -> pl.DataFrame | None:
    """The chunk, if each line is one full row and Polars reads it as the `csv` module and `numerals` would."""
    if b'"' in chunk and (chunk.startswith(b" ") or b'\n "' in chunk or f'{delimiter} "'.encode() in chunk):
        return None
    decimal_comma = cells.upload.source.decimal == ","
    all_text: list[type[pl.DataType]] = [pl.String] * len(types)
    for attempt in (types, all_text):
        try:
            comma = decimal_comma and delimiter != ","
            frame = _parse(chunk, delimiter, attempt, null_values=cells.missing_marks, decimal_comma=comma)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        # Polars fills a short row with nulls, and takes a point for a decimal mark even beside decimal commas.
        may_be_short = frame.to_series(frame.width - 1).has_nulls()
        if frame.height != lines or (
            may_be_short and _outside_text(delimiter, chunk, frame) != lines * (frame.width - 1)
        ):
            return None
        if not (decimal_comma and _outside_text(".", chunk, frame)):
            return frame
    return None


def _parse(chunk: bytes, delimiter: str, types: list[type[pl.DataType]], **settings: Any) -> pl.DataFrame:
    # Polars takes text that starts with x^, and a few others with x, for a zlib stream.
    lead = b"\n" if chunk.startswith(b"x") else b""
    schema = {f"column_{place + 1}": dtype for place, dtype in enumerate(types)}
    return pl.read_csv(
        lead + chunk, has_header=False, skip_lines=len(lead), separator=delimiter, schema=schema, **settings
    )


def _needing_their_spelling(cells: Cells, span: slice, chunk: bytes, frame: pl.DataFrame, delimiter: str) -> list[int]:
    """The columns in which Polars may have lost something: a label NA, or the leading or last digits of a code."""
    target = cells.roles.target
    places = [target] if target is not None and frame.to_series(target).has_nulls() else []
    numbers = cells.numbers[:, span]
    top = numbers[:, :_TYPING_ROWS]
    is_number = np.array([not isinstance(dtype, pl.String) for dtype in frame.dtypes])
    whole = is_number & ~(top > np.floor(top)).any(axis=1)
    if not whole.any():
        return places
    padded = rf"(?:^|[\x00-\x22\x{ord(delimiter):02x}])0[0-9]"
    if _count_padded(chunk, delimiter) == _text_of(frame).str.count_matches(padded).sum():
        whole &= np.fmax(np.fmax.reduce(numbers, axis=1), -np.fmin.reduce(numbers, axis=1)) >= FIRST_INEXACT
    return sorted([*places, *np.flatnonzero(whole).tolist()])


def _count_padded(chunk: bytes, delimiter: str) -> int:
    """How often a zero and another digit follow a delimiter, a space or a quote. A regular expression is far slower."""
    codes = np.frombuffer(chunk, np.uint8)
    count = 1 if re.match(rb"0[0-9]", chunk) else 0
    for start in range(0, len(codes), _SCANNED_BYTES):
        piece = codes[start : start + _SCANNED_BYTES + 2]
        opens = (piece[:-2] == ord(delimiter)) | (piece[:-2] <= ord('"'))
        count += int(np.count_nonzero(opens & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)))
    return count


def _text_of(frame: pl.DataFrame) -> pl.Series:
    return pl.concat(
        [frame.to_series(place) for place, dtype in enumerate(frame.dtypes) if isinstance(dtype, pl.String)]
    )


def _outside_text(mark: str, chunk: bytes, frame: pl.DataFrame) -> int:
    """How often the mark occurs in the chunk other than in the cells that were read as text."""
    return chunk.count(mark.encode()) - int(_text_of(frame).str.count_matches(mark, literal=True).sum())


def full_rows(rows: Iterator[TextRow], layout: Layout, delimiter: str) -> Iterator[TextRow]:
    """The rows that are not blank, each as wide as the table. Raises where one has too few or too many cells."""
    width = len(layout.names)
    for line, row in rows:
        if is_blank(row):
            continue
        if len(row) != width:
            if row[0].startswith(COMMENT_MARKS) or (is_blank(row[1:]) and not looks_numeric(row[0])):
                row = row[:1]  # a note, which is dropped with the other rows that have no label
            elif len(row) < layout.fewest_cells or not is_blank(row[width:]):
                raise TableError(
                    f"Line {line} has {len(row)} cells where the table has {max(layout.fewest_cells, 1)} columns. "
                    f"Mend that line, or set `delimiter` if {delimiter!r} is not what separates the cells."
                )
            row = row[:width] + [""] * (width - len(row))
        yield line, row
