"""The rows and units that a search's own models are fitted to: all of them, unless the table is too large for that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featsieve.arrays import ranges
from featsieve.data.columns.design import Design
from featsieve.evaluation.problem import SearchProblem
from featsieve.types import Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_MOST_ROWS = 50_000
_MOST_CELLS = 1 << 24


def candidate_shape(problem: SearchProblem) -> tuple[int, int]:
    """How many rows, and how many free units."""
    rows = min(problem.shape.rows, _MOST_ROWS)
    space = problem.space
    return rows, min(space.count, max(int(_MOST_CELLS / rows / problem.unit_columns), space.low))


@dataclass(frozen=True)
class Candidates:
    """Some units' columns, and which unit each belongs to."""

    design: Design
    """On the units' columns alone."""
    units: Ints
    """The free units, ascending, and then the included ones."""
    owners: Ints
    """Each column's place in `units`."""
    free: int

    @staticmethod
    def of(evaluator: "Evaluator", free: Ints | None = None, design: Design | None = None) -> "Candidates":
        """Of these free units and this design's rows: by default the most relevant that there is room for, and all."""
        space = evaluator.space
        columns, starts = evaluator.journal.unit_columns
        rows, count = candidate_shape(evaluator.problem)
        free = space.most_relevant(count) if free is None else free
        if design is None:
            design = evaluator.journal.design
            design = design.on_rows(design.samples.drawn(np.arange(len(design.samples)), rows))
        units = np.append(np.sort(free), np.arange(space.count, len(space.members)))
        widths = np.diff(starts)[units]
        wanted = columns[ranges(starts[units], widths)]
        owners = np.repeat(np.arange(len(units)), widths)
        return Candidates(design.on_columns(np.sort(wanted)), units, owners[wanted.argsort()], len(free))

    def by_unit(self, by_column: Floats) -> Floats:
        """Each free unit's sum."""
        return np.bincount(self.owners, by_column, len(self.units))[: self.free].astype(float)
