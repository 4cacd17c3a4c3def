"""What every criterion offers: settings and a cost model, which load no kernel, and a scorer, which may."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, Self

import numpy as np

from featsieve.costs import NANOSECOND, Cost, default_cost
from featsieve.costs.filters import PREPARING_BYTE_NS, WINDOW_BYTES, WINDOW_MOVE_NS
from featsieve.data.columns.design import Design
from featsieve.data.columns.encoding import widths_of
from featsieve.data.rows.samples import Samples
from featsieve.data.table import TableInfo
from featsieve.findings import Finding
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import Moves
from featsieve.subsets.nodes import Goal, OpenNodes
from featsieve.targets import Task
from featsieve.types import Floats, Ints, Model

PREPARED_BYTES = 768 << 20
"""The most that a criterion may take to hold all of a table's columns, so that a job fits the default memory limit."""
_FEW_SUBSETS_DIVISOR = 12
"""A job of a few subsets holds them all only where that takes this much less, and so well under a tenth of a second."""


@dataclass(frozen=True)
class Shape:
    """What a cost model knows of a table."""

    rows: int
    columns: int
    """With each text feature as its one-hot columns."""
    classes: int
    """The target's `decision_count`, which is 1 where it has no classes."""
    groups: int | None
    few_subsets: bool = False
    """Whether the job scores only a few small subsets, so that most columns would be prepared in vain."""

    @staticmethod
    def of(info: TableInfo) -> "Shape":
        return Shape(info.rows, int(widths_of(info).sum()), info.target_kind.decision_count, info.row_groups)


class CompleteSearch(Protocol):
    """Exhaustive search and branch and bound in compiled code. They return contenders, which are then scored afresh."""

    def enumerates(self, count: int) -> bool:
        """Whether `enumerate` can serve `count` free units."""

    def enumerate(self, count: int, first: Ints, quota: int, threshold: float) -> tuple[int, Moves]:
        """Score up to `quota` subsets of one size, from `first` on. Returns how many, and those over `threshold`."""

    def explore(self, roles: np.ndarray, share: float, goal: Goal, quota: int) -> tuple[int, Moves, OpenNodes]:
        """Search below one node. Returns the count scored, the contenders and what is left. May raise LinAlgError."""

    def probe(self, roles: np.ndarray, goal: Goal, descents: int, random: np.random.Generator) -> float:
        """About how many subsets `explore` would score below this node. May raise LinAlgError."""


def mean_of_folds(by_fold: Floats) -> Floats:
    """Summed fold by fold, so that a subset's mean does not depend on the batch that it came in."""
    total = np.add.accumulate(by_fold)[-1] + 0.0  # Adding zero turns -0.0 into 0.0.
    return np.asarray(total / len(by_fold))


class Scorer:
    """A criterion prepared for one table. Defining `score` is enough; `score_moves` is where speed comes from."""

    exact = True
    """Whether editing a base gives the very score that starting afresh does."""
    margin = 0.0
    """How far, relatively, rounding can move an edited score from the fresh one."""
    failure = "the score was not a finite number"

    @property
    def fold_count(self) -> int:
        """How many scores J is the mean of, where each can be had without the others."""
        return 1

    @property
    def regularisation(self) -> dict[str, float]:
        """The values that its `auto` settings came to on this table."""
        return {}

    @property
    def pieces_at_once(self) -> int:
        """How many times longer than usual a batch should be, for a scorer that shares it among cores."""
        return 1

    def score(self, columns: Ints) -> float:
        """J of one subset, or NaN."""
        raise NotImplementedError

    def score_moves(self, moves: Moves) -> Floats:
        """Each subset's J, or NaN. A subset that fails as an edit is tried again afresh by the evaluator."""
        return np.array([self.score(row[row >= 0]) for row in moves.afresh().edits])

    def score_in_steps(self, moves: Moves) -> Steps[Floats]:
        """As `score_moves`, for a scorer that can stop part of the way. Others may use it while it is stopped."""
        return at_once(self.score_moves(moves))

    def score_on_folds(self, moves: Moves, folds: range) -> Steps[Floats]:
        """Folds x moves, for some of its `fold_count` folds."""
        scores = yield from self.score_in_steps(moves)
        return scores[None]

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        """One subset's score in each fold, for a criterion that has folds."""
        raise NotImplementedError

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        """How much the model leans on each of these columns when it is fitted to all the rows, if it can say."""
        return at_once(None)

    def empty_score(self) -> float:
        """J with no feature at all."""
        return 0.0

    def complete_search(self, starts: Ints, columns: Ints) -> CompleteSearch | None:
        """Compiled complete searches over the units whose columns these are, if the criterion has them."""
        return None


