"""Delimited text that is too large to be read whole, or lies in many files. Each file's top gives its layout."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, cast

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.csv import full_rows, refuse_unclear_points
from featsieve.data.reading.formats.dialect import SPACES, find_delimiter, split_rows, top_rows
from featsieve.data.reading.formats.layout import Layout, find_layout
from featsieve.data.reading.options import Limits, ReadOptions
from featsieve.data.reading.roles import Declared, Names
from featsieve.data.reading.streaming.scan import Scan, TableFile, completed, rows_within
from featsieve.data.reading.upload import Upload, count_lines, open_upload
from featsieve.errors import TableError
from featsieve.types import Ints

_GZIP = b"\x1f\x8b"
_TOP_BYTES = 2**18
# However wide the table is, its top has this many lines.
_TOP_LINES = 10
_CHUNK_CHARACTERS = 8 * 2**20


@dataclass(frozen=True)
class _OpenFile:
    file: TableFile
    encoding: str
    layout: Layout
    places: dict[str, int]
    """Of its columns, by name."""


def open_top(file: TableFile, options: ReadOptions, limits: Limits) -> Upload:
    """The file's first lines, which tell its format and its encoding."""
    with _unpacked(file) as stream:
        top = stream.read(_TOP_BYTES)
        for _ in range(_TOP_LINES):
            top += stream.readline(_CHUNK_CHARACTERS)
    upload = open_upload(top, file.name, options, limits.model_copy(update={"bytes": len(top) + 1}))
    upload.source.gzipped = isinstance(stream, gzip.GzipFile)
    return replace(upload, limits=limits)


def can_be_streamed(upload: Upload) -> bool:
    """Whether it is delimited text with a row for each sample and one character between cells."""
    if upload.source.format != "csv" or upload.source.transposed:
        return False
    return _delimiter_of(upload) != SPACES


def _delimiter_of(upload: Upload) -> str:
    return upload.options.delimiter or find_delimiter(upload.content, upload.line_limits)


