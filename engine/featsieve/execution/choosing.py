"""The rules that prefer a smaller subset to the one of highest J. Each is given the best subset of each size."""

import math

import numpy as np

from featsieve.criteria.base import Shape
from featsieve.evaluation.archive import Entry
from featsieve.types import Floats


def within_one_standard_error(by_size: list[Entry], best: Entry, its_folds: Floats) -> Entry:
    """The rule of Breiman, Friedman, Olshen and Stone (1984)."""
    return within_tolerance(by_size, best, float(its_folds.std(ddof=1) / np.sqrt(len(its_folds))))


def within_tolerance(by_size: list[Entry], best: Entry, tolerance: float) -> Entry:
    bar = best.score - tolerance - 1e-12
    return next((each for each in by_size if each.size < best.size and each.score >= bar), best)


def by_information(rule: str, by_size: list[Entry], widths: list[int], shape: Shape) -> Entry:
    """The lowest BIC or AIC, where J is R squared.

    With as many columns as rows, either falls without end as the fit becomes exact. So the extended BIC of Chen and
    Chen then also charges for how many subsets each size has to choose from, up to the size at which it still holds.
    """
    rows = shape.rows
    columns = shape.columns

    def information(entry: Entry, width: int) -> float:
        price = width * (math.log(rows) if rule == "bic" else 2)
        if columns >= rows:
            price += 2 * (math.lgamma(columns + 1) - math.lgamma(width + 1) - math.lgamma(columns - width + 1))
        return rows * math.log(max(1 - entry.score, 1e-12)) + price

    pairs = list(zip(by_size, widths, strict=True))
    if columns >= rows:
        pairs = [pair for pair in pairs if pair[1] <= rows / math.log(columns)] or pairs[:1]
    return min(pairs, key=lambda pair: information(*pair))[0]
