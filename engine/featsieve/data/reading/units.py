"""Numbers that are written with a unit, such as 1248 CC, or as money in thousands and millions, such as €2.7M."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsieve.data.levels import plain_unit
from featsieve.data.reading.numerals import CURRENCY_SIGNS, NO_NUMBER, find_decimal_mark, parse_formatted
from featsieve.data.reading.options import DecimalMark
from featsieve.types import Bools, Floats

_CURRENCY_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|ZAR|Rs"
_CURRENCY = rf"(?:^[A-Z]{{1,2}}\$|[{CURRENCY_SIGNS}]|\b(?:{_CURRENCY_CODES})\b\.?)"
_NUMBER = r"[-+\u2212]?(?:(?:[1-9]|0?[.,][0-9])(?:[0-9.,' ]*[0-9])?|0)"
_UNIT = r"""(?:[^\W\d_]|[°"'/])[^0-9]{0,14}(?:[a-z][23])?|m[23]"""
_QUANTITY = rf"^(?P<number>{_NUMBER})\s?(?P<unit>{_UNIT})?$"
_POWERS_OF_TEN = {"k": 3, "m": 6, "mn": 6, "mm": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
# Seats, stages and ranks: 12A, 3b, 2nd.
_CODE = r"^[0-9]+(?:[A-J]|[a-f]|st|nd|rd|th)$"
# More kinds of ending than this are parts of names or codes.
_MOST_UNITS = 5
# Of the distinct words, where the others are mistakes.
_LEAST_SHARE = 0.8
_GLANCED_WORDS = 9


@dataclass(frozen=True)
class Quantities:
    """What a column's distinct words come to. Each array has an entry for each word."""

    numbers: Floats
    """NaN where there is none."""
    strays: Bools
    """Marks the words that are neither a number nor a mark for no number."""
    units: list[str]
    """Several are a fault. The empty one stands for bare numbers beside those with a unit."""

    @property
    def are_numbers(self) -> bool:
        return len(self.units) == 1 and not self.strays.any()


def look_like_quantities(words: list[str]) -> bool:
    """A quick, loose test on the first few."""
    first = words[:_GLANCED_WORDS]
    matches = sum(bool(re.match(_QUANTITY, re.sub(_CURRENCY, "", word).strip())) for word in first)
    return 2 * matches >= len(first) > 0


def read_quantities(words: pl.Series, decimal: DecimalMark | None, beside_bare: bool = False) -> Quantities | None:
    """None where the words are no quantities. `beside_bare` says that the column also has numbers other than 0."""
    parts = words.str.replace(_CURRENCY, "").str.strip_chars().str.extract_groups(_QUANTITY).struct.unnest()
    endings = parts["unit"].fill_null("")
    distinct_endings = [ending for ending in endings.unique(maintain_order=True) if ending]
    if len(distinct_endings) > 2 * _MOST_UNITS or (len(distinct_endings) > 1 and words.str.contains(_CODE).all()):
        return None
    numbers = parse_formatted(parts["number"], decimal or find_decimal_mark(parts["number"])).to_numpy()
    currencies = words.str.extract(f"({_CURRENCY})").drop_nulls().unique(maintain_order=True).to_list()

    powers = {ending: _POWERS_OF_TEN.get(ending.lower()) for ending in distinct_endings}
    # Without a currency, K alone may be kelvins and m metres. Together they can only be thousands and millions.
    is_money = bool(currencies) or {3, 6} <= set(powers.values())
    if is_money and None not in powers.values():
        exponents = endings.replace_strict({"": 0, **powers}).to_numpy()
        numbers = _shifted(numbers, exponents)
        units = currencies or [""]
    else:
        units = _distinct_units(distinct_endings)
        if beside_bare or ((endings == "").to_numpy() & (np.abs(numbers) > 0)).any():
            units.append("")
        if len(currencies) > 1:
            units = currencies

    # A gap may have the unit too, as in "null bhp".
    bare = words.str.strip_suffix(units[0] if units else "").str.strip_chars().str.to_lowercase()
    strays = np.isnan(numbers) & ~bare.is_in(["", *NO_NUMBER]).to_numpy()
    if not (currencies or distinct_endings) or len(units) > _MOST_UNITS:
        return None
    unmatched = strays & parts["number"].is_null().to_numpy()
    return Quantities(numbers, strays, units) if unmatched.mean() <= 1 - _LEAST_SHARE else None


def _shifted(numbers: Floats, exponents: Floats) -> Floats:
    """Rounded to cents, since 1.1 times a million is not quite 1,100,000 in floats."""
    return np.where(exponents > 0, np.round(numbers * 10.0**exponents, 2), numbers)


def _distinct_units(endings: list[str]) -> list[str]:
    """The first spelling of each unit."""
    units: dict[str, str] = {}
    for ending in endings:
        units.setdefault(plain_unit(ending), ending)
    return list(units.values())