class Criterion(Model, ABC):
    """What a spec's `criterion` names: the score J that subsets are compared by."""

    name: str
    """Which criterion."""
    scale: Literal["standard", "none"] = "standard"
    """`standard` gives every column mean 0 and variance 1 first, as scikit-learn's `StandardScaler` does."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    compiled: ClassVar[bool] = True
    """False where it runs a caller's own estimator."""
    weighs_rows: ClassVar[bool] = False
    """Whether it can honour a table's row weights."""
    iterative: ClassVar[bool] = False
    """Whether an edited score comes from a solver's warm start, which no margin bounds."""

    @property
    def monotone(self) -> bool:
        """Whether adding a feature can never lower J."""
        return False

    @property
    def has_importances(self) -> bool:
        """Whether its scorer is expected to give `importances`."""
        return False

    @property
    def skips_reference_levels(self) -> bool:
        """Whether to leave out one level of each text feature, as a criterion that inverts covariances must."""
        return False

    def usable_columns(self, design: Design) -> Ints:
        """All of the design's columns but any reference levels that it skips."""
        if self.skips_reference_levels:
            return np.flatnonzero(~design.reference)
        return np.arange(design.width)

    def column_bytes(self, shape: Shape) -> float:
        """What preparing it takes for each column: by default a scaled copy, the same sorted by class, and a spare."""
        return 24 * shape.rows

    def holds_every_column(self, shape: Shape) -> bool:
        """Whether it is prepared on the whole of such a table, and not just on the columns that each batch names."""
        allowed = PREPARED_BYTES / _FEW_SUBSETS_DIVISOR if shape.few_subsets else PREPARED_BYTES
        return self.column_bytes(shape) * shape.columns <= allowed

    def preparing_seconds(self, shape: Shape, columns: float) -> float:
        return self.column_bytes(shape) * columns * PREPARING_BYTE_NS * NANOSECOND

    @property
    def ceiling(self) -> float | None:
        """The J that no subset can pass, where there is one."""
        return None

    def resolve(self, info: TableInfo, field: str = "criterion") -> Self:
        """A copy with the defaults that depend on the table filled in. Raises SpecError if it cannot run there."""
        return self

    def findings(self, info: TableInfo, samples: Samples) -> list[Finding]:
        """What a caller should know of J on these rows."""
        return []

    def cost(self, shape: Shape, size: float) -> Cost:
        """The cost of subsets of `size` columns."""
        own = self.prepared_cost(shape, size)
        column_bytes = self.column_bytes(shape)
        if self.holds_every_column(shape):
            return own._replace(memory=own.memory + column_bytes * shape.columns)
        # Each batch then prepares the columns that it names.
        column_seconds = self.preparing_seconds(shape, 1)
        return Cost(
            edit=own.edit + column_seconds,
            fresh=own.fresh + size * column_seconds,
            batch=own.batch + size * column_seconds + WINDOW_MOVE_NS * NANOSECOND,
            memory=own.memory + column_bytes * 2 * size + WINDOW_BYTES,
        )

    def prepared_cost(self, shape: Shape, size: float) -> Cost:
        """As `cost`, once the columns have been prepared, and without the memory that they take."""
        return default_cost(shape.rows, shape.classes, size)

    @abstractmethod
    def prepare(self, design: Design) -> Scorer:
        """Do the work that all the subsets of this design share."""
