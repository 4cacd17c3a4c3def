"""A search problem as the cost models see it: no data, and so the same at submission and on every worker."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from featsieve.constraints import Budget
from featsieve.criteria.base import Cost, Criterion, Shape
from featsieve.data.columns.encoding import widths_of
from featsieve.data.table import TableInfo
from featsieve.subsets.space import HUGE, Space
from featsieve.types import Floats

_BATCH_SECONDS = 35e-6
_MOVE_SECONDS = 60e-9
_SAMPLED_SIZES = 8
ROOMY_BYTES = 1100 << 20
"""Work that is optional is left out if it needs more. This is fixed, so that the answer is the same everywhere."""


class Effort(NamedTuple):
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
        shares = [limit / max(own, 1e-9) for limit, own in zip((evaluations, seconds), self, strict=False) if limit]
        return self.times(min([1.0, *shares]))


@dataclass(frozen=True, eq=False)
class SearchProblem:
    info: TableInfo
    space: Space
    criterion: Criterion
    shape: Shape
    budget: Budget
    effort_share: float = 1.0
    """How much of its default effort `auto` spends."""
    choose: str = "best"
    in_fold: bool = False
    wants_extras: bool = True
    """Whether the result may spend evaluations on the contributions and on the score of all the features."""
    known: dict[Any, Any] = field(default_factory=dict, init=False)
    """What has been worked out for this problem, since planning asks the same questions many times."""

    def ranked(self, relevance: Floats) -> "SearchProblem":
        """With its units in order of relevance, which changes no cost."""
        ranked = replace(self, space=self.space.ranked(relevance))
        ranked.known.update(self.known)
        return ranked

    @property
    def wants_scores(self) -> bool:
        """False in a validation fold of a search that makes its own choice, where nobody will read J."""
        return not self.in_fold or self.choose != "search"

    @cached_property
    def _widths(self) -> tuple[float, float]:
        """The columns of the included units together, and of a free unit on average."""
        by_feature, space = widths_of(self.info).tolist(), self.space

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
            own, width = self.criterion.cost(self.shape, self.columns_of(size)), self._widths[1]
            edit = min(own.edit * max(width, 1) ** 0.7, max(own.fresh, own.edit)) + _MOVE_SECONDS
            fresh = own.fresh + _MOVE_SECONDS * (1 + size / 3)
            self.known[size] = Cost(edit, fresh, own.batch + _BATCH_SECONDS, own.memory, own.proof)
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
        steps, parts = [], min(_SAMPLED_SIZES, last - first + 1)
        each, longer = divmod(last - first + 1, parts)
        for part in range(parts):
            count = each + (part < longer)
            middle = first + part * each + min(part, longer) + (count - 1) / 2
            length = (among or self.space.count) - middle + 1 if adding else middle + 1
            steps.append(self.batches(round(middle), count, max(length, 1)))
        return Effort.of(steps)._replace(largest=last)

    @property
    def typical_size(self) -> int:
        """The size that a stochastic search is expected to dwell at."""
        return min(max(min(self.space.count // 2, 15), self.space.low), self.space.high)

    @property
    def neighbours(self) -> int:
        """How many subsets are one move from a typical one."""
        size, space = self.typical_size, self.space
        return max(size * (space.count - size) + (space.count if space.low < space.high else 0), 1)


def is_fair_price(seconds: float, memory: float, search_seconds: float) -> bool:
    """Whether optional work, such as the score of all the features, is worth doing beside the search."""
    return seconds <= max(search_seconds, 0.25) and memory <= ROOMY_BYTES
