"""The files of a source: itself, or those in a partitioned folder, as Spark, Hive, Polars and PyArrow write one."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from featsieve.data.reading.streaming.scan import TableFile
from featsieve.data.sources.addresses import Address, check_allowed
from featsieve.errors import TableError, TableTooLargeError

_MOST_FILES = 100_000
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Such a table keeps the files of its deleted rows, and only its log says which they are.
_LOGS = {"_delta_log": "a Delta table", ".hoodie": "a Hudi table"}
_ICEBERG_LOG = ".metadata.json"


def list_files(address: Address, prefixes: Sequence[str] | None) -> tuple[list[TableFile], list[str]]:
    """The table's files in the order of their names, and the names of other files that lie among them."""
    if address.bucket:
        from featsieve.data.sources.object_stores import stored_file, stored_folder

        single = stored_file(address)
        found = stored_folder(address)
    else:
        single = _local_file(Path(address.path), address.segments[-1])
        found = _local_folder(Path(address.path), prefixes)
    if single:
        return [single], []

    files = list(islice(filter(_is_data, found), _MOST_FILES + 1))
    if len(files) > _MOST_FILES:
        raise TableTooLargeError(f"The folder has over {_MOST_FILES:,} files. Name one of its partitions.")
    files.sort(key=lambda file: _natural_order(file.name))
    parquet = [file for file in files if file.name.lower().endswith(_PARQUET_SUFFIXES)]
    others = [file.name for file in files if parquet and not file.name.lower().endswith(_PARQUET_SUFFIXES)]
    return [replace(file, partition=_partition(file.name)) for file in parquet or files], others


def _local_file(path: Path, name: str) -> TableFile | None:
    """None for a folder, and for what is not there or might never end, such as a pipe."""
    if not path.is_file():
        return None
    readable_name = os.fsencode(name).decode(errors="replace")
    return TableFile(readable_name, str(path), path.stat().st_size, partial(_open, path))


def _open(path: Path) -> io.BufferedReader:
    return path.open("rb")


def _local_folder(folder: Path, prefixes: Sequence[str] | None) -> Iterator[TableFile]:
    """Links are followed, each folder once, as long as they stay under the prefixes."""
    if not folder.is_dir():
        return
    visited = {folder}
    waiting = [(folder, "")]
    while waiting:
        parent, parent_name = waiting.pop()
        for entry in sorted(parent.iterdir()):
            name = parent_name + entry.name
            if _is_hidden(name):
                _refuse_log(name)
                continue
            address = Address.of(str(entry))
            check_allowed(address, prefixes, f"The link {name!r} leads to a place that")
            path = Path(address.path)
            if file := _local_file(path, name):
                yield file
            elif path.is_dir() and path not in visited:
                visited.add(path)
                waiting.append((path, f"{name}/"))


def _is_data(file: TableFile) -> bool:
    _refuse_log(file.name)
    return file.size > 0 and not _is_hidden(file.name)


def _is_hidden(name: str) -> bool:
    """Such as _SUCCESS, _temporary/ and checksums. A partition's column may start with an underscore."""
    return any(segment.startswith((".", "_")) and "=" not in segment for segment in name.split("/"))


def _refuse_log(name: str) -> None:
    kinds = [_LOGS[segment] for segment in name.split("/") if segment in _LOGS]
    if name.endswith(_ICEBERG_LOG):
        kinds.append("an Iceberg table")
    if kinds:
        raise TableError(
            f"The folder holds {kinds[0]}, whose files may hold rows that were since deleted. Export it as plain "
            "Parquet."
        )


def _natural_order(name: str) -> list[tuple[str, int]]:
    """So that month=2 comes before month=10, and rows that were written in time order stay so."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", name)]


def _partition(name: str) -> dict[str, str | None]:
    partition: dict[str, str | None] = {}
    for folder in name.split("/")[:-1]:
        column, equals, value = folder.partition("=")
        if column and equals:
            partition[unquote(column)] = None if value == _NO_VALUE else unquote(value)
    return partition
