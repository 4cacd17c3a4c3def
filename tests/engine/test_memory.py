"""`memory_bytes` against what a job really takes. Kernels allocate nothing, so tracemalloc sees all of its arrays."""

import tracemalloc

import numpy as np
import pytest

from featsieve.planning.estimates import PROCESS_BYTES
from featsieve.planning.plan import plan
from featsieve.spec import Spec
from tests.engine.samples import run, table_of


def noisy_table(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return table_of(X, (X[:, 0] + X[:, 1] + random.normal(size=rows) > 0).astype(int))


@pytest.mark.parametrize(
    ("shape", "criterion", "search", "validation"),
    [
        ((30_000, 20), "lda", "sfs", True),
        ((30_000, 20), "logistic", {"name": "given", "subsets": [[0, 1]]}, False),
        ((30_000, 20), {"name": "tree", "max_depth": 2}, "individual", False),
        ((3000, 100), "svm", {"name": "given", "subsets": [[0, 1]]}, False),
        ((2000, 600), "bhattacharyya", "sfs", False),
        ((100, 5000), "naive_bayes", {"name": "particle_swarm", "iterations": 2}, False),
    ],
    ids=["lda", "logistic", "tree", "svm", "bhattacharyya", "swarm"],
)
def test_the_estimate_covers_a_jobs_peak_memory_and_is_not_far_above_it(shape, criterion, search, validation):
    spec = {"criterion": criterion, "search": search, "size": 2, "validation": validation}
    run(noisy_table(60, 4), **spec)  # The kernels belong to the process, not to the job.
    table = noisy_table(*shape)
    estimate = plan(Spec.model_validate(spec), table.info).estimate.memory_bytes - PROCESS_BYTES
    tracemalloc.start()
    try:
        run(table, **spec)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    used = peak + table.values.nbytes
    assert used <= estimate <= 4 * used
