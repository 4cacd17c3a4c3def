"""Compiles every kernel, or loads it from the cache, so that no job waits for that."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from featsieve.criteria import CRITERIA
from featsieve.criteria.gaussian.scatter import Scatter
from featsieve.data.building import table_from_arrays
from featsieve.data.columns.design import Design
from featsieve.data.table import Table
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from featsieve.subsets.nodes import FREE, Goal
from featsieve.targets import Survival

_ROWS = 24


@cache
def warm() -> None:
    """Run the smallest jobs that between them reach every kernel."""
    random = np.random.default_rng(0)
    labels = np.arange(_ROWS) % 2
    values = random.normal(size=(_ROWS, 4)) + labels[:, None]
    numbers = values[:, 0] + random.random(_ROWS)
    table = table_from_arrays(values, labels)
    times = Survival.labels_of(random.random(_ROWS), np.arange(_ROWS) % 4 > 0)
    tables = {
        "classification": table,
        "regression": table_from_arrays(values, numbers),
        "survival": replace(
            table, info=table.info.model_copy(update={"task": "survival", "classes": []}), labels=times
        ),
    }
    for name, kind in CRITERIA.items():
        if name == "lightgbm":  # It has no kernel of ours, and may not be installed.
            continue
        settings = {"n_estimators": 1} if "n_estimators" in kind.model_fields else {}
        _run(tables[kind.tasks[0]], {"name": name, **settings}, {"name": "given", "subsets": [[0, 1]]})
    _run(table_from_arrays(values, labels, groups=np.arange(_ROWS)), "lda", "sfs")
    _run(table_from_arrays(values[:, [0, 0, 1]], numbers), "linear", "sbs")
    _run(table, "lda", "mutual_information")
    _run(table, "lda", "robust")
    _run(table, {"name": "sample_distance", "metric": "cosine"}, "sfs")
    _run(table, {"name": "lda", "scoring": "roc_auc"}, "exhaustive")
    _run(table, "scatter", "exhaustive")
    _run(table, "scatter", "branch_and_bound")
    # No search that is quick enough for here runs long enough to make a forecast.
    compiled = Scatter().prepare(Design.of(table)).complete_search(np.arange(5), np.arange(4))
    assert compiled
    compiled.probe(np.full(4, FREE, np.int8), Goal(np.zeros(5), 2, np.zeros(4), 0.0), 1, np.random.default_rng(0))


def _run(table: Table, criterion: Any, search: Any) -> None:
    select(Spec.model_validate({"criterion": criterion, "search": search, "size": 2, "validation": False}), table)


def warm_for(spec: Spec) -> None:
    """Warm up where the time that loading kernels takes would come out of the spec's budget."""
    if spec.budget and spec.budget.seconds:
        warm()
