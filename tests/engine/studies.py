"""Tables whose real features are known, for the tests of relevance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.engine.samples import table_of


def codes(result):
    return [finding.code for finding in result.findings]


def confirmed(result):
    return sorted(test.feature for test in result.tests if test.decision == "confirmed")


def confounded(seed, rows=300):
    """Two true genes. Twenty more follow the batch, or a curve in age, and those two move the outcome."""
    random = np.random.default_rng(seed)
    batch = random.integers(2, size=rows)
    age = random.normal(size=rows)
    genes = random.normal(size=(rows, 40))
    risk = 1.3 * genes[:, :2].sum(axis=1) + 3 * (batch - 0.5) + age**2 - 1
    genes[:, 2:12] += 2 * batch[:, None]
    genes[:, 12:22] += age[:, None] ** 2
    frame = pd.DataFrame(genes).add_prefix("gene").assign(age=age, batch=np.where(batch, "B", "A"))
    return table_of(frame, (risk + random.logistic(size=rows) > 0).astype(int))


def subjects(seed):
    """Noise in 30 subjects, each of one class and measured six times."""
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(30), 6)
    X = random.normal(size=(30, 20))[subject] + random.normal(size=(180, 20)) / 3
    return table_of(X, subject % 2, groups=subject)


def copies(seed):
    """Noise in which every row stands four times."""
    random = np.random.default_rng(seed)
    rows = np.tile(np.arange(50), 4)
    return table_of(random.normal(size=(50, 20))[rows], rows % 2)


def walks(seed, effect=0):
    """Random walks in time order. The target is one more, plus `effect` times the first."""
    steps = np.random.default_rng(seed).normal(size=(300, 21))
    X = steps[:, :20].cumsum(axis=0)
    table = table_of(X, steps[:, 20].cumsum() + effect * X[:, 0])
    return replace(table, info=table.info.model_copy(update={"row_order": "day"}), order=np.arange(300.0))


DEPENDENT_NOISE = [subjects, copies, walks]
