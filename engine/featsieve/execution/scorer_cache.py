"""Keeps a table's design and prepared criteria for later jobs, while the table is in use and they are small."""

from featsieve.criteria.base import Criterion, Scorer, Shape
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Samples
from featsieve.data.table import Table
from featsieve.evaluation.window import scorer_of

_KEPT_BYTES = 128 << 20
_LEAST_BYTES = _KEPT_BYTES // 64


class ScorerCache:
    """For one thread, since a scorer has working arrays of its own."""

    def __init__(self) -> None:
        self._designs: dict[Table, Design] = {}
        self._scorers: dict[tuple[Table, str, bool], Scorer] = {}
        self._bytes = 0.0

    def _has_room_for(self, needed: float) -> bool:
        """If it has none, it starts afresh."""
        self._bytes += max(needed, _LEAST_BYTES)
        if self._bytes > _KEPT_BYTES:
            self._designs.clear()
            self._scorers.clear()
            self._bytes = 0
            return False
        return True

    def design(self, table: Table) -> Design:
        if design := self._designs.get(table):
            return design
        design = Design.of(table, Samples.examined(table))
        if self._has_room_for(table.values.nbytes):
            self._designs[table] = design
        return design

    def scorer(self, design: Design, criterion: Criterion, shape: Shape) -> Scorer:
        key = design.table, repr(criterion), criterion.holds_every_column(shape)
        if scorer := self._scorers.get(key):
            return scorer
        scorer = scorer_of(criterion, design, shape)
        if design.table in self._designs and self._has_room_for(criterion.cost(shape, 1).memory):
            self._scorers[key] = scorer
        return scorer