class TextScan(Scan):
    def __init__(self, upload: Upload, files: Sequence[TableFile], encoding: str | None) -> None:
        """`upload` holds the first file's top, and `encoding` is that file's."""
        self._limits = upload.line_limits
        self._delimiter = _delimiter_of(upload)
        upload.source.delimiter = self._delimiter
        self._opened = [self._open(files[0], upload, encoding)]
        alike = upload.options.model_copy(update={"header": upload.source.header})
        for file in files[1:]:
            top = open_top(file, alike, upload.limits)
            self._opened.append(self._open(file, top, top.source.encoding))
        super().__init__(upload, files, [list(each.places) for each in self._opened])
        self._refuse_unclear_points(upload)

    def names(self) -> Names:
        written = self._opened[0].layout.names
        return Names([*written, *self.columns[len(written) :]])

    def declared(self) -> Declared:
        return self._opened[0].layout.declared

    def count_rows(self, enough: int) -> int:
        lines = 0
        for source in self._opened:
            for _, chunk in self._chunks(source):
                lines += count_lines(chunk)
                if lines > enough:
                    return lines
        return lines

    def pieces(self, columns: Sequence[str], rows: Ints | None = None) -> Iterator[pl.DataFrame]:
        asked = set(columns)
        rows_before = 0
        for source in self._opened:
            # One column at least is read, to count the rows.
            present = [name for name in source.places if name in asked] or list(source.places)[:1]
            for first_line, chunk in self._chunks(source):
                piece = self._parse(source, chunk, first_line, present)
                wanted = rows_within(rows, rows_before, piece.height)
                rows_before += piece.height
                if wanted is not None:
                    piece = piece[wanted]
                if piece.height:
                    yield completed(piece.get_columns(), source.file, columns, piece.height)

    def _open(self, file: TableFile, top: Upload, encoding: str | None) -> _OpenFile:
        layout = find_layout(top, top_rows(top.content, self._delimiter, self._limits))
        places = {name: place for place, name in enumerate(Names(layout.names).distinct)}
        return _OpenFile(file, encoding or "utf-8", layout, places)

    def _refuse_unclear_points(self, top: Upload) -> None:
        """As for a file that is read whole. The folders' columns are there for the options that name them."""
        layout = self._opened[0].layout
        rows = top_rows(top.content, self._delimiter, self._limits)
        cells = Cells(top, self.names().written, 0, layout.declared)
        refuse_unclear_points(cells, [(line, row) for line, row in rows if line >= layout.first_line])

    def _chunks(self, source: _OpenFile) -> Iterator[tuple[int, bytes]]:
        """Whole rows as UTF-8 with LF line ends, each chunk with the number of its first line."""
        line = source.layout.first_line
        with _unpacked(source.file) as stream, io.TextIOWrapper(stream, source.encoding) as text:
            for _ in islice(text, line - 1):
                pass
            while chunk := text.read(_CHUNK_CHARACTERS):
                chunk += _rest_of_row(text, in_quotes=chunk.count('"') % 2 == 1)
                content = chunk.removeprefix("\ufeff").removesuffix("\n").encode() + b"\n"
                yield line, content
                line += count_lines(content)

    def _parse(self, source: _OpenFile, chunk: bytes, first_line: int, columns: list[str]) -> pl.DataFrame:
        """Polars reads a chunk that is regular. The `csv` module reads the rest, and names what is wrong."""
        width = len(source.places)
        places = [source.places[name] for name in columns]
        if _is_regular(chunk, self._delimiter, width):
            schema = {f"column_{place + 1}": pl.String for place in range(width)}
            # The empty line keeps Polars from taking text that starts with x for a zlib stream.
            with suppress(pl.exceptions.PolarsError):
                piece = pl.read_csv(
                    b"\n" + chunk,
                    has_header=False,
                    skip_lines=1,
                    separator=self._delimiter,
                    schema=schema,
                    columns=places,
                )
                piece.columns = columns
                return piece
        numbered = split_rows(chunk, self._delimiter, self._limits, first_line)
        try:
            full = full_rows(numbered, source.layout, self._delimiter)
            rows = [[row[place] or None for place in places] for _, row in full]
        except TableError as error:
            if len(self._opened) == 1:
                raise
            raise TableError(f"{source.file.name}: {error}") from error
        return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


def _rest_of_row(text: IO[str], in_quotes: bool) -> str:
    """Up to the next line end outside quotes. After a quote that is never closed, it stops at some line end."""
    lines = []
    length = 0
    while line := text.readline(_CHUNK_CHARACTERS):
        lines.append(line)
        length += len(line)
        in_quotes ^= line.count('"') % 2 == 1
        if not in_quotes or length >= _CHUNK_CHARACTERS:
            break
    return "".join(lines)


def _is_regular(chunk: bytes, delimiter: str, width: int) -> bool:
    """Whether every row has just `width` cells. Polars would fill a short row in silence."""
    codes = np.frombuffer(chunk, np.uint8)
    marks = np.flatnonzero((codes == ord(delimiter)) | (codes == ord("\n")))
    if b'"' in chunk:
        in_quotes = np.logical_xor.accumulate(codes == ord('"'))
        if in_quotes[-1] or f'{delimiter} "'.encode() in chunk:
            return False
        marks = marks[~in_quotes[marks]]
    row_ends = np.flatnonzero(codes[marks] == ord("\n"))
    return bool((np.diff(row_ends, prepend=-1) == width).all())


@contextmanager
def _unpacked(file: TableFile) -> Iterator[IO[bytes]]:
    with file.open() as stream:
        gzipped = stream.peek(len(_GZIP)).startswith(_GZIP)
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if gzipped else stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise TableError(f"{file.name} is a damaged gzip file: {error}.") from error
        except UnicodeDecodeError as error:
            raise TableError(f"{file.name} is not {error.encoding} text throughout. Set `encoding`.") from error
