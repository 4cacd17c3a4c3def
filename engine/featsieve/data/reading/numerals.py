"""Numbers as people write them: either decimal mark, thousands separators, percentages and money."""

import re
from collections.abc import Iterable
from itertools import islice

import polars as pl

from featsieve.data.reading.options import DecimalMark

FIRST_INEXACT = 2**53
"""From here on, a float does not hold every whole number."""
CURRENCY_SIGNS = "$€£¥₹₩₽"
NO_NUMBER_SIGNS = ("..", "...", "…", ":")
"""What the World Bank and Eurostat write where they have no figure."""
NO_NUMBER = ("none", "nan", "-nan", "+nan", "na", "n/a", "null", "nat", *NO_NUMBER_SIGNS)
"""In any case of letters, these are missing among numbers or dates, and words among words."""
_HALF_WIDTH = list("0123456789.,+-%")
_FULL_WIDTH = [chr(ord(character) + 0xFEE0) for character in _HALF_WIDTH]
_EVIDENCE_CELLS = 5_000
_NUMBER_LIKE = re.compile(
    rf"[-+\u2212(]?[{CURRENCY_SIGNS}]? ?-?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[%{CURRENCY_SIGNS})]?"
)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}(\s?[^\W\d_]{1,6})?")


def looks_numeric(cell: str) -> bool:
    """A quick, loose test for finding a table's layout, before the decimal mark is known."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def parse_plain(cells: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    """The cells that are bare finite numbers. The others are null."""
    if decimal == ",":
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def parse_formatted(cells: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    """The cells that are numbers in any usual format. With no decimal mark settled, 1,234 is not one."""
    separator = r"[\s'\u2019" + {".": ",", ",": ".", None: ""}[decimal] + "]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}([{decimal or '.'}]\d*)?\s?%?$"
    bare = (
        cells.str.replace_many(_FULL_WIDTH, _HALF_WIDTH)
        .str.replace(r"""^(?:="(.*)"|'([^']*)'?)$""", "${1}${2}")  # how spreadsheets mark a number as text
        .str.replace_all("\u2212", "-", literal=True)
        .str.replace(rf"^([-+(]?)[{CURRENCY_SIGNS}]\s?|\s?[{CURRENCY_SIGNS}]$", "${1}")
        .str.replace(r"^\((\d.*)\)$", "-${1}")
    )
    ungrouped = bare.str.replace_all(separator, "").zip_with(bare.str.contains(grouped), bare)
    return parse_plain(ungrouped.str.replace(r"\s?%$", "e-2"), decimal)


def currencies_of(cells: pl.Series) -> pl.Series:
    """Each cell's currency sign, or null."""
    return cells.str.extract(f"([{CURRENCY_SIGNS}])")


def find_decimal_mark(cells: Iterable[object]) -> DecimalMark | None:
    """The mark under which more of the cells are numbers. None where they do not tell."""
    marked = (cell.strip() for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    sample = pl.Series(list(islice(marked, _EVIDENCE_CELLS)), dtype=pl.String)
    if sample.is_empty():
        return None
    by_point = parse_formatted(sample, ".").count()
    by_comma = parse_formatted(sample, ",").count()
    if by_point == by_comma:
        return None
    return "." if by_point > by_comma else ","


def reads_either_way(cell: str) -> bool:
    """Whether the cell's point could as well separate thousands."""
    return _EITHER_WAY.fullmatch(cell) is not None
