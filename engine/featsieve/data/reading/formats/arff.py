"""Weka's ARFF, dense or sparse, read by liac-arff."""

import io
import re
from array import array
from collections.abc import Iterator
from typing import Any

import arff
import numpy as np

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.sparse import SparseCells
from featsieve.data.reading.roles import Declared, loosely
from featsieve.data.reading.upload import Upload, count_lines
from featsieve.errors import TableError

_DECLARATION = re.compile(r"""\s*@attribute\s+("[^"]*"|'[^']*'|[^\s{]+)\s*(.*?)\s*""", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*(@relation|@data)\b\s*(.*)", re.IGNORECASE)
_QUOTED = r"""(?<![^\s,{])(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_COMMENT = re.compile(rf"({_QUOTED})|(?<![^\s}}])%.*")
_TABS = re.compile(rf"({_QUOTED})|[ \t]*+,[ \t]*+| *+\t[ \t]*+")
_WEIGHT = re.compile(r"(?<=[^\s,])[ \t,]++\{ *+([-+.\deE]++) *+\}$")
_LONGEST_WEIGHT = 60
_ANY_WEIGHT = re.compile(rb"\{ *+[-+.\deE]++ *+\}[ \t]*+(%|$)", re.MULTILINE)
_DATA = re.compile(rb"^[ \t]*+@data\b.*", re.IGNORECASE | re.MULTILINE)
_DENSE_ROW = re.compile(rb"\n[ \t]*+[^\s{%]")


class _Lines:
    """The file's lines, counted, put in the one spelling that liac-arff reads rightly."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.number = 0
        self.weight = 1.0
        """That of the latest row."""

    def __iter__(self) -> Iterator[str]:
        limits = self.upload.line_limits
        attributes = 0
        in_data = False
        for raw in io.BytesIO(self.upload.content):
            self.number += 1
            limits.check(columns=max(attributes, raw.count(b",")))
            line = raw.decode().strip()
            if "%" in line:
                line = _COMMENT.sub(lambda match: match[1] or "", line).strip()
            if in_data:
                line = self._row(line)
            elif declaration := _DECLARATION.fullmatch(line):
                attributes += 1
                line = f"@attribute {declaration[1]} {_readable_type(declaration[2])}"
            elif keyword := _KEYWORD.fullmatch(line):
                in_data = keyword[1].lower() == "@data"
                line = "@data" if in_data else "@relation table"
            yield line

    def _row(self, line: str) -> str:
        self.weight = 1.0
        if line.endswith("}") and (weight := _WEIGHT.search(line, max(0, len(line) - _LONGEST_WEIGHT))):
            line = line[: weight.start()]
            self.weight = float(weight[1])
        if "\t" in line and not line.startswith("{"):
            return _TABS.sub(lambda match: match[1] or ",", line)
        return line


def _readable_type(declared: str) -> str:
    """liac-arff knows no dates or ranges, and cuts the fraction off an `integer`, which to Weka is any number."""
    if declared.lower().startswith(("integer", "real", "numeric")):
        return "numeric"
    return "string" if declared.lower().startswith("date") else declared


def read(upload: Upload) -> Cells:
    all_lines = count_lines(upload.content)
    upload.limits.check(rows=all_lines - upload.limits.columns)
    lines = _Lines(upload)
    data = _DATA.search(upload.content)
    start = data.end() if data else 0
    is_sparse = not _DENSE_ROW.search(upload.content, start)
    weighted = bool(_ANY_WEIGHT.search(upload.content, start)) and not upload.options.row_weight
    try:
        form = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
        document = arff.load(iter(lines), encode_nominal=is_sparse, return_type=form)
        names = [name for name, _ in document["attributes"]]
        kinds = [kind for _, kind in document["attributes"]]
        named_class = [place for place, name in enumerate(names) if loosely(name) == "class"]
        declared = Declared(
            target=named_class[-1] if named_class else len(names) - 1,
            row_weight=len(names) if weighted else None,
            categorical={place for place, kind in enumerate(kinds) if isinstance(kind, list)},
        )
        if weighted:
            names.append("row weight")
        if is_sparse:
            return _read_sparse(lines, document["data"], names, kinds, declared)
        cells = Cells(upload, names, all_lines - lines.number, declared)
        cells.add_rows((lines.number, [*row, lines.weight] if weighted else row) for row in document["data"])
    except TableError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own messages can quote a whole line, and fail to print where it holds a percent sign.
        cause = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
        raise TableError(f"Line {lines.number} cannot be read as ARFF: {cause}. Mend it, or set `format`.") from error
    return cells


def _read_sparse(
    lines: _Lines, rows: Iterator[dict[int, Any]], names: list[str], kinds: list[Any], declared: Declared
) -> Cells:
    from scipy import sparse

    text: dict[int, list[str | None]] = {place: [] for place, kind in enumerate(kinds) if kind == "STRING"}
    line_numbers = array("q")
    starts = array("q", [0])
    places = array("q")
    cells = array("d")
    for row in rows:
        for place, column in text.items():
            column.append(row.pop(place, None))
        if declared.row_weight is not None:
            row[declared.row_weight] = lines.weight
        places.extend(row)
        cells.extend(np.nan if cell is None else cell for cell in row.values())
        starts.append(len(cells))
        line_numbers.append(lines.number)
        lines.upload.limits.check(rows=len(line_numbers), columns=len(names), cells=len(cells))
    matrix = sparse.csr_array((cells, places, starts), (len(line_numbers), len(names)))
    matrix.check_format()
    columns = {place: np.array(column, object) for place, column in text.items()}
    nominal = {place: kinds[place] for place in declared.categorical}
    return SparseCells(lines.upload, names, matrix, np.array(line_numbers), declared, columns, nominal)
