"""Dates, times of day and durations as people write them, read as seconds."""

import datetime
import math
import re
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from featsieve.data.reading.options import DateOrder
from featsieve.types import Floats

_DAY = 86_400
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_FIRST_YEAR_OF_TWO_DIGITS = 1940
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: str(month) for month, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
_FILLERS = {*(name[:length] for name in _DAY_NAMES.split() for length in (3, 9)), "st", "nd", "rd", "th", "of", "at"}
_PARTS = re.compile(r"[0-9]+|[^0-9\s,./年月日-]+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?(Z?)")
_CLOCK = (
    r"(?:^(?<minus>-)?|[\st,]+\+?)(?<first>[0-9]{1,7}):(?<second>[0-5][0-9])(?::(?<third>[0-5][0-9]))?"
    r"(?:[.,](?<fraction>[0-9]+))?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>z|utc|msk|[a-z]{2,3}t)?\s*"
    r"(?:(?<east>[-+])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?$"
)
# Hours east of UTC. The American ones are as in RFC 5322. IST and AST are left out, as each names several zones.
_ZONES_BY_OFFSET = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt",
    -4: "edt",
    -3: "brt",
    0: "z utc gmt wet",
    1: "bst cet west",
    2: "cest eet sast",
    3: "eest msk",
    8: "awst hkt sgt",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_ZONES = {name: float(hours) for hours, names in _ZONES_BY_OFFSET.items() for name in names.split()}
_LENGTH = re.compile(
    r"(?!p\d+m)p?(?:(-?\d{1,6}) ?d(?:ays?)?)?[t, ]*"
    r"(?:(\d{1,7}) ?h)? ?(?:(\d{1,9}) ?m(?:in)?)? ?(?:(\d{1,11}(?:\.\d+)?) ?s)?"
)
_DATE_LIKE = re.compile(
    r"\d[-/.年]\s?\d\d?[-/.月]\s?\d|\d:\d\d|^(\d{4}[-/年]\d\d?月?|\d\d?[-/]\d{4})$"
    r"|\d days?\b|^p(t|\d+d)|\d[dhm] ?\d+[hms]"
    rf"|({'|'.join(name[:3] for name in _MONTH_NAMES.split())})[a-z]*\W*\d"
)
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_NO_DAY = (math.nan,) * len(_ORDERS)


class Dates(NamedTuple):
    """What a column's distinct words come to."""

    seconds: Floats
    """Since 1970 in UTC, or for a duration in all. NaN where the word is not like the others."""
    duration: bool
    share: float
    """Of the words that are dates in any order."""
    doubtful: int | None = None
    """The place of a word that reads differently in the `orders`, which fit equally well."""
    orders: tuple[DateOrder, ...] = ()
    unknown_zones: tuple[str, ...] = ()
    """The zones whose offset is not known, where there are others. One zone throughout needs none."""


def look_like_dates(words: list[str]) -> bool:
    """A quick, loose test on the first few."""
    first = words[:9]
    return 2 * sum(3 <= len(word) < 60 and bool(_DATE_LIKE.search(word.lower())) for word in first) >= len(first) > 0


