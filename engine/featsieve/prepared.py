"""Keeps each table's encoded columns and last few prepared criteria, for as long as the table itself is kept."""

from collections import OrderedDict
from threading import local
from weakref import WeakKeyDictionary

from featsieve.criteria.base import Criterion, Scorer
from featsieve.data.design import Design
from featsieve.data.table import Table

_KEPT_BYTES = 64 << 20
"""Of tables. A prepared criterion takes about ten times its table."""
_MOST_KEPT = 16


class _Shelf(local):
    """One for each thread, since a scorer has working arrays of its own."""

    def __init__(self) -> None:
        self.designs: WeakKeyDictionary[Table, Design] = WeakKeyDictionary()
        self.scorers: OrderedDict[tuple[Design, str], Scorer] = OrderedDict()


_shelf = _Shelf()


def design_of(table: Table) -> Design:
    if table not in _shelf.designs:
        _shelf.designs[table] = Design.of(table)
    return _shelf.designs[table]


def scorer_of(criterion: Criterion, design: Design) -> Scorer:
    scorers, key = _shelf.scorers, (design, criterion.model_dump_json())
    if key not in scorers:
        room = _KEPT_BYTES // 4 - design.values.nbytes
        while scorers and (len(scorers) >= _MOST_KEPT or sum(each.values.nbytes for each, _ in scorers) > room):
            scorers.popitem(last=False)
        scorers[key] = criterion.prepare(design)
    scorers.move_to_end(key)
    return scorers[key]
