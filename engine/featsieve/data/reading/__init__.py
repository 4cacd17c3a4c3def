"""Reading a labelled table from a file's bytes, or from a data frame.

A format's module finds the header and fills `Cells`; `tabulate` then decides, in one way for every format, which rows
and columns make the table. The parsers are imported when first used.
"""

from typing import TYPE_CHECKING, Any

from featsieve.data.reading.options import DEFAULT_LIMITS, JsonTable, Limits, ReadOptions
from featsieve.data.reading.upload import Upload, open_upload
from featsieve.data.table import Table
from featsieve.types import Json

if TYPE_CHECKING:
    from featsieve.data.reading.cells import Cells

__all__ = ["JsonTable", "Limits", "ReadOptions", "read_json_body", "read_table", "table_from_frame"]


def read_table(content: bytes, filename: str | None, options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Read a file of any known format, or raise `TableError` with the cause and the option that settles it."""
    from featsieve.data.reading.streaming.choosing import read_content

    return read_content(open_upload(content, filename, options, limits))


def read_json_body(content: bytes, limits: Limits = DEFAULT_LIMITS) -> tuple[Table, Json]:
    """Read a `JsonTable`. Also returns the top-level keys that are neither part of it nor `ReadOptions`."""
    from featsieve.data.reading.formats.json import read_body
    from featsieve.data.reading.streaming.choosing import read_whole

    other_keys: Json = {}

    def read(upload: Upload) -> "Cells":
        cells, others = read_body(upload)
        other_keys.update(others)
        return cells

    return read_whole(open_upload(content, None, ReadOptions(format="json"), limits), read), other_keys


def table_from_frame(
    X: Any, y: Any, options: ReadOptions, groups: Any = None, weights: Any = None
) -> tuple[Table, list[int]]:
    """Read a pandas or polars frame by the rules for files. Also returns each feature's place among X's columns."""
    from featsieve.data.reading.frames import read_frame

    return read_frame(X, y, options, groups, weights)
