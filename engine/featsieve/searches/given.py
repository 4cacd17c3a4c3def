from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from featsieve.constraints import FeatureReference
from featsieve.errors import SpecError
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Search
from featsieve.subsets.moves import Moves, Subset

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

MAX_SUBSETS = 10_000


@dataclass(frozen=True)
class Scored:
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
        space, features = problem.space, problem.info.features
        named: dict[FeatureReference, tuple[int, ...]] = dict(zip(space.names, space.members, strict=True))
        for index, feature in enumerate(features):
            named[index] = named[feature.name] = (index,)
        unit_of = {feature: unit for unit, members in enumerate(space.members) for feature in members}
        subsets = []
        for place, references in enumerate(self.subsets):
            field, indices = f"search.subsets.{place}", {f for each in references for f in named.get(each, (-1,))}
            if not indices <= unit_of.keys():
                raise SpecError(field, "it has a feature that is excluded, or costs too much")
            units = tuple(sorted({unit_of[index] for index in indices if unit_of[index] < space.count}))
            if lacking := set(space.features(units)) - indices:
                raise SpecError(field, f"it lacks {features[min(lacking)].name!r}, which `include` or a group requires")
            if not space.low <= len(units) <= space.high or space.costs[list(units)].sum() > space.allowance:
                raise SpecError(field, "it does not meet `size` or `feature_costs`")
            subsets.append(units)
        return list(dict.fromkeys(subsets))

    def estimate(self, problem: SearchProblem) -> Effort:
        sizes = [min(len(subset), problem.space.count) for subset in self.subsets]
        scoring = [problem.batches(size, 1, count, fresh=True) for size, count in Counter(sizes).items()]
        # Each subset is looked up by name, ranked and listed, which for a cheap criterion is most of the work.
        return Effort.of([*scoring, Effort(0, 25e-6 * len(sizes) + 2.5e-6 * sum(sizes), 0)])

    def start(self, evaluator: "Evaluator") -> Scored:
        return Scored(False)

    def step(self, state: Scored, evaluator: "Evaluator") -> Scored:
        evaluator.score(Moves.listing(self._in_units(evaluator.problem)))
        return Scored(True)

    def finished(self, state: Scored) -> bool:
        return state.ended
