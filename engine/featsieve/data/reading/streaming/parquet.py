"""Parquet files, read by Polars, which fetches only the columns that are asked for."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import polars as pl

from featsieve.data.reading.formats.parquet import plain_column
from featsieve.data.reading.roles import Declared, Names
from featsieve.data.reading.streaming.scan import Scan, TableFile, completed, rows_within
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.types import Ints

# Polars panics at a zone such as +05:30 unless it is told this. Only the instants are used, and they need no zone.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

# A row group may hold gigabytes, so a thread decodes it a few columns at a time: 32 MB of floats.
_BLOCK_CELLS = 2**22
# Enough to hide an object store's latency.
_THREADS = 4
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass(frozen=True)
class _OpenFile:
    file: TableFile
    frame: pl.LazyFrame
    places: dict[str, int]
    """Of its columns, by name."""
    rows: int
    categorical: set[str]


@dataclass(frozen=True)
class _Span:
    """Consecutive rows of one file, and the places among them that are wanted."""

    source: _OpenFile
    start: int
    height: int
    wanted: Ints | None


class ParquetScan(Scan):
    def __init__(self, upload: Upload, files: Sequence[TableFile]) -> None:
        with ThreadPoolExecutor(_THREADS) as threads:
            self._opened = list(threads.map(_open, files))
        super().__init__(upload, files, [list(each.places) for each in self._opened])

    def names(self) -> Names:
        return Names(["" if _PANDAS_INDEX.fullmatch(name) else name for name in self.columns])

    def declared(self) -> Declared:
        categorical = {name for each in self._opened for name in each.categorical}
        return Declared(categorical={place for place, name in enumerate(self.columns) if name in categorical})

    def count_rows(self, enough: int) -> int:
        return sum(each.rows for each in self._opened)

    def pieces(self, columns: Sequence[str], rows: Ints | None = None) -> Iterator[pl.DataFrame]:
        spans = list(self._spans(rows))
        with ThreadPoolExecutor(_THREADS) as threads:
            # A few at a time, so that pieces do not pile up before a slower consumer.
            for first in range(0, len(spans), _THREADS):
                yield from threads.map(lambda span: _read(span, columns), spans[first : first + _THREADS])

    def _spans(self, rows: Ints | None) -> Iterator[_Span]:
        rows_before = 0
        for source in self._opened:
            for start in range(0, source.rows, _BLOCK_CELLS):
                height = min(_BLOCK_CELLS, source.rows - start)
                wanted = rows_within(rows, rows_before + start, height)
                if wanted is None or len(wanted):
                    yield _Span(source, start, height, wanted)
            rows_before += source.rows


def _open(file: TableFile) -> _OpenFile:
    with _explaining(file, f"{file.name} cannot be read as Parquet", "Write it again, or set `format`."):
        frame = _scan(file)
        schema = frame.collect_schema()
        # Spark's timestamps pass for nanoseconds, which end with the year 2262. As microseconds, all of them fit.
        if coarser := {name: pl.Datetime("us", dtype.time_zone) for name, dtype in _in_nanoseconds(schema)}:
            schema = pl.Schema({**schema, **coarser})
            frame = _scan(file, schema)
        rows = frame.select(pl.len()).collect().item()
        about = pl.read_parquet_metadata(file.location, credential_provider=None)
    categorical = {name for name, dtype in schema.items() if isinstance(dtype, pl.Categorical | pl.Enum)}
    places = {name: place for place, name in enumerate(schema)}
    return _OpenFile(file, frame, places, rows, categorical | _categories_of_pandas(about))


def _scan(file: TableFile, schema: pl.Schema | None = None) -> pl.LazyFrame:
    # With no provider, Polars finds credentials just as obstore did when it listed the files.
    return pl.scan_parquet(
        file.location,
        schema=schema,
        cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
        glob=False,
        hive_partitioning=False,
        credential_provider=None,
    )


def _in_nanoseconds(schema: pl.Schema) -> Iterator[tuple[str, pl.Datetime]]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":
            yield name, dtype


def _categories_of_pandas(about: dict[str, str]) -> set[str]:
    """Parquet has no type for categories that are numbers, so pandas names them in a note of its own."""
    with suppress(KeyError, TypeError, ValueError):
        columns = json.loads(about["pandas"])["columns"]
        return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}
    return set()


def _read(span: _Span, columns: Sequence[str]) -> pl.DataFrame:
    present = [name for name in columns if name in span.source.places]
    width = _BLOCK_CELLS // span.height
    read = []
    for first in range(0, len(present), width):
        read += _read_block(span, present[first : first + width])
    height = span.height if span.wanted is None else len(span.wanted)
    return completed(read, span.source.file, columns, height)


def _read_block(span: _Span, columns: Sequence[str]) -> list[pl.Series]:
    source = span.source
    failure = f"{source.file.name} has a column that cannot be read, {columns[0]!r}"
    try:
        with _explaining(source.file, failure, "Write it as numbers or text, or `ignore` it."):
            # As a name, `*` or `^a$` would be taken for a pattern.
            by_place = pl.nth([source.places[name] for name in columns])
            block = source.frame.slice(span.start, span.height).select(by_place).collect()
            if span.wanted is not None:
                block = block[span.wanted]
            return [plain_column(column) for column in block.get_columns()]
    except TableError:
        if len(columns) == 1:
            raise
    # Halving the block finds the column at fault.
    middle = len(columns) // 2
    return _read_block(span, columns[:middle]) + _read_block(span, columns[middle:])


@contextmanager
def _explaining(file: TableFile, failure: str, advice: str) -> Iterator[None]:
    try:
        yield
    except _POLARS_ERRORS as error:
        if file.is_remote:
            # An object store's own words may quote the credentials.
            raise TableError(f"{failure}, or its store stopped answering. {advice}") from None
        cause = str(error).partition("\n")[0]
        raise TableError(f"{failure}: {cause}. {advice}") from error
