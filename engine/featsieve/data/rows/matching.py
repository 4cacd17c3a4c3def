"""Matches a separate test set to the table that a model is trained on: by names, labels and categories."""

from dataclasses import replace

import numpy as np

from featsieve.data.conforming import conformed, misfits
from featsieve.data.sparse import SparseValues
from featsieve.data.table import ClassCount, Table, TableInfo
from featsieve.errors import SpecError
from featsieve.types import Floats
from featsieve.wording import listing

_FIELD = "validation.dataset"


def check_test_set(info: TableInfo, test: TableInfo) -> None:
    """Refuse a test set whose columns or classes cannot be matched to the table's."""
    if causes := misfits(test, info):
        raise SpecError(_FIELD, f"{'; '.join(causes[:10])}; upload both with the same options")
    labels = [each.label for each in test.classes]
    known = [each.label for each in info.classes]
    if known and labels and not set(_matched(labels, known)) & set(known):
        raise SpecError(_FIELD, f"the test set has the classes {listing(labels)}, and the dataset {listing(known)}")


def _matched(labels: list[str], known: list[str]) -> list[str]:
    """Each label as the dataset spells it, where just one class differs from it only by case, spaces or a final dot."""

    def plain(label: str) -> str:
        return label.strip().rstrip(".").casefold()

    plains = [plain(label) for label in known]
    return [
        known[plains.index(plain(label))] if label not in known and plains.count(plain(label)) == 1 else label
        for label in labels
    ]


def with_test_rows(table: Table, test: Table) -> tuple[Table, list[str]]:
    """The table with the test rows after its own, and what to tell of how they were matched.

    Its `info` stays that of the training rows, but for any classes that only the test set has.
    """
    test = conformed(test, table.info)
    info, labels, notes = _labels(table.info, test)
    categories = dict(table.categories)
    values: Floats | SparseValues
    if isinstance(table.values, SparseValues) and isinstance(test.values, SparseValues) and not categories:
        values = _sparse_rows_after(table.values, test.values)
    else:
        cells = test.take(np.arange(len(info.features)))
        for feature, names in table.categories.items():
            categories[feature] = _recode(cells[feature], test.categories[feature], names)
        values = np.hstack([table.take(np.arange(len(cells))), cells])
    weights = groups = None
    if table.weights is not None or test.weights is not None:
        weights = np.concatenate(
            [np.ones(each.info.rows) if each.weights is None else each.weights for each in (table, test)]
        )
    if table.groups is not None:
        groups = np.append(table.groups, info.rows + (np.arange(len(labels)) if test.groups is None else test.groups))
    joined = replace(table, info=info, values=values, labels=np.append(table.labels, labels), categories=categories)
    return replace(joined, groups=groups, order=None, weights=weights), notes


def _labels(info: TableInfo, test: Table) -> tuple[TableInfo, np.ndarray, list[str]]:
    """The table's `info` with any new classes, the test rows' labels under it, and what to tell of that."""
    if not info.classes:
        return info, test.labels, []
    spelt = [each.label for each in test.info.classes]
    known = [each.label for each in info.classes]
    matched = _matched(spelt, known)
    notes = []
    if renamed := [f"{old!r} as {new!r}" for old, new in zip(spelt, matched, strict=True) if old != new]:
        notes.append(f"The test set's labels were read as the dataset spells them: {', '.join(renamed[:10])}.")
    new = [label for label in matched if label not in known]
    labels = np.array([[*known, *new].index(label) for label in matched])[test.labels]
    if new:
        rows = np.count_nonzero(labels >= len(known))
        notes.append(f"{rows:,} test rows are of a class that the dataset lacks, and count as errors: {listing(new)}.")
    return (
        info.model_copy(update={"classes": [*info.classes, *(ClassCount(label=label, count=0) for label in new)]}),
        labels,
        notes,
    )


def _recode(cells: Floats, spelt: list[str], known: list[str]) -> list[str]:
    """Turn a test feature's cells into places among the dataset's categories and its new ones. Returns those."""
    present = ~np.isnan(cells)
    code_of = {name: code for code, name in enumerate(dict.fromkeys([*known, *spelt]))}
    cells[present] = np.array([code_of[name] for name in spelt], float)[cells[present].astype(int)]
    return list(code_of)


def _sparse_rows_after(own: SparseValues, other: SparseValues) -> SparseValues:
    features = np.concatenate([np.repeat(np.arange(each.shape[0]), np.diff(each.starts)) for each in (own, other)])
    order = np.argsort(features, kind="stable")
    rows = np.append(own.rows, other.rows + own.height)[order]
    cells = np.append(own.cells, other.cells)[order]
    return SparseValues(own.starts + other.starts, rows, cells, own.height + other.height)