def parse_dates(words: pl.Series, order: DateOrder | None) -> Dates:
    """Days have few distinct spellings, and are read one by one. Clock times have many, and are read together."""
    if (iso := _ISO.fullmatch(words[0])) and words.str.contains(r"^\d{4}-").all():
        times = words.str.to_datetime(f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{iso[3]}", time_unit="us", strict=False)
        if not times.has_nulls():
            return Dates(times.dt.epoch("us").to_numpy() / 1e6, False, 1)
    text = words.str.to_lowercase()
    rest = text.str.replace(_CLOCK, "")
    days = rest.unique(maintain_order=True)
    places = rest.replace_strict(days, pl.int_range(len(days), eager=True)).to_numpy()
    lengths = np.array([_length(day) for day in days])[places]
    readings = np.array([_readings(day) for day in days])[places]
    is_date = ~np.isnan(readings).all(axis=1)
    is_length = ~np.isnan(lengths)
    clocks = text.str.extract_groups(_CLOCK).struct.unnest()
    unknown_zones = _unknown_zones(clocks)
    if is_length.sum() > is_date.sum():
        return Dates(lengths + _clock(clocks, alone=True), True, float(is_length.mean()), unknown_zones=unknown_zones)

    fits = dict(zip(_ORDERS, (~np.isnan(readings)).sum(axis=0).tolist(), strict=True))
    orders = [order] if order else [each for each in _ORDERS if fits[each] == max(fits.values())]
    if "dmy" in orders and rest.str.contains(r"\d\.\s?\d").all():
        orders = ["dmy"]
    rivals = readings[:, [_ORDERS.index(each) for each in orders]]
    differ = np.flatnonzero(np.ptp(rivals, axis=1) > 0)
    seconds = rivals[:, 0] * _DAY + _clock(clocks, alone=False)
    doubtful = int(differ[0]) if len(differ) else None
    return Dates(seconds, False, float(is_date.mean()), doubtful, tuple(orders), unknown_zones)


def _unknown_zones(clocks: pl.DataFrame) -> tuple[str, ...]:
    written = clocks.filter(pl.col("first").is_not_null()).select("zone", "east").unique()
    if written.height < 2:
        return ()
    named = written.filter(pl.col("east").is_null())["zone"].drop_nulls()
    return tuple(sorted(zone.upper() for zone in named if zone not in _ZONES))


def _clock(parts: pl.DataFrame, alone: bool) -> Floats:
    """The seconds that each clock time, given by the groups of `_CLOCK`, adds to its day."""
    first, second, third, zone_hours, zone_minutes = (
        parts[name].cast(pl.Float64).fill_null(0).to_numpy()
        for name in ("first", "second", "third", "zone_hours", "zone_minutes")
    )
    fraction = ("0." + parts["fraction"].fill_null("0")).cast(pl.Float64).to_numpy()
    half, east = (parts[name].fill_null("") for name in ("half", "east"))
    hours = np.where((half == "").to_numpy(), first, first % 12 + np.where((half == "p").to_numpy(), 12, 0))
    seconds = 3600 * hours + 60 * second + third + fraction
    # 59:30 is in minutes beside 1:02:03, and so is 9:58.5.
    short = parts["third"].is_null().to_numpy()
    if alone and short.any() and (fraction[short].any() or (first[short].max() > 24 and not short.all())):
        seconds = np.where(short, 60 * first + second + fraction, seconds)
    zone = (3600 * zone_hours + 60 * zone_minutes) * np.where((east == "-").to_numpy(), -1, 1)
    named_zone = 3600 * parts["zone"].replace_strict(_ZONES, default=0, return_dtype=pl.Float64).to_numpy()
    zone = np.where((east == "").to_numpy(), named_zone, zone)
    return np.asarray(np.where(parts["minus"].is_null().to_numpy(), seconds, -seconds) - zone)


def _length(text: str) -> float:
    parts = _LENGTH.fullmatch(text)
    if not parts or (text and not parts.lastindex):
        return math.nan
    return sum(float(count or 0) * unit for count, unit in zip(parts.groups(), (_DAY, 3600, 60, 1), strict=True))


def _readings(text: str) -> tuple[float, ...]:
    """The day's number from 1970 in each of the orders. NaN in an order that gives no date."""
    parts = [part for part in _PARTS.findall(text) if part not in _FILLERS]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    numbers = [part for part in parts if part.isascii() and part.isdecimal() and len(part) <= 4]
    if len(months) > 1 or len(months) + len(numbers) != len(parts) or len(parts) not in (2, 3):
        return _NO_DAY
    if len(parts) == 2:
        month, year = sorted(months + numbers, key=len)
        return (_day(year, month, "1"),) * 3 if len(year) == 4 and year[:2] in ("19", "20") else _NO_DAY
    if months:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return (_day(year, months[0], day),) * 3
    first, middle, last = numbers
    if len(first) == 4:
        return (_day(first, middle, last),) * 3
    if "." in text and len(first + middle + last) < 6:
        return _NO_DAY  # a version, such as 1.2.10
    return _day(last, middle, first), _day(last, first, middle), _day(first, middle, last)


def _day(year: str, month: str, day: str) -> float:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return math.nan
    full_year = int(year)
    if len(year) == 2:
        full_year = _FIRST_YEAR_OF_TWO_DIGITS + (full_year - _FIRST_YEAR_OF_TWO_DIGITS) % 100
    try:
        return datetime.date(full_year, int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return math.nan
