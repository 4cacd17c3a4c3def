"""Measures the criteria, and fits their rates in featsieve/costs again: python -m benchmarks.costs [CRITERION...].

Each criterion scores batches of edits and of fresh subsets on generated tables of several shapes, by CPU time. The
rates are the constants that end in `_NS`. They are fitted together, to the logarithms of those times, and one that the
times say little about stays where it is. Nothing is written: a rate decides default efforts, and so some answers, so
copy a fitted one only where it mends an estimate. Run this on a quiet machine.
"""

import importlib
import pkgutil
import sys
import time
from dataclasses import dataclass
from itertools import product
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

import featsieve.costs
from benchmarks.tables import generated, markdown, split, with_survival_times
from featsieve.criteria import CRITERIA
from featsieve.criteria.base import Criterion, Shape
from featsieve.data.building import table_from_arrays
from featsieve.data.columns.design import Design
from featsieve.subsets.moves import Moves

SHAPES = [(200, 60), (1000, 60), (6500, 40), (60, 600)]
"""Rows and columns."""
SIZES = [2, 6, 20, 100, 400]
CLASSES = {"classification": (2, 5), "regression": (0,), "survival": (0,)}
VARIANTS = [
    *({"name": "sample_distance", "metric": metric} for metric in ("manhattan", "cosine", "mahalanobis")),
    {"name": "knn", "neighbors": 20},
    {"name": "svm", "kernel": "linear"},
]
FEW_TREES = {"n_estimators": 5}
BATCH_SECONDS = 0.01
LONGEST_BATCH = 500
SLOWEST_SECONDS = 0.2
"""A subset that is expected to take longer is not measured."""
PULL = 0.5
"""How much a rate's distance from its present value counts, against one measurement's error."""
IDLE_SHARE = 0.05
"""A rate that is less than this share of every measured time earns nothing here."""


class Rate(NamedTuple):
    module: ModuleType
    name: str
    value: float

    def scale(self, factor):
        setattr(self.module, self.name, self.value * factor)


@dataclass
class Batch:
    """So many subsets of one size, and what scoring them took."""

    criterion: Criterion
    shape: Shape
    size: int
    fresh: bool
    length: int = 1
    seconds: float = 0.0

    def expected(self):
        cost = self.criterion.prepared_cost(self.shape, self.size)
        return cost.batch + self.length * (cost.fresh if self.fresh else cost.edit)

    def moves(self, random):
        """Additions to a new base, or subsets that share nothing."""
        columns = self.shape.columns
        if self.fresh:
            return Moves.listing([np.sort(random.permutation(columns)[: self.size]) for _ in range(self.length)])
        base, outside = np.split(random.permutation(columns), [self.size - 1])
        return Moves.adding(np.sort(base), np.resize(outside, self.length))


def all_rates():
    names = [module.name for module in pkgutil.iter_modules(featsieve.costs.__path__)]
    modules = [importlib.import_module(f"featsieve.costs.{name}") for name in names]
    return [Rate(each, name, value) for each in modules for name, value in vars(each).items() if name.endswith("_NS")]


def table_for(task, rows, columns, classes):
    frame = generated(rows, columns, classes)
    X, y = split(with_survival_times(frame) if task == "survival" else frame)
    return table_from_arrays(X.to_numpy(), y)


def measure(settings, table, random):
    """The batches of one criterion on one table."""
    criterion = CRITERIA[settings["name"]](**settings).resolve(table.info)
    shape = Shape.of(table.info)
    batches = [Batch(criterion, shape, size, fresh) for size, fresh in product(SIZES, (False, True))]
    batches = [batch for batch in batches if batch.size < shape.columns and batch.expected() < SLOWEST_SECONDS]
    if not batches:
        return []
    scorer = criterion.prepare(Design.of(table))
    scorer.score_moves(Moves.listing([[0]]))  # Loads the kernels and makes the folds.
    for batch in batches:
        cost = criterion.prepared_cost(shape, batch.size)
        batch.length = min(int(BATCH_SECONDS / (cost.fresh if batch.fresh else cost.edit)) + 1, LONGEST_BATCH)
        batch.seconds = min(seconds_of(scorer, batch.moves(random)) for _ in range(2))
    return batches


def seconds_of(scorer, moves):
    start = time.process_time()
    scorer.score_moves(moves)
    return time.process_time() - start


def measure_all(names):
    random = np.random.default_rng(0)
    defaults = [{"name": name} | (FEW_TREES if "n_estimators" in CRITERIA[name].model_fields else {}) for name in names]
    batches = []
    for task, (rows, columns) in product(CLASSES, SHAPES):
        for classes in CLASSES[task]:
            table = table_for(task, rows, columns, classes)
            for settings in defaults + VARIANTS:
                if settings["name"] in names and task in CRITERIA[settings["name"]].tasks:
                    batches += measure(settings, table, random)
    return batches


def errors_with(rates, factors, batches):
    """The logarithm of each batch's time over what the rates, times these factors, expect."""
    for rate, factor in zip(rates, factors, strict=True):
        rate.scale(factor)
    errors = np.log([batch.seconds / batch.expected() for batch in batches])
    for rate in rates:
        rate.scale(1)
    return errors


def greatest_share(rate, batches):
    """Of any batch's expected time, the part that is this rate's."""
    return float(np.exp(errors_with([], [], batches) - errors_with([rate], [2], batches)).max() - 1)


def fit(rates, batches):
    """The factor that each rate should be multiplied by."""

    def residuals(logarithms):
        return np.append(errors_with(rates, np.exp(logarithms), batches), PULL * logarithms)

    return np.exp(least_squares(residuals, np.zeros(len(rates)), loss="soft_l1", max_nfev=15).x)


def accuracy(errors):
    return f"{np.exp(np.median(errors)):.2f}x, and {np.mean(np.abs(errors) < np.log(2)):.0%} within 2x"


def main(*names):
    names = names or list(CRITERIA)
    with threadpool_limits(1):
        batches = measure_all(names)
    shares = {rate: greatest_share(rate, batches) for rate in all_rates()}
    rates = [rate for rate, share in shares.items() if share > 0]
    factors = fit(rates, batches)

    now = errors_with([], [], batches)
    fitted = errors_with(rates, factors, batches)
    rows = []
    for name in names:
        own = np.array([batch.criterion.name == name for batch in batches])
        rows.append([f"`{name}`", own.sum(), accuracy(now[own]), accuracy(fitted[own])])
    print(markdown(["Criterion", "Batches", "Median time over expected", "The same with the fitted rates"], rows))

    rows = []
    for rate, factor in zip(rates, factors, strict=True):
        share = f"{shares[rate]:.0%}" + (", earns nothing" if shares[rate] < IDLE_SHARE else "")
        module = rate.module.__name__.rpartition(".")[2]
        rows.append([f"{module}.{rate.name}", f"{rate.value:.3g}", f"{rate.value * factor:.2g}", share])
    print("", markdown(["Rate", "Now", "Fitted", "Greatest share of a time"], rows), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
