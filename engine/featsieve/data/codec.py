"""A table as bytes and back: a signature, a JSON head that lists the arrays, and then the arrays, cut into parts."""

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
_ROW_ARRAYS = ("labels", "groups", "order", "weights")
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
        return size + -size % _WORD_BYTES


class _Head(Model):
    info: TableInfo
    categories: dict[int, list[str]]
    arrays: list[_ListedArray]


def encode(table: Table) -> list[Part]:
    """The table in parts of at most `PART_BYTES`. A part that lies within one array is a view of it, not a copy."""
    listed, buffers = [], []
    for role, name, array in _arrays(table):
        if array.dtype.hasobject:
            raise TypeError(f"The array {name or role!r} has the dtype {array.dtype}, whose size is not fixed.")
        listed.append(_ListedArray(role=role, name=name, type=dtype_to_descr(array.dtype), shape=list(array.shape)))
        buffers += [np.ravel(array).view(np.uint8).data, memoryview(bytes(-array.nbytes % _WORD_BYTES))]
    signature = b"featsieve table %d\n" % current_format("table")
    text = _Head(info=table.info, categories=table.categories, arrays=listed).model_dump_json().encode()
    text += b" " * (-(len(signature) + len(text)) % _WORD_BYTES)
    opening = signature + len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return list(_parts([memoryview(opening), *buffers]))


def decode(parts: Iterable[Part]) -> Table:
    """The table that `encode` was given. Parts are taken one at a time, so an iterator's need not all be in memory."""
    stream = _Stream(parts)
    stored_format = stream.read_format()
    length = int.from_bytes(stream.read(_LENGTH_BYTES).data, "little")
    head = _Head.from_stored(json.dumps(migrated("table", json.loads(stream.read(length).tobytes()), stored_format)))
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
    by_row = {role: arrays[role] for role in _ROW_ARRAYS if role in arrays}
    return Table(head.info, values, categories=head.categories, identifiers=identifiers, **by_row)


def digest(parts: Iterable[Part]) -> str:
    """The SHA-256 of an encoded table, in hex."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part)
    return sha.hexdigest()


def _arrays(table: Table) -> Iterator[tuple[str, str, NDArray[Any]]]:
    if isinstance(table.values, SparseValues):
        yield from ((role, "", getattr(table.values, role)) for role in _SPARSE_ARRAYS)
    else:
        yield "values", "", table.values
    yield from ((role, "", array) for role in _ROW_ARRAYS if (array := getattr(table, role)) is not None)
    yield from (("identifiers", name, array) for name, array in table.identifiers.items())


def _parts(buffers: Iterable[memoryview]) -> Iterator[Part]:
    pending: list[memoryview] = []
    room = PART_BYTES
    for buffer in buffers:
        while len(buffer) >= room:
            yield b"".join([*pending, buffer[:room]]) if room < PART_BYTES else buffer[:room]
            buffer, pending, room = buffer[room:], [], PART_BYTES
        pending.append(buffer)
        room -= len(buffer)
    if room < PART_BYTES:
        yield b"".join(pending)


class _Stream:
    """Reads across the boundaries of parts."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = iter(parts)
        self._unread = memoryview(next(self._parts, b""))

    def read_format(self) -> int:
        signature = _SIGNATURE.match(self._unread)
        if signature is None:
            raise TableError("The stored table is missing or damaged. Upload it again.")
        self._unread = self._unread[signature.end() :]
        return int(bytes(signature[1]))

    def read(self, size: int) -> NDArray[np.uint8]:
        buffer = np.empty(size, np.uint8)
        unfilled = buffer.data
        while len(unfilled):
            if not len(self._unread):
                self._unread = memoryview(next(self._parts, b""))
            if not (count := min(len(unfilled), len(self._unread))):
                raise TableError("The stored table is incomplete. Upload it again.")
            unfilled[:count] = self._unread[:count]
            unfilled, self._unread = unfilled[count:], self._unread[count:]
        return buffer
