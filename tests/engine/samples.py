"""Tables for the engine's tests, and short ways to run a spec on one."""

import json
from functools import cache

import numpy as np

from featsieve.data.building import table_from_arrays
from featsieve.data.reading import ReadOptions, read_table
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from tests.public_data import shared_file

MADELON_RELEVANT = {
    f"V{number}"
    for number in (29, 49, 65, 106, 129, 154, 242, 282, 319, 337, 339, 379, 434, 443, 452, 454, 456, 473, 476, 494)
}


def generated(rows=120, features=8, classes=2, seed=0):
    """Correlated columns of unequal spread, in classes of equal size that differ in mean and in covariance.

    With `classes` 0 the target is a number.
    """
    if not classes:
        X, _ = generated(rows, features, 2, seed)
        random, scaled = np.random.default_rng(seed), (X - X.mean(axis=0)) / X.std(axis=0)
        return X, 50 + scaled @ random.normal(size=features) / features**0.5 + random.normal(size=rows) / 2
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    X = random.normal(size=(rows, features)) * random.uniform(0.6, 1.6, (classes, features))[y]
    X += random.normal(size=(classes, features))[y] * 0.6
    X += X @ random.normal(size=(features, features)) / (2 * features**0.5)
    return X * random.uniform(0.5, 4, features) + random.normal(size=features), y


def table_of(X, y, groups=None, weights=None):
    names = list(X.columns) if hasattr(X, "columns") else [f"f{index}" for index in range(X.shape[1])]
    return table_from_arrays(X, y, names, groups, weights=weights)


@cache
def public(name, folder="clean"):
    [path] = shared_file(f"data/{folder}").glob(f"{name}.csv*")
    return read_table(path.read_bytes(), path.name, ReadOptions(target="class" if folder == "clean" else "target"))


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
