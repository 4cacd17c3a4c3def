"""What every search offers. Its settings and cost model load no kernel.

A search's state is a frozen dataclass of plain data. `start` and `step` never change one, and take their randomness
from `Evaluator.random`, so any step can be run again, on any worker, to the same effect.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from featsieve.constraints import FeatureReference
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.rows.samples import Split
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.findings import Finding
from featsieve.result import FeatureTest
from featsieve.subsets.moves import Subset
from featsieve.types import Model

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

STEP_SECONDS = 0.03
"""What a search that can size its own steps aims for."""
SHARD_SECONDS = 0.25
"""The least work that is worth a trip to another worker."""
MOST_SHARDS = 64


class Shards(NamedTuple):
    """Parts of a search that can run side by side."""

    states: list[Any]
    least: int
    """The evaluations that each needs to get anywhere. A budget with less left is spent without splitting."""
    quota: int | None = None
    """The evaluations after which a shard hands back what it has not finished."""


@dataclass(frozen=True)
class Verdict:
    """The choice of a search that goes by evidence of its own, and not by the highest J."""

    units: Subset
    path: tuple[Subset, ...] = ()
    """What it would choose at other sizes."""
    ranking: tuple[int, ...] = ()
    """The free units in the order in which they enter. The chosen ones lead."""
    models: Mapping[Subset, CrossValidated] = field(default_factory=dict)
    """Where the criterion has several: the one that does best with each subset of the path."""
    folds: tuple["FoldVerdict", ...] = ()
    """Where validation shares the search's own folds."""
    tests: tuple[FeatureTest, ...] = ()
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class FoldVerdict:
    """What a search would choose from the training rows of one of its own folds."""

    split: Split
    verdict: Verdict
    scores: Mapping[Subset, float]
    """Those that it already has of the path, on the test rows."""


class SearchStrategy(Model, ABC):
    """What a spec's `search` names: one search, or several in turn."""

    name: str
    """Which search."""

    chooses: ClassVar[bool] = False
    """Whether it gives a verdict."""
    may_choose_nothing: ClassVar[bool] = False
    validated_by_default: ClassVar[bool] = False

    def usual_choice(self, tolerance: float | None) -> Literal["search", "best"]:
        """What the spec's `choose` is by default."""
        return "search" if self.chooses else "best"

    def named_features(self) -> Iterable[FeatureReference]:
        return ()

    def resolve(self, problem: SearchProblem) -> Self:
        """A copy with the defaults that depend on the problem filled in. Raises SpecError if it cannot run on it."""
        return self

    @abstractmethod
    def stages(self, problem: SearchProblem) -> "list[Stage]":
        """What runs, in order, on one shared archive. A complete search that ends also ends the rest."""


class Search(SearchStrategy):
    """One search, which steps a state from `start` until it is `finished`."""

    state_type: ClassVar[type]
    complete: ClassVar[bool] = False
    """Whether running to its end proves the optimum."""

    def stages(self, problem: SearchProblem) -> "list[Stage]":
        return [Stage.of(self, problem)]

    @abstractmethod
    def estimate(self, problem: SearchProblem) -> Effort: ...

    @abstractmethod
    def start(self, evaluator: "Evaluator") -> Any: ...

    @abstractmethod
    def step(self, state: Any, evaluator: "Evaluator") -> Any: ...

    @abstractmethod
    def finished(self, state: Any) -> bool: ...

    def verdict(self, state: Any, evaluator: "Evaluator") -> Verdict | None:
        """From the state that it ended in, or was stopped in."""
        return None

    def state_bytes(self, problem: SearchProblem) -> float:
        """The most that its state takes in a checkpoint, where that is more than a few numbers for each unit."""
        return 0

    def working_bytes(self, problem: SearchProblem) -> float:
        """The memory that it needs besides the criterion's."""
        return 0

    def open_share(self, state: Any, evaluator: "Evaluator") -> float | None:
        """The share of the search still to do, where that says more than the count of evaluations."""
        return None

    def split(self, state: Any, evaluator: "Evaluator") -> Shards | None:
        """States to run side by side, where that is worth it now."""
        return None

    def join(self, state: Any, shards: list[Any], evaluator: "Evaluator") -> Any:
        """The state to go on from, given the one that was split and those that its shards stopped in."""
        raise NotImplementedError


@dataclass(frozen=True)
class Stage:
    """One of the searches that a job runs in turn."""

    search: Search
    effort: Effort
    quota: int | None = None
    """The evaluations after which the next stage takes over."""
    is_cut_short: bool = False
    """Whether the effort allowed so little that the search cannot be said to have run to its end."""

    @staticmethod
    def of(search: Search, problem: SearchProblem, quota: float | None = None) -> "Stage":
        whole = None if quota is None else max(int(quota), 1)
        return Stage(search, search.estimate(problem).within(whole), whole)
