"""A search problem as the cost models see it: no data, and so the same at submission and on every worker."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from featsieve.constraints import Budget
from featsieve.costs import Cost, jobs
from featsieve.criteria.base import Criterion, Shape
from featsieve.data.columns.encoding import widths_of
from featsieve.data.table import TableInfo
from featsieve.subsets.space import HUGE, Space
from featsieve.types import Floats

_SAMPLED_SIZES = 8
"""A walk is costed at so many of its sizes."""
_TYPICAL_SIZE = 15
_FAIR_SECONDS = 0.25
ROOMY_BYTES = 1100 << 20
"""Work that is optional is left out if it needs more. This is fixed, so that the answer is the same everywhere."""


class Effort(NamedTuple):
    """What some work is expected to take."""

    evaluations: float
    seconds: float
    largest: int
    """The size of the largest subset that is scored."""

    @staticmethod
    def of(parts: "list[Effort]") -> "Effort":
        evaluations, seconds, sizes = zip(Effort(0, 0, 0), *parts, strict=True)
        return Effort(min(sum(evaluations), HUGE), min(sum(seconds), HUGE), max(sizes))

    def times(self, factor: float) -> "Effort":
        return Effort(self.evaluations * factor, self.seconds * factor, self.largest)

    def within(self, evaluations: float | None, seconds: float | None = None) -> "Effort":
        """Cut down to these limits, where they are given."""
        share = 1.0
        if evaluations:
            share = min(share, evaluations / max(self.evaluations, 1e-9))
        if seconds:
            share = min(share, seconds / max(self.seconds, 1e-9))
        return self.times(share)


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """A spec on a table of some shape. It answers what a search's steps would cost."""

    info: TableInfo
    space: Space
    criterion: Criterion
    shape: Shape
    budget: Budget
    effort_share: float = 1.0
    """How much of its default effort `auto` spends."""
    choose: str = "best"
    tolerance: float | None = None
    in_fold: bool = False
    shared_folds: int | None = None
    """How many folds a path search is to make, where they also serve the validation."""
    wants_extras: bool = True
    """Whether the result may spend evaluations on the contributions and on the score of all the features."""
    known: dict[Any, Any] = field(default_factory=dict, init=False)
    """What has been worked out for this problem, since planning asks the same questions many times."""

    def ranked(self, relevance: Floats) -> "SearchProblem":
        """With its units in order of relevance, which changes no cost."""
        ranked = replace(self, space=self.space.ranked(relevance))
        # A path's plan names units, so it is made again.
        ranked.known.update({key: value for key, value in self.known.items() if not isinstance(key, tuple)})
        return ranked

    @property
    def wants_scores(self) -> bool:
        """False in a validation fold of a search that makes its own choice, where nobody will read J."""
        return not self.in_fold or self.choose != "search"

    @cached_property
    def _widths(self) -> tuple[float, float]:
        """The columns of the included units together, and of a free unit on average."""
        by_feature = widths_of(self.info).tolist()
        space = self.space

        def columns(units: list[tuple[int, ...]]) -> int:
            return sum(map(by_feature.__getitem__, chain.from_iterable(units)))

        return columns(space.members[space.count :]), columns(space.members[: space.count]) / max(space.count, 1)

    @property
    def single_columns(self) -> bool:
        return self._widths[1] <= 1

    @property
    def unit_columns(self) -> float:
        """How many columns a free unit has, on average."""
        return max(self._widths[1], 1)

    def columns_of(self, size: float) -> float:
        """How many columns a subset of so many free units has, on average."""
        return max(self._widths[0] + size * self._widths[1], 1)

    def cost(self, size: int) -> Cost:
        """For subsets of `size` free units, the evaluator's own work included."""
        if size not in self.known:
            own = self.criterion.cost(self.shape, self.columns_of(size))
            edit = min(own.edit * self.unit_columns**jobs.WIDE_EDIT_POWER, max(own.fresh, own.edit)) + jobs.MOVE_SECONDS
            fresh = own.fresh + jobs.MOVE_SECONDS * (1 + size / 3)
            self.known[size] = Cost(edit, fresh, own.batch + jobs.BATCH_SECONDS, own.memory, own.proof)
        cost: Cost = self.known[size]
        return cost

    def batches(self, size: int, count: float, length: float, fresh: bool = False) -> Effort:
        """`count` batches of `length` subsets each."""
        cost = self.cost(size)
        return Effort(count * length, count * (cost.batch + length * (cost.fresh if fresh else cost.edit)), size)

    def walk(self, first: int, last: int, adding: bool, among: int | None = None) -> Effort:
        """One step to each size from `first` to `last`, by the best addition or else the best removal."""
        if last < first:
            return Effort(0, 0, 0)
        steps = []
        parts = min(_SAMPLED_SIZES, last - first + 1)
        each, longer = divmod(last - first + 1, parts)
        for part in range(parts):
            count = each + 1 if part < longer else each
            middle = first + part * each + min(part, longer) + (count - 1) / 2
            length = (among or self.space.count) - middle + 1 if adding else middle + 1
            steps.append(self.batches(round(middle), count, max(length, 1)))
        return Effort.of(steps)._replace(largest=last)

    @property
    def typical_size(self) -> int:
        """The size that a stochastic search is expected to dwell at."""
        return min(max(min(self.space.count // 2, _TYPICAL_SIZE), self.space.low), self.space.high)

    @property
    def neighbours(self) -> int:
        """How many subsets are one move from a typical one."""
        size = self.typical_size
        space = self.space
        return max(size * (space.count - size) + (space.count if space.low < space.high else 0), 1)


def is_fair_price(seconds: float, memory: float, search_seconds: float) -> bool:
    """Whether optional work, such as the score of all the features, is worth doing beside the search."""
    return seconds <= max(search_seconds, _FAIR_SECONDS) and memory <= ROOMY_BYTES
