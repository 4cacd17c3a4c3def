"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def guard_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. -1 and a bare + are no formulas."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """The rows as CSV, with every text cell guarded. None is an empty cell."""
    lines = io.StringIO()
    csv.writer(lines).writerows([guard_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return lines.getvalue()
