"""Which files are read whole, and which piece by piece."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.options import Limits, ReadOptions
from featsieve.data.reading.streaming.parquet import ParquetScan
from featsieve.data.reading.streaming.sampled import WholeFile, copy_of, read_sample
from featsieve.data.reading.streaming.scan import TableFile
from featsieve.data.reading.streaming.tables import read_scan
from featsieve.data.reading.streaming.text import TextScan, can_be_streamed, open_top
from featsieve.data.reading.tabulate import tabulate
from featsieve.data.reading.upload import WORKBOOKS, Upload, open_upload
from featsieve.data.table import Table
from featsieve.errors import TableError, TableTooLargeError

_SHARED_READERS = dict.fromkeys(WORKBOOKS, "workbook") | dict.fromkeys(("spss", "stata", "sas"), "statistics")
_PARQUET_OPENING = b"PAR1\x15"


def read_content(upload: Upload) -> Table:
    """The table of a file that is in memory."""
    with _naming_columns(upload):
        if upload.source.format == "parquet":
            return read_scan(upload, ParquetScan(upload, [TableFile.of(upload.content)]))
        reader = _SHARED_READERS.get(upload.source.format, upload.source.format)
        untouched = copy_of(upload)
        try:
            return read_whole(upload, import_module(f"featsieve.data.reading.formats.{reader}").read)
        except TableTooLargeError:
            if not can_be_streamed(untouched):
                raise
    with _naming_columns(untouched):
        return read_scan(untouched, TextScan(untouched, [TableFile.of(upload.content)], "utf-8"))


def read_whole(upload: Upload, read: Callable[[Upload], Cells]) -> Table:
    """By a format's own reader. A JSON table may bring its `sample` along."""
    untouched = copy_of(upload)
    cells = read(upload)
    if not cells.upload.options.sample:
        return tabulate(cells)
    return read_sample(WholeFile(cells, lambda: read(copy_of(untouched))), cells.upload)


def read_files(files: Sequence[TableFile], options: ReadOptions, limits: Limits) -> Table:
    """The table that these files make together. Only Parquet and delimited text can be many, or past `limits.bytes`."""
    first = files[0]
    with first.open() as stream:
        opening = stream.read(len(_PARQUET_OPENING))
    if opening == _PARQUET_OPENING and options.format in (None, "parquet"):
        upload = open_upload(opening, first.name, options, limits)
        with _naming_columns(upload):
            return read_scan(upload, ParquetScan(upload, files))
    if len(files) > 1 or first.partition:
        top = open_top(first, options, limits)
        if not can_be_streamed(top):
            raise TableError(f"A folder must hold Parquet or delimited text, unlike {first.name}. Name one file.")
        return _read_text(top, files)
    try:
        limits.check(bytes=first.size)
        with first.open() as stream:
            upload = open_upload(stream.read(), first.name, options, limits)
    except TableTooLargeError:
        if (text_top := _top_if_text(first, options, limits)) is None:
            raise
        return _read_text(text_top, files)
    return read_content(upload)


def _top_if_text(file: TableFile, options: ReadOptions, limits: Limits) -> Upload | None:
    """The top of an archive or a workbook cannot be opened without the rest."""
    with suppress(TableError):
        top = open_top(file, options, limits)
        if can_be_streamed(top):
            return top
    return None


def _read_text(top: Upload, files: Sequence[TableFile]) -> Table:
    with _naming_columns(top):
        return read_scan(top, TextScan(top, files, top.source.encoding))


@contextmanager
def _naming_columns(upload: Upload) -> Iterator[None]:
    """A form offers the columns to choose from beside the refusal."""
    try:
        yield
    except TableError as error:
        error.columns = tuple(upload.columns)
        raise
