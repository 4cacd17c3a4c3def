"""A table cut to a result's features and the target, as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from featsieve.data.building import cell_text
from featsieve.data.table import Table
from featsieve.types import Ints
from featsieve_service.spreadsheets import csv_lines

_CELLS_AT_A_TIME = 200_000


def write_chosen_columns(table: Table, indices: Sequence[int], path: Path) -> None:
    info, step = table.info, max(_CELLS_AT_A_TIME // len(indices), 1)
    classes = np.array([each.label for each in info.classes], object)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_lines([[*(info.features[index].name for index in indices), info.target]]))
        for start in range(0, info.rows, step):
            rows = np.arange(start, min(start + step, info.rows))
            columns = [_cells(table, index, rows) for index in indices]
            file.write(csv_lines(zip(*columns, classes[table.labels[rows]], strict=True)))


def _cells(table: Table, feature: int, rows: Ints) -> list[str | None]:
    [values] = table.take(np.array([feature]), rows)
    if feature not in table.categories:
        return [cell_text(value) for value in values.tolist()]
    names = [*table.categories[feature], None]
    return [names[code] for code in np.nan_to_num(values, nan=-1).astype(int).tolist()]
