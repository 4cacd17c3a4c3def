"""A table cut to its identifiers, a result's features and the target, as CSV."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.data.levels import as_seconds, as_times, cell_text
from featsieve.data.table import Table
from featsieve.report.spreadsheets import csv_lines
from featsieve.types import Floats, Ints

_CELLS_AT_A_TIME = 200_000
_DAY = 86_400

Speller = Callable[[NDArray[Any]], list[str | None]]


def write_chosen_columns(table: Table, indices: Sequence[int], path: Path) -> None:
    names, columns, spellers = zip(*_columns(table, indices), strict=True)
    step = max(_CELLS_AT_A_TIME // len(names), 1)
    encoding = "utf-8-sig" if _excel_needs_a_mark(table, indices, names) else "utf-8"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(csv_lines([names]))
        for start in range(0, table.info.rows, step):
            rows = np.arange(start, min(start + step, table.info.rows))
            cells = [spell(take(rows)) for take, spell in zip(columns, spellers, strict=True)]
            file.write(csv_lines(zip(*cells, strict=True)))


def _excel_needs_a_mark(table: Table, indices: Sequence[int], names: Sequence[str]) -> bool:
    """With no byte-order mark it reads text in the computer's own code page, and a file that starts with ID as SYLK."""
    levels = (level for index in indices for level in table.categories.get(index, []))
    text = "".join([*names, *levels, *(each.label for each in table.info.classes)])
    identifiers = (cells.tobytes() for cells in table.identifiers.values() if cells.dtype.kind == "S")
    return text.startswith("ID") or not (text.isascii() and all(map(bytes.isascii, identifiers)))


def _columns(table: Table, indices: Sequence[int]) -> Iterator[tuple[str, Callable[[Ints], NDArray[Any]], Speller]]:
    """Each column's name, how to get some of its rows, and how to write them."""
    for name, cells in table.identifiers.items():
        if cells.dtype.kind in "mM":
            seconds = as_seconds(cells)
            yield name, seconds.take, _durations if cells.dtype.kind == "m" else _dates_like(seconds)
        else:
            yield name, cells.take, _text if cells.dtype.kind == "S" else _numbers
    for index in indices:
        feature, take = table.info.features[index], partial(_cells, table, index)
        if feature.kind == "date":
            yield feature.name, take, _durations if feature.duration else _dates_like(take(None))
        else:
            yield feature.name, take, _named(table.categories[index]) if index in table.categories else _numbers
    classes = [each.label for each in table.info.classes]
    yield table.info.target, table.labels.take, _named(classes) if classes else _numbers


def _cells(table: Table, feature: int, rows: Ints | None) -> NDArray[Any]:
    return table.take(np.array([feature]), rows).ravel()


def _numbers(cells: NDArray[Any]) -> list[str | None]:
    return list(map(cell_text, cells.tolist()))


def _text(cells: NDArray[Any]) -> list[str | None]:
    return [cell.decode() for cell in cells.tolist()]


def _named(levels: list[str]) -> Speller:
    names = [*levels, None]
    return lambda codes: [names[code] for code in np.nan_to_num(codes, nan=-1).astype(int).tolist()]


def _dates_like(column: Floats) -> Speller:
    """As exactly as the whole column needs, so that every row has the same form."""
    unit: Any = "us" if (column % 1 > 0).any() else "s" if (column % _DAY > 0).any() else "D"
    return lambda seconds: [
        None if text == "NaT" else text.replace("T", " ")
        for text in np.datetime_as_string(as_times(seconds, duration=False), unit).tolist()
    ]


def _durations(cells: NDArray[Any]) -> list[str | None]:
    return [None if seconds != seconds else _duration(seconds) for seconds in cells.tolist()]


def _duration(seconds: float) -> str:
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    clock = f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
    return clock.rstrip("0").removesuffix(".")
