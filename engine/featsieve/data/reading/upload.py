"""From a file's bytes to what a format's reader takes: unpacked, its format known, and its text as UTF-8."""

import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from featsieve.data.reading.options import Limits, ReadOptions
from featsieve.data.table import Format, Source
from featsieve.errors import TableError
from featsieve.findings import Code, Finding
from featsieve.wording import listing

_HEAD_BYTES = 2**16
_COUNTED_BYTES = 2**18
# A digit and a delimiter.
_LEAST_CELL_BYTES = 2
_ZIP = b"PK\x03\x04"
_BINARY_OPENINGS: dict[Format, re.Pattern[bytes]] = {
    "ods": re.compile(_ZIP + rb".{26}mimetype.{0,99}application/vnd.oasis.opendocument.spreadsheet", re.DOTALL),
    "xlsx": re.compile(_ZIP),
    "xls": re.compile(rb"\xd0\xcf\x11\xe0"),
    "parquet": re.compile(rb"PAR1\x15"),
    "spss": re.compile(rb"\$FL[23]"),
    "stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    "sas": re.compile(rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, ValueError)
WORKBOOKS = ("xlsx", "xls", "ods")
_NO_TABLE = re.compile(r"(^|/)(__MACOSX/|\.|readme|licen[cs]e|index$)|(/|\.(md|pdf|docx?|html?|names))$", re.IGNORECASE)
_UNSUPPORTED_SIGNATURES = {
    b"%PDF-": "a PDF document",
    b"\xfd7zXZ": "packed with xz",
    b"BZh91AY": "packed with bzip2",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"\x1f\x8b": "gzipped twice",
}
_TEXT_OPENINGS: dict[Format, re.Pattern[bytes]] = {
    "json": re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])'),
    "arff": re.compile(rb"(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE),
    "libsvm": re.compile(
        rb"(\s*+(#.*+|[-+.\d]++[ \t]*+\n))*+\s*+[-+.\d]++([ \t]++(qid|\d++):[-+.\deE]++)++\s*?(\n|#|$)"
    ),
}
_SUFFIXES: dict[str, Format] = {".arff": "arff", ".libsvm": "libsvm", ".svm": "libsvm", ".json": "json"}
_WESTERN_CODE_PAGE = "windows-1252"


@dataclass
class Upload:
    """A file being read. Its reader adds to `source` and `findings` what it finds."""

    content: bytes
    """For a text format, UTF-8 with no byte-order mark, and with LF line ends."""
    options: ReadOptions
    limits: Limits
    source: Source
    findings: list[Finding] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)

    @property
    def guessed_encoding(self) -> bool:
        return self.source.encoding == _WESTERN_CODE_PAGE and not self.options.encoding

    @property
    def line_limits(self) -> Limits:
        """The limits for a line of text, which also holds the ignored columns."""
        return self.limits.model_copy(update={"columns": self.limits.columns + len(set(self.options.ignore))})

    def check_shape(self, rows: int, columns: int) -> None:
        """Refuse a table past the limits. Ignored columns do not count, while the file could really hold them."""
        is_plausible = rows * columns * _LEAST_CELL_BYTES <= self.limits.bytes
        self.limits.check_shape(rows, columns - len(set(self.options.ignore)) if is_plausible else columns)

    def add_finding(self, code: Code, message: str, columns: Sequence[str] = ()) -> None:
        self.findings.append(Finding(code=code, columns=list(columns), message=message))


def open_upload(content: bytes, filename: str | None, options: ReadOptions, limits: Limits) -> Upload:
    """Unpack a file, tell its format and decode its text."""
    limits.check(bytes=len(content))
    member = None
    if content.startswith(_ZIP):
        content, member = _unzip(content, limits)
    gzipped = content.startswith(b"\x1f\x8b")
    if gzipped:
        content = _gunzip(content, limits)
    if content in (b"", codecs.BOM_UTF8):
        raise TableError("The file is empty.")
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if content.startswith(signature):
            raise TableError(f"The file is {description}. Send delimited text, a workbook, Parquet or JSON.")
    known = options.format or next((name for name, opening in _BINARY_OPENINGS.items() if opening.match(content)), None)
    encoding = None
    if known not in _BINARY_OPENINGS:
        content, encoding = _as_lines(content, options.encoding)
    known = known or _text_format(content, member or filename)
    if options.transpose and known not in ("csv", *WORKBOOKS):
        raise TableError(f"`transpose` is for delimited text and workbooks, and this file is {known}.")
    source = Source(format=known, gzipped=gzipped, zip_member=member, encoding=encoding, transposed=options.transpose)
    upload = Upload(content, options, limits, source)
    if upload.guessed_encoding:
        message = f"The file is not UTF-8 and was read as {encoding}. If names look wrong, set `encoding`."
        upload.add_finding("file_layout", message)
    return upload


def count_lines(text: bytes) -> int:
    """NumPy counts several times faster than `bytes.count`, in pieces that stay in the processor's cache."""
    codes = np.frombuffer(text, np.uint8)
    pieces = (codes[start : start + _COUNTED_BYTES] for start in range(0, len(codes), _COUNTED_BYTES))
    ends = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
    return ends if text.endswith(b"\n") else ends + 1


def _gunzip(content: bytes, limits: Limits) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
            unpacked = packed.read(limits.bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"The gzip file is damaged: {error}.") from error
    limits.check(bytes=len(unpacked))
    return unpacked


def _unzip(content: bytes, limits: Limits) -> tuple[bytes, str | None]:
    """An archive's one table and its name. A workbook is an archive too, and is left as it is."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                return content, None
            tables = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
            if len(tables) != 1:
                raise TableError(f"The zip archive holds {listing(tables) or 'no table'}. Send one table.")
            limits.check(bytes=archive.getinfo(tables[0]).file_size)
            with archive.open(tables[0]) as member:
                return member.read(limits.bytes), tables[0]
    except TableError:
        raise
    except ZIP_ERRORS as error:
        raise TableError(f"The file cannot be read as zip, xlsx or ods: {error}. Save it again.") from error


def _as_lines(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    content, encoding = _as_utf8(content, encoding)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content or content.isspace():
        raise TableError("The file is empty.")
    if b"\0" in content:
        raise TableError("The file holds NUL bytes: it is damaged or not text, or needs `encoding`, such as utf-16-le.")
    return content, encoding


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    if not encoding and content.isascii():
        return content, "utf-8"
    from bs4.dammit import UnicodeDammit

    if encoding:
        try:
            text = content.decode(encoding)
        except (LookupError, ValueError) as error:
            raise TableError(f"The file cannot be read with this `encoding`: {error}.") from error
    else:
        # A byte-order mark, else these two in turn. Statistical detectors go wrong on files that are mostly digits.
        decoded = UnicodeDammit(content, user_encodings=["utf-8", _WESTERN_CODE_PAGE])
        text = decoded.unicode_markup or ""
        encoding = decoded.original_encoding or "utf-8"
        if not encoding.startswith(("utf", _WESTERN_CODE_PAGE)) or decoded.contains_replacement_characters:
            raise TableError(f"The file is not UTF-8, UTF-16 or {_WESTERN_CODE_PAGE} text. Set `encoding`.")
    utf8 = content if encoding == "utf-8" else text.encode(errors="replace")
    return utf8.removeprefix(codecs.BOM_UTF8), encoding


def _text_format(content: bytes, filename: str | None) -> Format:
    for name, opening in _TEXT_OPENINGS.items():
        if opening.match(content, 0, _HEAD_BYTES):
            return name
    return _SUFFIXES.get(PurePath((filename or "").lower().removesuffix(".gz")).suffix, "csv")
