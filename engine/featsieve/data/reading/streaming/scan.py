"""A table that lies in one file or in many, and can be gone through more than once."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from featsieve.data.reading.roles import Declared, Names
from featsieve.data.reading.upload import Upload
from featsieve.findings import about_columns
from featsieve.types import Ints


@dataclass(frozen=True)
class TableFile:
    """One of a table's files."""

    name: str
    """What a message calls it."""
    location: str | bytes
    """Its path, its address in an object store, or its content."""
    size: int
    open: Callable[[], io.BufferedReader]
    partition: dict[str, str | None] = field(default_factory=dict)
    """The columns that its folders give all its rows, as `year=2030/` does."""
    is_remote: bool = False

    @staticmethod
    def of(content: bytes) -> "TableFile":
        return TableFile("The file", content, len(content), lambda: io.BufferedReader(io.BytesIO(content)))


class Scan(ABC):
    """Its columns are those of all its files together, and then those of their folders."""

    def __init__(self, upload: Upload, files: Sequence[TableFile], headers: Sequence[Sequence[str]]) -> None:
        """`headers` has each file's names, which are distinct."""
        in_files = dict.fromkeys(name for header in headers for name in header)
        in_folders = dict.fromkeys(name for file in files for name in file.partition)
        self.columns = list(in_files | in_folders)
        shared = set(in_files).intersection(*headers) | in_folders.keys()
        if partial := [name for name in in_files if name not in shared]:
            doubt = "Columns that only some of the files have, which are missing in the rows of the others"
            upload.findings += about_columns("file_layout", doubt, partial)

    @abstractmethod
    def names(self) -> Names:
        """The `columns` as the rules for names see them."""

    @abstractmethod
    def declared(self) -> Declared:
        """What the format says of the columns."""

    @abstractmethod
    def count_rows(self, enough: int) -> int:
        """How many rows there are, at most. The count may stop once it is past `enough`."""

    @abstractmethod
    def pieces(self, columns: Sequence[str], rows: Ints | None = None) -> Iterator[pl.DataFrame]:
        """These columns, from the first row to the last. `rows` are ascending places in the whole table."""


def rows_within(rows: Ints | None, start: int, height: int) -> Ints | None:
    """Those of the table's `rows` that lie in a piece of it, as places in that piece. None stands for all."""
    if rows is None:
        return None
    first, end = rows.searchsorted([start, start + height])
    return rows[first:end] - start


def completed(read: Iterable[pl.Series], file: TableFile, columns: Sequence[str], height: int) -> pl.DataFrame:
    """A piece with all these columns in order. One that was not read from the file is its folder's, or else empty."""
    by_name = {column.name: column for column in read}
    for name in columns:
        if name not in by_name:
            by_name[name] = pl.repeat(file.partition.get(name), height, eager=True).alias(name)
    return pl.DataFrame([by_name[name] for name in columns])
