"""No search at all: the subsets that the caller lists."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from featsieve.constraints import FeatureReference
from featsieve.costs.searches import GIVEN_FEATURE_SECONDS, GIVEN_SUBSET_SECONDS
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Search
from featsieve.subsets.moves import NONE, Moves, Subset

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

MAX_SUBSETS = 10_000


@dataclass(frozen=True)
class Scored:
    """The state of a search of one step."""

    ended: bool


class Given(Search):
    """Scores the caller's own subsets. All of them come back in `top`."""

    name: Literal["given"] = "given"
    """Which search."""
    subsets: list[Annotated[list[FeatureReference], Field(min_length=1)]] = Field(min_length=1, max_length=MAX_SUBSETS)
    """The subsets, each a list of features' names or indices. Each must meet the spec's constraints."""

    state_type = Scored

    def named_features(self) -> Iterable[FeatureReference]:
        return {reference for subset in self.subsets for reference in subset}

    def resolve(self, problem: SearchProblem) -> Self:
        self._in_units(problem)
        return self

    def _in_units(self, problem: SearchProblem) -> list[Subset]:
        """The distinct subsets, as free units. Raises SpecError for one that breaks the constraints."""
        space = problem.space
        features = problem.info.features
        named: dict[FeatureReference, tuple[int, ...]] = dict(zip(space.names, space.members, strict=True))
        for index, feature in enumerate(features):
            named[index] = named[feature.name] = (index,)
        unit_of = {feature: unit for unit, members in enumerate(space.members) for feature in members}
        subsets = []
        for place, references in enumerate(self.subsets):
            field = f"search.subsets.{place}"
            # A group that is no unit of the space has been left out.
            indices = {index for reference in references for index in named.get(reference, (NONE,))}
            if not indices <= unit_of.keys():
                raise SpecError(field, "it has a feature that is excluded, or costs too much")
            units = tuple(sorted({unit_of[index] for index in indices if unit_of[index] < space.count}))
            lacking = set(space.features(units)) - indices
            if lacking:
                raise SpecError(field, f"it lacks {features[min(lacking)].name!r}, which `include` or a group requires")
            if not space.low <= len(units) <= space.high or space.costs[list(units)].sum() > space.allowance:
                raise SpecError(field, "it does not meet `size` or `feature_costs`")
            subsets.append(units)
        return list(dict.fromkeys(subsets))

    def estimate(self, problem: SearchProblem) -> Effort:
        sizes = [min(len(subset), problem.space.count) for subset in self.subsets]
        scoring = [problem.batches(size, 1, count, fresh=True) for size, count in Counter(sizes).items()]
        listing_seconds = GIVEN_SUBSET_SECONDS * len(sizes) + GIVEN_FEATURE_SECONDS * sum(sizes)
        return Effort.of([*scoring, Effort(0, listing_seconds, 0)])

    def start(self, evaluator: "Evaluator") -> Scored:
        return Scored(False)

    def step(self, state: Scored, evaluator: "Evaluator") -> Scored:
        evaluator.score(Moves.listing(self._in_units(evaluator.problem)))
        return Scored(True)

    def finished(self, state: Scored) -> bool:
        return state.ended
