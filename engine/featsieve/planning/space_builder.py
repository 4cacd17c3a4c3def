"""From a spec's constraints to its space of subsets, refusing constraints that cannot all be met."""

import math
from collections.abc import Iterable

import numpy as np

from featsieve.constraints import FeatureCosts, FeatureReference, SizeRange
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.spec import Spec
from featsieve.subsets.space import Space
from featsieve.wording import nearest

_COMPARED_NAMES = 2000
_ROUNDING = 1 + 1e-12
"""So that costs of 0.1 and 0.2 fit within 0.3."""


class Units:
    """Every feature of a table, alone or in its group. A unit is known by its first feature."""

    def __init__(self, info: TableInfo, groups: dict[str, list[FeatureReference]]) -> None:
        self.index = {feature.name: place for place, feature in enumerate(info.features)}
        self.names = dict(enumerate(self.index))
        self.members: dict[int, tuple[int, ...]] = {place: (place,) for place in self.names}
        self.groups: dict[str, int] = {}
        self._unit_of: dict[int, int] = {}
        for name, references in groups.items():
            self._add_group(name, references, info)

    def _add_group(self, name: str, references: list[FeatureReference], info: TableInfo) -> None:
        field = f"feature_groups.{name}"
        members = tuple(sorted({self.feature(reference, field) for reference in references}))
        if not members:
            raise SpecError(field, "a group needs at least one feature")
        if name in self.index and self.index[name] not in members:
            raise SpecError(field, "a feature outside the group has this name; give the group another")
        for feature in members:
            if feature in self._unit_of:
                other = self.names[self._unit_of[feature]]
                raise SpecError(field, f"{info.features[feature].name!r} is already in the group {other!r}")
            self._unit_of[feature] = members[0]
            del self.members[feature]
        self.members[members[0]] = members
        self.names[members[0]] = name
        self.groups[name] = members[0]

    def feature(self, reference: FeatureReference, field: str) -> int:
        if isinstance(reference, int):
            if not 0 <= reference < len(self.index):
                raise SpecError(field, f"there is no feature {reference}; indices run from 0 to {len(self.index) - 1}")
            return reference
        if reference not in self.index:
            meant = nearest(reference, list(self.index)[:_COMPARED_NAMES], 0.6)
            hint = f"did you mean {meant!r}?" if meant else f"the first few are {list(self.index)[:5]}"
            raise SpecError(field, f"there is no feature {reference!r}; {hint}")
        return self.index[reference]

    def features(self, references: Iterable[FeatureReference], field: str) -> set[int]:
        """The features named, with a group's name standing for all of its."""
        named: set[int] = set()
        for each in references:
            grouped = isinstance(each, str) and each in self.groups
            named.update(self.members[self.groups[str(each)]] if grouped else [self.feature(each, field)])
        return named

    def holding(self, references: Iterable[FeatureReference], field: str) -> set[int]:
        """The units that hold the features named."""
        return {self._unit_of.get(feature, feature) for feature in self.features(references, field)}

    def varying(self, info: TableInfo) -> set[int]:
        """The units that are not constant."""
        return {self._unit_of.get(place, place) for place, feature in enumerate(info.features) if not feature.constant}

    def costs(self, costs: FeatureCosts | None) -> dict[int, float]:
        if costs is None:
            return dict.fromkeys(self.members, 0.0)
        self.features(costs.per_feature, "feature_costs.per_feature")
        own = [costs.per_feature.get(name, costs.default) for name in self.index]
        totals = {unit: sum(own[feature] for feature in members) for unit, members in self.members.items()}
        named = {name: unit for name, unit in self.groups.items() if name not in self.index}
        return totals | {unit: costs.per_feature[name] for name, unit in named.items() if name in costs.per_feature}


def included_cost(spec: Spec, info: TableInfo) -> float:
    """What the included features cost together. A space holds the costs of the free ones."""
    units = Units(info, spec.feature_groups)
    costs = units.costs(spec.feature_costs)
    return sum(costs[unit] for unit in units.holding(spec.include, "include"))


def build_space(spec: Spec, info: TableInfo) -> Space:
    """Raises SpecError where no subset meets every constraint."""
    units = Units(info, spec.feature_groups)
    included = units.holding(spec.include, "include")
    excluded = units.holding(spec.exclude, "exclude")
    if both := included & excluded:
        raise SpecError("exclude", f"{units.names[min(both)]!r} is both included and excluded")
    named = units.holding(spec.search.named_features(), "search.subsets")
    costs = units.costs(spec.feature_costs)
    limit = spec.feature_costs.max_total * _ROUNDING if spec.feature_costs else math.inf
    allowance = limit - sum(costs[unit] for unit in included)
    if allowance < 0:
        raise SpecError("feature_costs.max_total", f"the included features alone cost {limit - allowance:g}")

    usable = sorted((units.varying(info) | named) - included - excluded)
    usable.sort(key=costs.__getitem__)
    low, high = _sizes(spec.size, len(included), len(usable))
    cheapest = np.cumsum([0.0, *(costs[unit] for unit in usable)])
    if cheapest[low] > allowance:
        raise SpecError(
            "feature_costs.max_total",
            f"the cheapest subset of {low + len(included)} costs {cheapest[low] + limit - allowance:g}; raise the "
            "limit or ask for fewer features",
        )
    free = [unit for unit in usable if costs[unit] <= allowance]
    high = min(high, int(cheapest.searchsorted(allowance, "right")) - 1)
    free_costs = np.array([*(costs[unit] for unit in free), 0.0])
    binding = free_costs[len(free) - high :].sum() > allowance
    order = [*free, *sorted(included)]
    return Space(
        names=[units.names[unit] for unit in order],
        members=[units.members[unit] for unit in order],
        count=len(free),
        low=low,
        high=high,
        costs=free_costs,
        allowance=allowance if binding else math.inf,
        relevance=np.zeros(len(free) + 1),
        least_is_given=isinstance(spec.size, int) or bool(spec.size and spec.size.min),
    )


def _sizes(size: int | SizeRange | None, included: int, usable: int) -> tuple[int, int]:
    """The least and the most free units."""
    available = included + usable
    if not available:
        raise SpecError("exclude", "no feature is left to choose: each one is excluded or constant")
    asked = SizeRange(min=size, max=size) if isinstance(size, int) else size or SizeRange()
    least = asked.min or 1
    most = asked.max or max(available, least)
    if least > most:
        raise SpecError("size", f"min ({least}) is above max ({most})")
    if least > available or most < included:
        raise SpecError(
            "size",
            f"it must allow a size from {max(included, 1)} to {available}: {included} features are included and "
            f"{usable} more can be chosen, not counting constant or excluded ones, and counting a group as one",
        )
    return max(least - included, 0), min(most, available) - included
