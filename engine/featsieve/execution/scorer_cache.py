"""Keeps a table's encoded columns and prepared criteria for later jobs, but no longer than the table itself is kept."""

from dataclasses import dataclass, field
from threading import local
from weakref import WeakKeyDictionary

from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.data.design import Design
from featsieve.data.table import Table

_KEPT_BYTES = 256 << 20
_LEAST_BYTES = _KEPT_BYTES // 64


@dataclass
class _Prepared:
    design: Design
    scorers: dict[str, Scorer] = field(default_factory=dict)
    bytes: float = 0


class _Shelf(local):
    """One for each thread, since a scorer has working arrays of its own."""

    def __init__(self) -> None:
        self.tables: WeakKeyDictionary[Table, _Prepared] = WeakKeyDictionary()


_shelf = _Shelf()


def prepared(table: Table, criterion: Criterion, shape: Shape) -> tuple[Design, Scorer]:
    key, tables = criterion.model_dump_json(), _shelf.tables
    entry = tables.get(table) or _Prepared(Design.of(table))
    if key not in entry.scorers:
        needed = max(criterion.cost(shape, 1).memory, _LEAST_BYTES)
        if needed + sum(each.bytes for each in tables.values()) > _KEPT_BYTES:
            tables.clear()
            entry = _Prepared(entry.design)
        entry.scorers[key] = criterion.prepare(entry.design)
        entry.bytes += needed
        tables[table] = entry
    return entry.design, entry.scorers[key]
