"""Compiles every kernel, or loads it from the cache, so that no job waits for that."""

import numpy as np

from featsieve.criteria import CRITERIA
from featsieve.data.building import table_from_arrays
from featsieve.local import select
from featsieve.spec import Spec


def warm() -> None:
    labels = np.arange(24) % 2
    table = table_from_arrays(np.random.default_rng(0).normal(size=(24, 4)) + labels[:, None], labels)
    small = {name: {"n_estimators": 1} for name, kind in CRITERIA.items() if "n_estimators" in kind.model_fields}
    jobs = [({"name": name, **small.get(name, {})}, {"name": "given", "subsets": [[0, 1]]}) for name in CRITERIA]
    for criterion, search in [
        *jobs,
        ({"name": "sample_distance", "metric": "cosine"}, "sfs"),
        ({"name": "lda", "scoring": "roc_auc"}, "exhaustive"),
        ("scatter", "exhaustive"),
        ("scatter", "branch_and_bound"),
    ]:
        select(Spec.model_validate({"criterion": criterion, "search": search, "size": 2}), table)
