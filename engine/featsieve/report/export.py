"""A table cut to its identifiers, a result's features and the target, as CSV."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.data.levels import as_seconds, as_times, cell_text
from featsieve.data.table import Table
from featsieve.report.spreadsheets import csv_lines
from featsieve.targets import Classes, Survival
from featsieve.types import Floats, Ints

_CELLS_AT_A_TIME = 200_000
_DAY_SECONDS = 86_400
_MINUTE_MICROSECONDS = 60_000_000

Speller = Callable[[NDArray[Any]], list[str | None]]


class _Column(NamedTuple):
    name: str
    take: Callable[[Ints], NDArray[Any]]
    """Gives the cells of these rows."""
    spell: Speller
    """Writes such cells as text, and a missing one as None."""


def write_chosen_columns(table: Table, indices: Sequence[int], path: Path) -> None:
    """A block of rows at a time, so that a large table is never held as text."""
    columns = [*_identifiers(table), *(_feature(table, index) for index in indices), *_target(table)]
    names = [column.name for column in columns]
    step = max(_CELLS_AT_A_TIME // len(names), 1)
    encoding = "utf-8-sig" if _excel_needs_a_mark(table, indices, names) else "utf-8"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(csv_lines([names]))
        for start in range(0, table.info.rows, step):
            rows = np.arange(start, min(start + step, table.info.rows))
            cells = [column.spell(column.take(rows)) for column in columns]
            file.write(csv_lines(zip(*cells, strict=True)))


def _excel_needs_a_mark(table: Table, indices: Sequence[int], names: Sequence[str]) -> bool:
    """With no byte-order mark it reads text in the computer's own code page, and a file that starts with ID as SYLK."""
    levels = (level for index in indices for level in table.categories.get(index, []))
    text = "".join([*names, *levels, *table.info.target_kind.classes])
    identifiers = (cells.tobytes() for cells in table.identifiers.values() if cells.dtype.kind == "S")
    return text.startswith("ID") or not (text.isascii() and all(map(bytes.isascii, identifiers)))


def _identifiers(table: Table) -> Iterator[_Column]:
    for name, cells in table.identifiers.items():
        match cells.dtype.kind:
            case "m":
                yield _Column(name, as_seconds(cells).take, _durations)
            case "M":
                seconds = as_seconds(cells)
                yield _Column(name, seconds.take, _dates_like(seconds))
            case "S":
                yield _Column(name, cells.take, _text)
            case _:
                yield _Column(name, cells.take, _numbers)


def _feature(table: Table, index: int) -> _Column:
    feature = table.info.features[index]
    take = partial(_cells, table, index)
    if feature.kind == "date":
        return _Column(feature.name, take, _durations if feature.duration else _dates_like(take(None)))
    if index in table.categories:
        return _Column(feature.name, take, _named(table.categories[index]))
    return _Column(feature.name, take, _numbers)


def _target(table: Table) -> Iterator[_Column]:
    info, labels = table.info, table.labels
    match info.target_kind:
        case Classes(classes=classes):
            yield _Column(info.target, labels.take, _named(classes))
        case Survival():
            assert info.event
            yield _Column(info.target, Survival.times(labels).take, _numbers)
            yield _Column(info.event, Survival.events(labels).take, _named(("0", "1")))
        case _:
            yield _Column(info.target, labels.take, _numbers)


def _cells(table: Table, feature: int, rows: Ints | None) -> NDArray[Any]:
    return table.take(np.array([feature]), rows).ravel()


def _numbers(cells: NDArray[Any]) -> list[str | None]:
    return list(map(cell_text, cells.tolist()))


def _text(cells: NDArray[Any]) -> list[str | None]:
    return [cell.decode() for cell in cells.tolist()]


def _named(levels: Sequence[str]) -> Speller:
    names = [*levels, None]
    return lambda codes: [names[code] for code in np.nan_to_num(codes, nan=len(levels)).astype(int).tolist()]


def _dates_like(column: Floats) -> Speller:
    """As exactly as the whole column needs, so that every row has the same form."""
    unit: Any = "D"
    if (column % 1 > 0).any():
        unit = "us"
    elif (column % _DAY_SECONDS > 0).any():
        unit = "s"

    def spell(seconds: NDArray[Any]) -> list[str | None]:
        texts = np.datetime_as_string(as_times(seconds, duration=False), unit).tolist()
        return [None if text == "NaT" else text.replace("T", " ") for text in texts]

    return spell


def _durations(cells: NDArray[Any]) -> list[str | None]:
    return [None if math.isnan(seconds) else _duration(seconds) for seconds in cells.tolist()]


def _duration(seconds: float) -> str:
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), _MINUTE_MICROSECONDS)
    hours, minutes = divmod(minutes, 60)
    sign = "-" if seconds < 0 else ""
    return f"{sign}{hours}:{minutes:02}:{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")
