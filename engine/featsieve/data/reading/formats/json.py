"""JSON: a `JsonTable`, a bare list of rows or records, or JSON Lines. msgspec holds the GIL for a row at a time."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
from msgspec import Raw
from pydantic import ValidationError

from featsieve.data.reading.cells import Cells, NumberedRow
from featsieve.data.reading.formats.layout import find_layout, is_blank, sample_size
from featsieve.data.reading.numerals import find_decimal_mark
from featsieve.data.reading.options import JsonTable, ReadOptions
from featsieve.data.reading.roles import Declared, loosely
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError
from featsieve.types import Json
from featsieve.wording import listing

_OWN_KEYS = JsonTable.model_fields.keys() | ReadOptions.model_fields.keys()
_CELL_KEYS = JsonTable.model_fields.keys() - ReadOptions.model_fields.keys()
_SHAPES = "Give `X` (a list of rows) with `y` or `target`, or `records` (a list of objects) with `target`."
_PYTHON_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')
_AS_JSON = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
_ONE_RECORD_A_LINE = re.compile(rb"\s*+\{.*+(?<=\})\n\s*+\{")
# A row with more bytes than this for each allowed column has its cells counted before it is decoded.
_BYTES_PER_COLUMN = 100
_OPENS_A_LIST = re.compile(rb"\s*\[")


def read(upload: Upload) -> Cells:
    cells, other_keys = read_body(upload)
    if other_keys:
        upload.add_finding("file_layout", f"Keys of the JSON object that were not read: {listing(list(other_keys))}.")
    return cells


def read_body(upload: Upload) -> tuple[Cells, Json]:
    """The cells, and the top-level keys that say nothing about the table."""
    text = _checked_text(upload)
    if _OPENS_A_LIST.match(text):
        rows = _decode(text, list[Raw], "The JSON")
        if rows and bytes(rows[0]).startswith(b"{"):
            return _read_records(upload, rows), {}
        return _read_sheet(upload, rows), {}

    if _ONE_RECORD_A_LINE.match(text):
        return _read_records(upload, [Raw(line) for line in io.BytesIO(text) if not line.isspace()]), {}

    body = _decode(text, dict[str, Raw], "The JSON")
    body = {key: value for key, value in body.items() if value != Raw(b"null") or key not in _OWN_KEYS}
    given = {key: _decode(body[key], Any, f"`{key}`") for key in body if key not in _CELL_KEYS}
    _take_options(upload, {key: value for key, value in given.items() if key in ReadOptions.model_fields})
    other_keys = {key: value for key, value in given.items() if key not in _OWN_KEYS}
    if "records" in body and not _CELL_KEYS & body.keys() - {"records"}:
        return _read_records(upload, _decode(body["records"], list[Raw], "`records`")), other_keys
    if "X" in body and "records" not in body:
        return _read_matrix(upload, body), other_keys
    raise TableError(f"The JSON object has the keys {listing(list(body)) or 'none'}. {_SHAPES}")


def _checked_text(upload: Upload) -> bytes:
    """The text, once it is known to be small enough, with the NaN and Infinity that Python writes made legal."""
    text = upload.content
    limits = upload.limits
    # What a body holds besides cells (labels, names, options) is allowed for, so only a table past a limit fails.
    allowance = 4 * limits.columns + 100
    rows = text.count(b"[") + text.count(b"{") - allowance
    ignored_cells = (rows + allowance) * len(upload.options.ignore)
    limits.check(rows=rows, cells=text.count(b",") - allowance - ignored_cells)
    if b"NaN" in text or b"Infinity" in text:
        return _PYTHON_CONSTANT.sub(lambda match: _AS_JSON.get(match[0], match[0]), text)
    return text


def _decode(text: bytes | Raw, shape: Any, what: str) -> Any:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError as error:
        raise TableError(f"{what} is not as expected: {error}. {_SHAPES}") from error
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise TableError(f"{what} cannot be read: {error}.") from error


def _take_options(upload: Upload, given: Json) -> None:
    """Options given beside the file win over those in it."""
    try:
        upload.options = ReadOptions.model_validate(given | upload.options.model_dump(exclude_defaults=True))
    except ValidationError as error:
        first = error.errors()[0]
        raise TableError(f"`{first['loc'][0]}`: {first['msg']}.") from error
    if upload.options.transpose:
        raise TableError("`transpose` is for delimited text and workbooks, and this is JSON.")


def _decoded_rows(upload: Upload, rows: list[Raw], shape: Any) -> Iterator[Any]:
    for number, row in enumerate(rows, 1):
        if len(row) > _BYTES_PER_COLUMN * upload.limits.columns:
            upload.limits.check(columns=bytes(row).count(b","))
        yield _decode(row, shape, f"Row {number}")


def _of_width(rows: Iterable[list[Any]], width: int) -> Iterator[list[Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise TableError(f"Row {number} has {len(row)} cells where the table has {width} columns.")
        yield row


def _fill(cells: Cells, rows: Iterator[list[Any]]) -> Cells:
    sample = list(islice(rows, sample_size(len(cells.names))))
    cells.upload.source.decimal = cells.upload.options.decimal or find_decimal_mark(chain.from_iterable(sample))
    cells.add_rows((0, row) for row in chain(sample, rows))
    return cells


def _read_matrix(upload: Upload, body: dict[str, Raw]) -> Cells:
    raw_rows = _decode(body["X"], list[Raw], "`X`")
    if "features" in body:
        names = [str(name) for name in _decode(body["features"], list[str | int], "`features`")]
    else:
        names = [str(place + 1) for place in range(len(next(_decoded_rows(upload, raw_rows, list), [])))]
    rows = _of_width(_decoded_rows(upload, raw_rows, list), len(names))
    if "y" not in body:
        return _fill(Cells(upload, names, len(raw_rows)), rows)

    labels = _decode(body["y"], list, "`y`")
    if len(labels) != len(raw_rows):
        raise TableError(f"`y` has {len(labels)} labels and `X` has {len(raw_rows)} rows. Give one label for each row.")
    target = upload.options.target
    if target and loosely(target) in map(loosely, names):
        raise TableError(f"Both `y` and the column {target!r} that `target` names would be the labels. Give only one.")
    target = target or next((name for name in ("class", "y") if name not in names), "class (y)")
    cells = Cells(upload, [*names, target], len(labels), Declared(len(names)))
    return _fill(cells, ([*row, label] for row, label in zip(rows, labels, strict=True)))


def _read_records(upload: Upload, raw_rows: list[Raw]) -> Cells:
    keys: Json = {}
    for record in _decoded_rows(upload, raw_rows, dict):
        if not record.keys() <= keys.keys():
            keys |= record
            upload.check_shape(len(raw_rows), len(keys))
    if not keys:
        raise TableError("The table is empty.")
    rows = (list(map(record.get, keys)) for record in _decoded_rows(upload, raw_rows, dict))
    return _fill(Cells(upload, list(keys), len(raw_rows)), rows)


def _read_sheet(upload: Upload, raw_rows: list[Raw]) -> Cells:
    """A bare list of rows, of which the first may be a header."""
    width = len(next(_decoded_rows(upload, raw_rows, list), []))
    upload.check_shape(len(raw_rows) - 1, width)
    rows = enumerate(_of_width(_decoded_rows(upload, raw_rows, list), width), 1)
    filled: Iterator[NumberedRow] = ((number, row) for number, row in rows if not is_blank(row))
    sample = list(islice(filled, sample_size(width)))
    layout = find_layout(upload, sample)
    cells = Cells(upload, layout.names, len(raw_rows) - layout.first_line + 1, layout.declared)
    cells.add_rows((0, row) for number, row in chain(sample, filled) if number >= layout.first_line)
    return cells
