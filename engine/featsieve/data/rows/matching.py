"""Matches a separate test set to the table that a model is trained on: by names, labels and categories."""

from dataclasses import replace

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.data.levels import as_numbers, cell_text
from featsieve.data.sparse import SparseValues
from featsieve.data.table import ClassCount, Table, TableInfo
from featsieve.data.wording import listing
from featsieve.errors import SpecError
from featsieve.types import Floats, Ints

_FIELD = "validation.dataset"


def check_test_set(info: TableInfo, test: TableInfo) -> None:
    theirs = {feature.name: feature for feature in test.features}
    # A sparse file names only the features that it has a cell for.
    if test.nonzeros is None and (absent := [each.name for each in info.features if each.name not in theirs]):
        raise SpecError(_FIELD, f"the test set has no feature {listing(absent)}; upload both with the same options")
    for feature in info.features:
        other = theirs.get(feature.name, feature)
        if feature.kind != "categorical" == other.kind and other.missing < test.rows:
            raise SpecError(
                _FIELD,
                f"{feature.name!r} is {feature.kind} in the dataset but {other.kind} in the test set; "
                "upload both with the same `categorical`",
            )
    labels = [each.label for each in test.classes]
    if not info.classes and as_numbers(labels) is None:
        raise SpecError(_FIELD, f"the dataset's target is a number, and the test set's holds {listing(labels)}")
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
    info, labels, notes = _labels(table.info, test)
    place = {feature.name: index for index, feature in enumerate(test.info.features)}
    theirs, categories = np.array([place.get(feature.name, -1) for feature in info.features]), dict(table.categories)
    values: Floats | SparseValues
    if isinstance(table.values, SparseValues) and isinstance(test.values, SparseValues) and not categories:
        values = _sparse_rows_after(table.values, test.values, theirs)
    else:
        cells = np.where(theirs[:, None] < 0, 0.0, test.take(theirs.clip(0)))
        for feature, names in table.categories.items():
            categories[feature] = _recode(cells[feature], test.categories.get(theirs[feature]), names)
        values = np.hstack([table.take(np.arange(len(theirs))), cells])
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
    spelt, codes = [each.label for each in test.info.classes], test.labels
    if not info.classes:
        return info, np.array(spelt, float)[codes] if spelt else codes, []
    if not spelt:
        numbers, codes = np.unique(codes, return_inverse=True)
        spelt = [str(cell_text(number)) for number in numbers]
    known = [each.label for each in info.classes]
    matched, notes = _matched(spelt, known), []
    if renamed := [f"{old!r} as {new!r}" for old, new in zip(spelt, matched, strict=True) if old != new]:
        notes.append(f"The test set's labels were read as the dataset spells them: {', '.join(renamed[:10])}.")
    new = [label for label in matched if label not in known]
    labels = np.array([[*known, *new].index(label) for label in matched])[codes]
    if new:
        rows = np.count_nonzero(labels >= len(known))
        notes.append(f"{rows:,} test rows are of a class that the dataset lacks, and count as errors: {listing(new)}.")
    return (
        info.model_copy(update={"classes": [*info.classes, *(ClassCount(label=label, count=0) for label in new)]}),
        labels,
        notes,
    )


def _recode(cells: Floats, spelt: list[str] | None, known: list[str]) -> list[str]:
    """Turn a test feature's cells into places among the dataset's categories and its new ones. Returns those."""
    present = ~np.isnan(cells)
    if spelt is None:
        numbers, cells[present] = np.unique(cells[present], return_inverse=True)
        spelt = [str(cell_text(number)) for number in numbers]
    code_of = {name: code for code, name in enumerate(dict.fromkeys([*known, *spelt]))}
    cells[present] = np.array([code_of[name] for name in spelt], float)[cells[present].astype(int)]
    return list(code_of)


def _sparse_rows_after(own: SparseValues, other: SparseValues, theirs: Ints) -> SparseValues:
    ours = np.full(other.shape[0] + 1, -1)
    ours[theirs] = np.arange(len(theirs))
    features = np.append(
        np.repeat(np.arange(len(theirs)), np.diff(own.starts)), np.repeat(ours[:-1], np.diff(other.starts))
    )
    order = np.argsort(features, kind="stable")[np.count_nonzero(features < 0) :]
    rows, cells = np.append(own.rows, other.rows + own.height)[order], np.append(own.cells, other.cells)[order]
    return SparseValues(
        bounds_of(np.bincount(features[order], minlength=len(theirs))), rows, cells, own.height + other.height
    )
