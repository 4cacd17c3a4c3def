"""Checking a workbook against the limits before calamine opens it.

Calamine allocates the whole rectangle round the filled cells, and a copy of a shared text for each cell that shows it.
So a small file can stand for more than the memory holds.
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import olefile

from featsieve.data.reading.upload import Upload
from featsieve.types import Ints

_SCAN_BYTES = 2**20
_OVERLAP_BYTES = 1_000
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^>]*?\s)??r=["']([A-Za-z]{1,9})(\d{1,12})["'][^>]*+(?<!/)>""")
_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^>]*+>\s*+<(?:\w+:)?v[^>]*+>\s*+(\d{1,12})\s*+<""")
_ODS_ELEMENT = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?((?:\s[^>]*+)?)/?>")
_ODS_REPEATS = re.compile(rb"""repeated=["'](\d{1,18})""")
_ODS_TEXT = re.compile(rb"""value-type=["']string["']""")
_ODS_SPACES = re.compile(rb"""text:c=["'](\d{1,18})""")
# The records of an xls file, and the flags of a text, as [MS-XLS] numbers them.
_SST = 0x00FC
_CONTINUE = 0x003C
_LABEL_SST = 0x00FD
_WIDE = 1
_HAS_PHONETICS = 4
_HAS_RUNS = 8


def check_workbook(upload: Upload) -> None:
    """Refuse one that is past the limits, and note formulas that have no saved value."""
    if upload.source.format == "xls":
        _check_xls(upload)
        return
    with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
        members = archive.infolist()
        upload.limits.check(bytes=sum(member.file_size for member in members))
        shared = [member for member in members if member.filename.lower().endswith("sharedstrings.xml")]
        lengths = _shared_lengths(archive.read(shared[0]) if shared else b"")
        uncomputed = False
        for member in members:
            with archive.open(member) as part:
                if member.filename == "content.xml":
                    _check_ods(part.read(), upload)
                else:
                    uncomputed |= _check_sheet(part, lengths, upload)
    if uncomputed:
        upload.add_finding(
            "file_layout",
            "The workbook has formulas with no saved value, which are read as missing. "
            "To have their values, open it in a spreadsheet program and save it.",
        )


def _shared_lengths(xml: bytes) -> Ints:
    """The bytes of each shared text with its markup."""
    starts = np.fromiter((text.start() for text in _SHARED_TEXT.finditer(xml)), np.int64)
    return np.diff(starts, append=len(xml))


def _check_sheet(part: IO[bytes], shared_lengths: Ints, upload: Upload) -> bool:
    """Check an xlsx sheet's extent and its text, and say whether it has formulas without values."""
    rows = columns = text_bytes = 0
    uncomputed = False
    overlap = b""
    while piece := part.read(_SCAN_BYTES):
        xml = overlap + piece
        uncomputed |= _FORMULA_WITHOUT_VALUE.search(xml) is not None
        if references := _FILLED_CELL.findall(xml):
            letters, numbers = map(set, zip(*references, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            upload.check_shape(rows - 1, columns)
        counted = len(_SHARED_CELL.findall(overlap))
        text_bytes += _total(shared_lengths, list(map(int, _SHARED_CELL.findall(xml)[counted:])))
        upload.limits.check(bytes=text_bytes)
        overlap = piece[-_OVERLAP_BYTES:]
    return uncomputed


def _total(lengths: Ints, places: list[int]) -> int:
    """A place past the end is left for calamine to refuse."""
    shown = np.array(places, np.int64)
    return int(lengths[shown[shown < len(lengths)]].sum())


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _check_ods(xml: bytes, upload: Upload) -> None:
    """In OpenDocument a cell's place is the sum of the repeats before it, and its text runs to the next cell."""
    row = column = widest = text_bytes = 0
    row_repeats = 1
    text_start = text_copies = 0
    for element in _ODS_ELEMENT.finditer(xml + b"<table:table>"):
        if text_copies:
            spaces = sum(map(int, _ODS_SPACES.findall(xml, text_start, element.start())))
            text_bytes += text_copies * (element.start() - text_start + spaces)
            text_copies = 0
        tag, attributes = element.groups()
        count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        if not tag:
            row = widest = 0
        elif tag == b"-row":
            row += count
            row_repeats = count
            column = 0
        else:
            column += count
            if b"value-type" in attributes and (column > widest or _may_be_too_large(row, widest, upload)):
                widest = max(widest, column)
                upload.check_shape(row - 1, widest)
            if _ODS_TEXT.search(attributes):
                text_start = element.start() if b"string-value" in attributes else element.end()
                text_copies = count * row_repeats
    upload.limits.check(bytes=text_bytes)


def _may_be_too_large(rows: int, columns: int, upload: Upload) -> bool:
    return rows * columns > upload.limits.cells or rows > upload.limits.rows


def _check_xls(upload: Upload) -> None:
    """Its format bounds a sheet's extent, so only its text is checked."""
    with olefile.OleFileIO(io.BytesIO(upload.content)) as container:
        if not container.exists("Workbook"):
            return
        stream = container.openstream("Workbook").read()
    pieces: list[bytes] = []
    shown = []
    latest = 0
    for kind, record in _records(stream):
        if kind != _CONTINUE:
            latest = kind
        if latest == _SST:
            pieces.append(record)
        elif kind == _LABEL_SST:
            shown.append(int.from_bytes(record[6:10], "little"))
    upload.limits.check(bytes=_total(np.fromiter(_sst_lengths(pieces), np.int64), shown))


def _records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, start)
        yield kind, stream[start + 4 : start + 4 + size]
        start += 4 + size


def _sst_lengths(pieces: list[bytes]) -> Iterator[int]:
    """The characters of each shared text. One that runs into the next piece starts there with a new flag."""
    table = io.BytesIO(b"".join(pieces))
    ends = np.cumsum([len(piece) for piece in pieces])
    table.seek(8)
    while len(head := table.read(3)) == 3:
        length, flags = struct.unpack("<HB", head)
        yield length
        runs = int.from_bytes(table.read(2), "little") if flags & _HAS_RUNS else 0
        phonetics = int.from_bytes(table.read(4), "little") if flags & _HAS_PHONETICS else 0
        while True:
            width = 2 if flags & _WIDE else 1
            room = int(ends[ends.searchsorted(table.tell())]) - table.tell()
            if length * width <= room:
                break
            table.seek(room, io.SEEK_CUR)
            length -= room // width
            if not (flag := table.read(1)):
                return
            flags = flag[0]
        table.seek(length * width + 4 * runs + phonetics, io.SEEK_CUR)
