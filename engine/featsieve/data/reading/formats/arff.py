"""Weka's ARFF, dense or sparse, read by liac-arff."""

import io
import re
from collections.abc import Iterator

import arff

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.roles import loosely
from featsieve.data.reading.upload import Upload, count_lines
from featsieve.errors import TableError

_DECLARATION = re.compile(r"""\s*@attribute\s+("[^"]*"|'[^']*'|[^\s{]+)\s*(.*?)\s*""", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*(@relation|@data)\b\s*(.*)", re.IGNORECASE)


class _Lines:
    """The file's lines, counted, with declarations put in the one spelling that liac-arff reads rightly."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.number = 0

    def __iter__(self) -> Iterator[str]:
        limits = self.upload.limits
        attributes = 0
        for raw in io.BytesIO(self.upload.content):
            self.number += 1
            limits.check(columns=max(attributes, raw.count(b",")))
            line = raw.decode().strip()
            if declaration := _DECLARATION.fullmatch(line):
                attributes += 1
                line = f"@attribute {declaration[1]} {_readable_type(declaration[2])}"
            elif keyword := _KEYWORD.fullmatch(line):
                line = "@data" if keyword[1].lower() == "@data" else "@relation table"
            yield line


def _readable_type(declared: str) -> str:
    """liac-arff knows no dates or ranges, and cuts the fraction off an `integer`, which to Weka is any number."""
    if declared.lower().startswith(("integer", "real", "numeric")):
        return "numeric"
    return "string" if declared.lower().startswith("date") else declared


def read(upload: Upload) -> Cells:
    all_lines = count_lines(upload.content)
    upload.limits.check(rows=all_lines - upload.limits.columns)
    lines = _Lines(upload)
    try:
        document = arff.load(iter(lines), return_type=arff.DENSE_GEN)
        names = [name for name, _ in document["attributes"]]
        named_class = [place for place, name in enumerate(names) if loosely(name) == "class"]
        cells = Cells(
            upload,
            names,
            all_lines - lines.number,
            own_target=named_class[-1] if named_class else len(names) - 1,
            categorical=[place for place, (_, kind) in enumerate(document["attributes"]) if isinstance(kind, list)],
        )
        cells.add_rows((lines.number, row) for row in document["data"])
    except TableError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own messages can quote a whole line, and fail to print where it holds a percent sign.
        cause = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
        raise TableError(f"Line {lines.number} cannot be read as ARFF: {cause}. Mend it, or set `format`.") from error
    return cells
