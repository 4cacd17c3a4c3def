"""The flag that says which survival times ended in an event, and which were censored."""

import re

import numpy as np

from featsieve.data.levels import Levels
from featsieve.data.table import Table
from featsieve.data.target_column import Locate, TargetColumn, by_index
from featsieve.errors import TableError
from featsieve.findings import Finding
from featsieve.targets import Survival
from featsieve.types import Floats
from featsieve.wording import listing

# The last forms are cBioPortal's, such as 1:DECEASED.
_EVENT = re.compile(r"1|true|t|yes|y|event|dead|death|died|deceased|failed|failure|observed|uncensored|1:.+")
_CENSORED = re.compile(r"0|false|f|no|n|no event|censored|censor|alive|living|survived|0:.+")
# R's Surv takes these as censored and event.
_R_CODES = ["1", "2"]

_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE_FLAG_WORD = re.compile(r"event|cens(or(ed|ing)?)?|cnsr|dead|death|died|deceased|fustat")
_LIKELY_FLAG_WORD = re.compile(
    r"e|os|pfs|f?stat(us)?|delta|observed|relapsed?|recurrence|churn(ed)?|fail(ed|ure)|arrest|attrition|default(ed)?"
)
_TIME_WORD = re.compile(r"t|os|pfs|.*time|(day|week|month|year)s?|duration|tenure|follow(up)?|lenfol|surv(ival)?")


def survival_target(name: str, times: Floats, event: str, flag: Levels, locate: Locate = by_index) -> TargetColumn:
    """The target `name`, whose times the column `event` marks with `flag`. Raises where either is unfit."""
    if len(bad := np.flatnonzero(~(np.isfinite(times) & (times >= 0)))):
        raise TableError(
            f"The survival time {name!r} is {times[bad[0]]:g} in {locate(bad[0])}. A time cannot be negative or "
            "infinite. Mend it, or if it stands for no value, list it in `missing`."
        )
    if flag.codes.min() < 0:
        where = locate(int(flag.codes.argmin()))
        raise TableError(f"The `event` column {event!r} is empty in {where}. Mark every row as an event or censored.")
    place = _checked_event_value(event, flag.names)
    events = flag.codes == place
    if not events.any():
        raise TableError(f"The `event` column {event!r} has no events: every time is censored, so none can be ranked.")
    if times.min() == times.max():
        raise TableError(f"The survival time {name!r} is {times[0]:g} in every row, so there is nothing to predict.")
    target = TargetColumn(name, "survival", Survival.labels_of(times, events), event=event)
    if flag.names == _R_CODES or "cens" in event.lower() or "cnsr" in event.lower():
        message = f"In {event!r}, {flag.names[place]!r} is taken as the event. If it means censored, recode the column."
        target.findings.append(Finding(code="target_reading", columns=[event], message=message))
    return target


def _checked_event_value(name: str, values: list[str]) -> int:
    place = _event_value(values)
    if place is not None:
        return place
    fault = "which do not say which is the event"
    if len(values) > 2:
        fault = f"which are {len(values):,} values where a flag has two"
    raise TableError(
        f"The `event` column {name!r} holds {listing(values)}, {fault}. Write 1 where the event that is studied "
        "happened, and 0 where the time was censored, as by any other kind of event."
    )


def _event_value(values: list[str]) -> int | None:
    """The place of the flag's value that means an event, or -1 if none does. None where the values do not say."""
    if values == _R_CODES:
        return 1
    events = [place for place, value in enumerate(values) if _EVENT.fullmatch(value.lower())]
    censored = [place for place, value in enumerate(values) if _CENSORED.fullmatch(value.lower())]
    if len(values) > 2 or len(events) > 1 or len(censored) > 1:
        return None
    if len(events) + len(censored) == len(values):
        return events[0] if events else -1
    # A word that is known settles the other, as "censored" does "relapse". A number says nothing of another number.
    if len(values) == 2 and not any(value.lstrip("-")[:1].isdigit() for value in values) and (events or censored):
        return events[0] if events else 1 - censored[0]
    return None


def possible_events(table: Table, target_name: str) -> list[Finding]:
    """A finding if the target could be a time, and a feature with two values is named like its event flag."""
    if table.info.least_target is None or table.info.least_target < 0:
        return []
    is_time = _has_word(target_name, _TIME_WORD)
    flags = [
        feature.name
        for index, feature in enumerate(table.info.features)
        if (_has_word(feature.name, _SURE_FLAG_WORD) or (is_time and _has_word(feature.name, _LIKELY_FLAG_WORD)))
        and _is_flag(table, index)
    ]
    if not flags:
        return []
    message = (
        f"The target may be a survival time, beside a column that says whether it was censored: {listing(flags)}. If "
        "so, name that column in `event`. Otherwise censored times count as events, and the flag as a feature."
    )
    return [Finding(code="possible_event", columns=flags, message=message)]


def _has_word(name: str, word: re.Pattern[str]) -> bool:
    return any(word.fullmatch(each.lower()) for each in _NAME_WORDS.findall(name))


def _is_flag(table: Table, index: int) -> bool:
    values = table.categories.get(index)
    if values is None:
        [cells] = table.take(np.array([index]))
        values = Levels.of_numbers(np.unique(cells)[:4]).names
    return len(values) == 2 and _event_value(values) is not None
