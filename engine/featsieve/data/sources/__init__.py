"""Reading a table from where it lies: a file or a partitioned folder, on this machine or in an object store."""

import os
from collections.abc import Sequence
from pathlib import Path

from featsieve.data.reading import read_table
from featsieve.data.reading.options import DEFAULT_LIMITS, Limits, ReadOptions
from featsieve.data.sources.addresses import Address, check_allowed
from featsieve.data.table import Table
from featsieve.errors import TableError
from featsieve.findings import Finding
from featsieve.wording import listing


def read_source(
    source: str | os.PathLike[str],
    options: ReadOptions,
    limits: Limits = DEFAULT_LIMITS,
    prefixes: Sequence[str] | None = None,
) -> Table:
    """The table at a path, or at an address such as s3://bucket/folder. With `prefixes`, nothing else is read."""
    from featsieve.data.reading.streaming.choosing import read_files
    from featsieve.data.sources.folders import list_files

    source = os.fspath(source)
    address = Address.of(source)
    if prefixes is None and not address.bucket and Path(source).is_fifo():
        # What a shell makes of <(...), which can be read only once.
        return read_table(Path(source).read_bytes(), None, options, limits)
    check_allowed(address, prefixes)
    try:
        files, passed_over = list_files(address, prefixes)
        if not files:
            raise TableError(f"{source}: No such file, nor a folder with a table in it.")
        table = read_files(files, options, limits)
    except OSError as error:
        raise TableError(f"{source}: {error.strerror}.") from error
    assert table.info.source
    table.info.source.address = os.fsencode(source).decode(errors="replace")
    table.info.source.files = len(files)
    if passed_over:
        message = f"Files in the folder that are not Parquet were passed over: {listing(passed_over)}."
        table.info.add_findings([Finding(code="file_layout", message=message)])
    return table
