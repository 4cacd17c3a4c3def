"""Keeps a table's design and prepared criteria for later jobs, while the table is in use and they are small."""

from dataclasses import dataclass, field
from threading import local

from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.data.columns.design import Design
from featsieve.data.rows.copies import copies_in
from featsieve.data.rows.samples import Samples
from featsieve.data.table import Table
from featsieve.evaluation.window import scorer_of

_KEPT_BYTES = 128 << 20
_LEAST_BYTES = _KEPT_BYTES // 64


@dataclass
class _Shelf:
    designs: dict[Table, Design] = field(default_factory=dict)
    scorers: dict[tuple[Table, str], Scorer] = field(default_factory=dict)
    bytes: float = 0

    def has_room_for(self, needed: float) -> bool:
        self.bytes += max(needed, _LEAST_BYTES)
        if self.bytes > _KEPT_BYTES:
            self.designs, self.scorers, self.bytes = {}, {}, 0
        return self.bytes > 0


class ScorerCache(local):
    """Each thread has a shelf of its own, since a scorer has working arrays."""

    def __init__(self) -> None:
        self._shelf = _Shelf()

    def design(self, table: Table) -> Design:
        if design := self._shelf.designs.get(table):
            return design
        design = Design.of(table, Samples.of(table, copies_in(table)))
        if self._shelf.has_room_for(table.values.nbytes):
            self._shelf.designs[table] = design
        return design

    def scorer(self, design: Design, criterion: Criterion, shape: Shape) -> Scorer:
        if design.table not in self._shelf.designs:
            return scorer_of(criterion, design, shape)
        key = design.table, criterion.model_dump_json()
        if scorer := self._shelf.scorers.get(key):
            return scorer
        scorer = scorer_of(criterion, design, shape)
        if self._shelf.has_room_for(criterion.cost(shape, 1).memory):
            self._shelf.scorers[key] = scorer
        return scorer
