"""Reading a labelled table from a file's bytes.

A format's module finds the header and fills `Cells`; `tabulate` then decides, in one way for every format, which rows
and columns make the table. The parsers are imported when first used.
"""

from importlib import import_module

from featsieve.data.reading.options import DEFAULT_LIMITS, JsonTable, Limits, ReadOptions
from featsieve.data.reading.upload import open_upload
from featsieve.data.table import Table
from featsieve.types import Json

__all__ = ["JsonTable", "Limits", "ReadOptions", "read_json_body", "read_table"]


def read_table(content: bytes, filename: str | None, options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Read a file of any known format, or raise `TableError` with the cause and the option that settles it."""
    from featsieve.data.reading.tabulate import tabulate

    upload = open_upload(content, filename, options, limits)
    return tabulate(import_module(f"{__name__}.formats.{upload.source.format}").read(upload))


def read_json_body(content: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[Table, Json]:
    """Read a `JsonTable`. Also returns the top-level keys that are neither part of it nor `ReadOptions`."""
    from featsieve.data.reading.formats.json import read_body
    from featsieve.data.reading.tabulate import tabulate

    cells, other_keys = read_body(open_upload(content, None, ReadOptions(format="json"), limits))
    return tabulate(cells), other_keys
