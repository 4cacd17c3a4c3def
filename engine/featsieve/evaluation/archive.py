"""The best subsets seen, under the one order that ranks subsets everywhere."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

_HISTORY_LENGTH = 200
"""Enough for a plot. A longer history loses every second milestone."""


class Entry(NamedTuple):
    """A scored subset. Entries sort best first: by J to ten digits, then size, then ANOVA F, then feature indices."""

    minus_rounded: float
    size: int
    minus_relevance: float
    features: tuple[int, ...]
    units: tuple[int, ...]
    score: float

    @property
    def rounded(self) -> float:
        """J to ten digits."""
        return -self.minus_rounded


class Milestone(NamedTuple):
    """When the best J rose."""

    seconds: float
    evaluations: int
    score: float
    on_the_way: bool
    """Whether no subset of an allowed size had been scored yet."""


@dataclass(frozen=True)
class Archive:
    """The best subsets so far, the best of each size, and how the best J rose."""

    top: tuple[Entry, ...] = ()
    """Of an allowed size."""
    by_size: tuple[Entry, ...] = ()
    history: tuple[Milestone, ...] = ()

    def joined(self, top: Iterable[Entry], by_size: Iterable[Entry], count: int) -> "Archive":
        """With these entries too, as far as they are among the best `count` or the best of their size."""
        leaders = {entry.size: entry for entry in self.by_size}
        for entry in by_size:
            leaders[entry.size] = min(entry, leaders.get(entry.size, entry))
        distinct = {entry.features: entry for entry in (*top, *self.top)}
        best = sorted(distinct.values())[:count]
        return Archive(tuple(best), tuple(leaders[size] for size in sorted(leaders)), self.history)

    def with_milestones(self, milestones: Iterable[Milestone]) -> "Archive":
        """With those that improve on what came before. They may come from shards, each with a count of its own."""
        history = list(self.history)
        for milestone in sorted(milestones):
            if not history:
                history.append(milestone)
            elif history[-1].on_the_way or milestone.score > history[-1].score:
                evaluations = max(milestone.evaluations, history[-1].evaluations)
                history.append(milestone._replace(evaluations=evaluations))
        if len(history) > _HISTORY_LENGTH:
            history = [*history[:-1:2], history[-1]]
        return replace(self, history=tuple(history))


@dataclass(frozen=True)
class Tally:
    """All that an evaluator has learned."""

    archive: Archive = Archive()
    evaluations: int = 0
    failures: int = 0
