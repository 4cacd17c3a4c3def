"""A table as bytes and back: a JSON head with all but the arrays, then the arrays, cut into parts."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from featsieve.data.table import Table, TableInfo
from featsieve.errors import TableError

VERSION = 1
PART_BYTES = 8 * 2**20
_SIGNATURE = b"featsieve table %d\n" % VERSION
_LENGTH_BYTES = 8


class _Head(BaseModel):
    info: TableInfo
    categories: dict[int, list[str]]
    grouped: bool


def encode(table: Table) -> list[bytes]:
    """The table in parts of at most `PART_BYTES`. Each cell is copied once."""
    head = _Head(info=table.info, categories=table.categories, grouped=table.groups is not None)
    text = head.model_dump_json().encode()
    arrays = [np.ascontiguousarray(table.values, "<f8"), np.ascontiguousarray(table.labels, "<i8")]
    if table.groups is not None:
        arrays.append(np.ascontiguousarray(table.groups, "<i8"))
    # Padding to whole words keeps the decoded arrays aligned.
    text += b" " * (-(len(_SIGNATURE) + len(text)) % 8)
    opening = _SIGNATURE + len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return list(_parts([memoryview(opening), *(array.data.cast("B") for array in arrays)]))


def decode(parts: Sequence[bytes]) -> Table:
    """The table that `encode` was given. Its arrays are writable and share one buffer."""
    if not parts or not parts[0].startswith(_SIGNATURE):
        raise TableError(f"The stored table is not in format version {VERSION}. Upload it again.")
    whole = np.concatenate([np.frombuffer(part, np.uint8) for part in parts])
    head_start = len(_SIGNATURE) + _LENGTH_BYTES
    head_end = head_start + int.from_bytes(parts[0][len(_SIGNATURE) : head_start], "little")
    head = _Head.model_validate_json(whole[head_start:head_end].tobytes())
    features, rows = len(head.info.features), head.info.rows
    if len(whole) - head_end != 8 * rows * (features + 1 + head.grouped):
        raise TableError("The stored table is incomplete. Upload it again.")
    words = whole[head_end:].view("<i8").reshape(-1, rows)
    groups = words[features + 1] if head.grouped else None
    return Table(head.info, words[:features].view("<f8"), words[features], head.categories, groups)


def digest(parts: Iterable[bytes]) -> str:
    """The SHA-256 of an encoded table, in hex."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part)
    return sha.hexdigest()


def _parts(buffers: Iterable[memoryview]) -> Iterator[bytes]:
    pending: list[memoryview] = []
    room = PART_BYTES
    for buffer in buffers:
        while len(buffer) >= room:
            yield b"".join([*pending, buffer[:room]])
            buffer, pending, room = buffer[room:], [], PART_BYTES
        pending.append(buffer)
        room -= len(buffer)
    if room < PART_BYTES:
        yield b"".join(pending)
