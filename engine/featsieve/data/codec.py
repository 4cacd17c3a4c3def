"""A table as bytes and back: a signature, a JSON head that lists the arrays, and then the arrays, cut into parts."""

import dataclasses
import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from featsieve.data.sparse import SparseValues
from featsieve.data.table import Table, TableInfo
from featsieve.errors import TableError
from featsieve.migrations import current_format, migrated
from featsieve.types import Model

PART_BYTES = 8 * 2**20
_SIGNATURE = re.compile(rb"featsieve table ([1-9]\d*)\n")
_LENGTH_BYTES = 8
# The head and each array are padded to whole words, which keeps the decoded arrays aligned.
_WORD_BYTES = 8
_ROW_ARRAYS = [
    field.name
    for field in dataclasses.fields(Table)
    if field.name not in ("info", "values", "categories", "identifiers")
]
_SPARSE_ARRAYS = ("starts", "rows", "cells")

Part = bytes | memoryview


class _ListedArray(Model):
    role: str
    """The field of `Table` or `SparseValues` that it fills."""
    name: str = ""
    """An identifier's column."""
    type: Any
    """NumPy's description of the dtype."""
    shape: list[int]

    @property
    def padded_bytes(self) -> int:
        size = descr_to_dtype(self.type).itemsize * math.prod(self.shape)
        return size + _padding(size)


class _Described(Model):
    info: TableInfo


class _Head(_Described):
    categories: dict[int, list[str]]
    arrays: list[_ListedArray]


def encode(table: Table) -> list[Part]:
    """The table in parts of at most `PART_BYTES`. A part that lies within one array is a view of it, not a copy."""
    listed = []
    buffers = []
    for role, name, array in _arrays(table):
        if array.dtype.hasobject:
            raise TypeError(f"The array {name or role!r} has the dtype {array.dtype}, whose size is not fixed.")
        listed.append(_ListedArray(role=role, name=name, type=dtype_to_descr(array.dtype), shape=list(array.shape)))
        buffers.append(np.ravel(array).view(np.uint8).data)
        buffers.append(memoryview(bytes(_padding(array.nbytes))))
    signature = b"featsieve table %d\n" % current_format("table")
    text = _Head(info=table.info, categories=table.categories, arrays=listed).model_dump_json().encode()
    text += b" " * _padding(len(signature) + len(text))
    opening = signature + len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return list(_parts([memoryview(opening), *buffers]))


def decode_info(parts: Iterable[Part]) -> TableInfo:
    """The description of an encoded table. It takes only the parts that hold the head."""
    return _Described.from_stored(_Stream(parts).read_head()).info


def decode(parts: Iterable[Part]) -> Table:
    """The table that `encode` was given. Parts are taken one at a time, so an iterator's need not all be in memory."""
    stream = _Stream(parts)
    head = _Head.from_stored(stream.read_head())
    arrays: dict[str, NDArray[Any]] = {}
    identifiers: dict[str, NDArray[Any]] = {}
    for each in head.arrays:
        array = np.ndarray(each.shape, descr_to_dtype(each.type), stream.read(each.padded_bytes))
        if each.role == "identifiers":
            identifiers[each.name] = array
        else:
            arrays[each.role] = array
    if "values" in arrays:
        values: Any = arrays["values"]
    else:
        values = SparseValues(arrays["starts"], arrays["rows"], arrays["cells"], head.info.rows)
    by_row: dict[str, Any] = {role: arrays[role] for role in _ROW_ARRAYS if role in arrays}
    return Table(head.info, values, categories=head.categories, identifiers=identifiers, **by_row)


def digest(parts: Iterable[Part]) -> str:
    """The SHA-256 of an encoded table, in hex."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part)
    return sha.hexdigest()


def _padding(size: int) -> int:
    return -size % _WORD_BYTES


def _arrays(table: Table) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Each with its role and its name."""
    if isinstance(table.values, SparseValues):
        for role in _SPARSE_ARRAYS:
            yield role, "", getattr(table.values, role)
    else:
        yield "values", "", table.values
    for role in _ROW_ARRAYS:
        if (array := getattr(table, role)) is not None:
            yield role, "", array
    for name, array in table.identifiers.items():
        yield "identifiers", name, array


def _parts(buffers: Iterable[memoryview]) -> Iterator[Part]:
    pending: list[memoryview] = []
    room = PART_BYTES
    for buffer in buffers:
        while len(buffer) >= room:
            yield b"".join([*pending, buffer[:room]]) if room < PART_BYTES else buffer[:room]
            buffer = buffer[room:]
            pending = []
            room = PART_BYTES
        pending.append(buffer)
        room -= len(buffer)
    if room < PART_BYTES:
        yield b"".join(pending)


class _Stream:
    """Reads across the boundaries of parts."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = iter(parts)
        self._unread = memoryview(next(self._parts, b""))

    def read_head(self) -> bytes:
        """The head's JSON, in today's format."""
        signature = _SIGNATURE.match(self._unread)
        if signature is None:
            raise TableError("The stored table is missing or damaged. Upload it again.")
        self._unread = self._unread[signature.end() :]
        stored_format = int(bytes(signature[1]))
        length = int.from_bytes(self.read(_LENGTH_BYTES).data, "little")
        text = self.read(length).tobytes()
        if stored_format == current_format("table"):
            return text
        return json.dumps(migrated("table", json.loads(text), stored_format)).encode()

    def read(self, size: int) -> NDArray[np.uint8]:
        buffer = np.empty(size, np.uint8)
        unfilled = buffer.data
        while len(unfilled):
            if not len(self._unread):
                self._unread = memoryview(next(self._parts, b""))
            count = min(len(unfilled), len(self._unread))
            if count == 0:
                raise TableError("The stored table is incomplete. Upload it again.")
            unfilled[:count] = self._unread[:count]
            unfilled = unfilled[count:]
            self._unread = self._unread[count:]
        return buffer
