"""A separate test set, which takes the place of folds."""

from dataclasses import dataclass

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.rows.copies import originals_of
from featsieve.data.rows.matching import with_test_rows
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import Table
from featsieve.findings import Finding

QUESTION = "The estimate is for new rows like those of the test set."


@dataclass(frozen=True)
class SeparateSet:
    """A table's rows and a test set's in one design."""

    design: Design
    split: Split
    """It tests no copy of a training row, and so may test nothing."""
    shared_rows: int
    findings: list[Finding]

    @staticmethod
    def of(table: Table, test: Table) -> "SeparateSet":
        joined, notes = with_test_rows(table, test)
        train = np.arange(len(table.labels))
        tested = np.arange(len(train), len(joined.labels))
        originals = originals_of(joined)
        unseen = tested if originals is None else tested[originals[tested] >= len(train)]
        shared = len(tested) - len(unseen)
        if shared:
            effect = "its score" if len(unseen) else "it, so it has no score"
            notes.append(
                f"{shared:,} of the test set's {len(tested):,} rows are copies of the dataset's, and were left out of "
                f"{effect}."
            )
        design = Design.of(joined, Samples.of(joined, originals), train)
        return SeparateSet(design, (train, unseen), shared, [Finding(code="test_set", message=note) for note in notes])
