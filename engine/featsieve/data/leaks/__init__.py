"""Features that would fake a good score, because they give the target away alone or together."""

import numpy as np

from featsieve.data.leaks.alone import LEAST_COVERED_SHARE, functions_of_the_target, giveaways, one_sided
from featsieve.data.leaks.combinations import deciding_set
from featsieve.data.leaks.formulas import formula_sets
from featsieve.data.table import Table
from featsieve.findings import Code, Finding, about_columns
from featsieve.targets import Survival
from featsieve.types import Floats

_MEND = "If one is derived from the target or unknown when predicting, name it in `ignore`."


def leak_findings(table: Table) -> list[Finding]:
    """A `leak` for the features that each give the target away, one for each set that does, and a `possible_leak`."""
    match table.info.task:
        case "classification":
            return _of_classes(table)
        case "regression":
            return _of_numbers(table)
        case "survival":
            return _of_survival(table)


def _of_classes(table: Table) -> list[Finding]:
    if len(table.info.classes) == 1:
        return []
    alone = giveaways(table, table.labels)
    together = deciding_set(table, table.labels, alone)
    suspects = sorted(set(one_sided(table, table.labels)) - {*alone, *together})
    return [
        *_about(table, "leak", "Columns that each alone give the class away", alone),
        *_about(table, "leak", "Columns that together give the class away, by their values or their gaps", together),
        *_about(table, "possible_leak", "Columns that are filled or non-zero for only one class", suspects),
    ]


def _of_numbers(table: Table) -> list[Finding]:
    findings, given = _giving_away(table, table.labels, "target")
    is_zero = table.labels == 0
    if is_zero.mean() > LEAST_COVERED_SHARE:
        suspects = sorted(set(one_sided(table, (~is_zero).astype(np.int64))) - given)
        doubt = "Columns that are filled or non-zero only where the target is zero, or only where it is not"
        findings += _about(table, "possible_leak", doubt, suspects)
    return findings


def _of_survival(table: Table) -> list[Finding]:
    findings, given = _giving_away(table, Survival.times(table.labels), "time")
    events = Survival.events(table.labels).astype(np.int64)
    if not events.all():
        alone = sorted(set(giveaways(table, events)) - given)
        findings += _about(table, "leak", "Columns that each alone give the event away", alone)
        suspects = sorted(set(one_sided(table, events)) - {*given, *alone})
        doubt = "Columns that are filled or non-zero only for events, or only for censored times"
        findings += _about(table, "possible_leak", doubt, suspects)
    return findings


def _giving_away(table: Table, numbers: Floats, noun: str) -> tuple[list[Finding], set[int]]:
    """The findings for the features that give these numbers away, and all those features."""
    alone = functions_of_the_target(table, numbers)
    findings = _about(table, "leak", f"Columns that each alone give the {noun} away", alone)
    given = set(alone)
    for features, operation in formula_sets(table, numbers, alone):
        findings += _about(table, "leak", f"Columns that together give the {noun} away, as a {operation}", features)
        given.update(features)
    together = deciding_set(table, np.unique(numbers, return_inverse=True)[1], sorted(given))
    findings += _about(table, "leak", f"Columns that give the {noun} away by their values or their gaps", together)
    return findings, given | set(together)


def _about(table: Table, code: Code, doubt: str, features: list[int]) -> list[Finding]:
    return about_columns(code, doubt, [table.info.features[index].name for index in features], _MEND)
