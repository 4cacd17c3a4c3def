"""Compiles every kernel, or loads it from the cache, so that no job waits for that."""

from dataclasses import replace
from functools import cache

import numpy as np

from featsieve.criteria import CRITERIA
from featsieve.criteria.gaussian.scatter import Scatter
from featsieve.data.building import table_from_arrays
from featsieve.data.columns.design import Design
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from featsieve.subsets.nodes import FREE, Goal
from featsieve.targets import Survival


@cache
def warm() -> None:
    random, labels = np.random.default_rng(0), np.arange(24) % 2
    values = random.normal(size=(24, 4)) + labels[:, None]
    table = table_from_arrays(values, labels)
    tables = {"classification": table, "regression": table_from_arrays(values, values[:, 0] + random.random(24))}
    times = Survival.labels_of(random.random(24), np.arange(24) % 4 > 0)
    timed = table.info.model_copy(update={"task": "survival", "classes": []})
    tables["survival"] = replace(table, info=timed, labels=times)
    for name, kind in CRITERIA.items():
        if name == "lightgbm":  # It has no kernel of ours, and may not be installed.
            continue
        settings = {"name": name, **({"n_estimators": 1} if "n_estimators" in kind.model_fields else {})}
        spec = Spec.model_validate({"criterion": settings, "search": {"name": "given", "subsets": [[0, 1]]}})
        select(spec, tables[kind.tasks[0]])
    select(
        Spec.model_validate({"criterion": "lda", "search": "sfs"}),
        table_from_arrays(values, labels, groups=np.arange(24)),
    )
    for criterion, search in [
        ("lda", "mutual_information"),
        ("lda", "robust"),
        ({"name": "sample_distance", "metric": "cosine"}, "sfs"),
        ({"name": "lda", "scoring": "roc_auc"}, "exhaustive"),
        ("scatter", "exhaustive"),
        ("scatter", "branch_and_bound"),
    ]:
        select(Spec.model_validate({"criterion": criterion, "search": search, "size": 2}), table)
    # No search that is quick enough for here runs long enough to make a forecast.
    compiled = Scatter().prepare(Design.of(table)).complete_search(np.arange(5), np.arange(4))
    assert compiled
    compiled.probe(np.full(4, FREE, np.int8), Goal(np.zeros(5), 2, np.zeros(4), 0.0), 1, np.random.default_rng(0))


def warm_for(spec: Spec) -> None:
    """Warm up where the time that loading kernels takes would come out of the spec's budget."""
    if spec.budget and spec.budget.seconds:
        warm()
