"""What every criterion offers: settings and a cost model, which load no kernel, and a scorer, which may."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from featsieve.data.design import RARE_SHARE, Design
from featsieve.data.table import TableInfo
from featsieve.subsets.moves import Moves
from featsieve.subsets.nodes import Goal, OpenNodes
from featsieve.types import Floats, Ints, Model

NANOSECOND = 1e-9


@dataclass(frozen=True)
class Shape:
    """What a cost model knows of a table."""

    rows: int
    columns: int
    classes: int
    groups: int | None

    @staticmethod
    def of(info: TableInfo) -> "Shape":
        return Shape(info.rows, int(widths_of(info).sum()), len(info.classes), info.row_groups)

    @property
    def table_bytes(self) -> int:
        return 8 * self.rows * self.columns


def widths_of(info: TableInfo) -> Ints:
    """The most columns that each feature can become."""
    most = round(1 / RARE_SHARE) + 1
    return np.array([min(f.categories + bool(f.missing), most) if f.categories else 1 for f in info.features])


class Cost(NamedTuple):
    """What scoring subsets of some size takes on one of today's cores. It ignores the machine that it runs on."""

    edit: float
    """Seconds for a subset one edit away from a batch's base."""
    fresh: float
    """Seconds for a subset with no base."""
    batch: float
    """Seconds that a batch takes whatever its length, seating its base included."""
    memory: float
    """Bytes."""
    proof: float | None = None
    """Seconds for a subset inside a compiled complete search, where the criterion has one."""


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


class Scorer:
    """A criterion prepared for one table. Defining `score` is enough; `score_moves` is where speed comes from."""

    exact = True
    """Whether editing a base gives the very score that starting afresh does."""
    margin = 0.0
    """How far, relatively, rounding can move an edited score from the fresh one."""
    skips_reference_levels = False
    """Whether to leave out one level of each text feature, as a criterion that inverts covariances must."""
    failure = "the score was not a finite number"

    @property
    def regularisation(self) -> dict[str, float]:
        return {}

    def every_column(self, design: Design) -> Ints:
        return np.flatnonzero(~(design.reference & self.skips_reference_levels))

    def score(self, columns: Ints) -> float:
        raise NotImplementedError

    def score_moves(self, moves: Moves) -> Floats:
        """Each subset's J, or NaN. A subset that fails as an edit is tried again afresh by the evaluator."""
        return np.array([self.score(row[row >= 0]) for row in moves.afresh().edits])

    def fold_scores(self, columns: Ints) -> Floats:
        raise NotImplementedError

    def complete_search(self, starts: Ints, columns: Ints) -> CompleteSearch | None:
        """Compiled complete searches over the units whose columns these are, if the criterion has them."""
        return None


class Criterion(Model, ABC):
    name: str
    """Which criterion."""
    scale: Literal["standard", "none"] = "standard"
    """`standard` gives every column mean 0 and variance 1 first, as scikit-learn's `StandardScaler` does."""

    iterative: ClassVar[bool] = False
    """Whether an edited score comes from a solver's warm start, which no margin bounds."""

    @property
    def monotone(self) -> bool:
        """Whether adding a feature can never lower J."""
        return False

    @property
    def ceiling(self) -> float | None:
        """The J that no subset can pass, where there is one."""
        return None

    def resolve(self, info: TableInfo, field: str = "criterion") -> Self:
        """A copy with the defaults that depend on the table filled in. Raises SpecError if it cannot run there."""
        return self

    def warnings(self, info: TableInfo) -> list[str]:
        return []

    @abstractmethod
    def cost(self, shape: Shape, size: float) -> Cost:
        """The cost of subsets of `size` columns."""

    @abstractmethod
    def prepare(self, design: Design) -> Scorer: ...
