"""Tables for the engine's tests, and short ways to run a spec on one."""

import json
from functools import cache

import numpy as np

from featsieve.data.building import table_from_arrays
from featsieve.data.reading import ReadOptions, read_table
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from tests.public_data import shared_file


def generated(rows=120, features=8, classes=2, seed=0):
    """Correlated columns of unequal spread, in classes of equal size that differ in mean and in covariance."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    X = random.normal(size=(rows, features)) * random.uniform(0.6, 1.6, (classes, features))[y]
    X += random.normal(size=(classes, features))[y] * 0.6
    X += X @ random.normal(size=(features, features)) / (2 * features**0.5)
    return X * random.uniform(0.5, 4, features) + random.normal(size=features), y


def table_of(X, y, groups=None):
    names = None if hasattr(X, "columns") else [f"f{index}" for index in range(X.shape[1])]
    return table_from_arrays(X, y, names, groups)


@cache
def public(name):
    content = shared_file(f"data/clean/{name}.csv").read_bytes()
    return read_table(content, f"{name}.csv", ReadOptions(target="class"))


def reference_cases(name):
    return json.loads(shared_file(f"design/reference/{name}.json").read_text())["cases"]


def run(table, test_table=None, **spec):
    return select(Spec.model_validate({"validation": False, **spec}), table, test_table)


def scores(table, criterion, subsets):
    found = run(table, criterion=criterion, search={"name": "given", "subsets": [list(each) for each in subsets]}).top
    by_subset = {tuple(each.indices): each.score for each in found}
    return [by_subset.get(tuple(sorted(each))) for each in subsets]


def score(table, criterion, subset):
    return scores(table, criterion, [subset])[0]
