"""Big tables of noise, in which a few known features tell two classes apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

PLANTED = 6


@dataclass(frozen=True)
class Planted:
    rows: int
    features: int
    nonzeros: int | None = None

    def __str__(self):
        return f"{'sparse ' if self.nonzeros else ''}{self.rows:,} x {self.features:,}"

    def times(self, scale):
        return Planted(round(self.rows * scale), self.features, self.nonzeros and round(self.nonzeros * scale))

    @property
    def places(self):
        return np.sort(np.random.default_rng(1).choice(self.features, PLANTED, replace=False))

    def arrays(self):
        """In the second class, a planted number is higher by 0.8 to 1.1 deviations, and a planted word is commoner."""
        random = np.random.default_rng(2027)
        y = random.integers(2, size=self.rows)
        if not self.nonzeros:
            X = random.standard_normal((self.features, self.rows), np.float32).T
            X[:, self.places] += np.outer(y, np.linspace(0.8, 1.1, PLANTED))
            return X, y
        rows, words = (random.random((self.rows, PLANTED)) < np.where(y, 0.25, 0.03)[:, None]).nonzero()
        others = self.nonzeros - len(rows)
        rows = np.append(rows, random.integers(self.rows, size=others))
        columns = np.append(self.places[words], random.integers(self.features, size=others))
        counts = random.geometric(0.6, self.nonzeros).astype(float)
        return sparse.csr_matrix((counts, (rows, columns)), (self.rows, self.features)), y

    def write(self, folder):
        X, y = self.arrays()
        path = folder / ("table.libsvm" if self.nonzeros else "table.parquet")
        if self.nonzeros:
            dump_svmlight_file(X, y, str(path), zero_based=False)
        else:
            pl.DataFrame(X, orient="row").with_columns(pl.Series("class", y)).write_parquet(path, compression="snappy")
        return path
