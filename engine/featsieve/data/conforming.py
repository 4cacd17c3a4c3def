"""Giving a test set the features, kinds and task of its training table.

Each file is read by itself, and a few rows can look unlike the many: their dates happen to be sorted, no town repeats,
no code has a letter, or the prices are few enough to be classes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from featsieve.data.building import assemble_table
from featsieve.data.levels import Levels, as_numbers, as_seconds, cell_text, plain_unit
from featsieve.data.sparse import SparseValues
from featsieve.data.table import Feature, Kind, Table, TableInfo
from featsieve.data.target_column import TargetColumn
from featsieve.types import Floats

_CODES_AS_NUMBERS = ("numeric", "categorical")


def misfits(test: TableInfo, training: TableInfo) -> list[str]:
    """Each reason why `conformed` cannot be called, as a clause."""
    kinds: dict[str, Kind | None] = dict(test.identifiers)
    kinds |= {feature.name: feature.kind if feature.missing < test.rows else None for feature in test.features}
    causes = []
    for feature in training.features:
        if feature.name not in kinds:
            if not _left_out_as_zeros(feature.name, test):
                causes.append(f"the test set has no feature {feature.name!r}")
        elif (kind := kinds[feature.name]) and kind != feature.kind and (kind, feature.kind) != _CODES_AS_NUMBERS:
            causes.append(f"{feature.name!r} is {feature.kind} in the dataset but {kind} in the test set")
    causes += _misfitting_units(test, training)
    if bool(training.event) != bool(test.event):
        causes.append(f"only the {'dataset' if training.event else 'test set'} has an `event` column")
    elif training.task == "regression" and as_numbers([each.label for each in test.classes]) is None:
        causes.append("the dataset's target is numbers, and the test set's is not")
    return causes


def _misfitting_units(test: TableInfo, training: TableInfo) -> Iterator[str]:
    units = {feature.name: feature.unit for feature in test.features if feature.unit}
    for feature in training.features:
        unit = units.get(feature.name)
        if unit and feature.kind == "categorical":
            yield f"{feature.name!r} is categorical in the dataset, so the test set must name it in `categorical`"
        elif unit and feature.unit and plain_unit(unit) != plain_unit(feature.unit):
            yield f"{feature.name!r} is in {feature.unit!r} in the dataset but in {unit!r} in the test set"


def conformed(test: Table, training: TableInfo) -> Table:
    """The test set with just the training table's features, in their order.

    Its categories and classes are its own. A numeric target is put on the training table's scale.
    """
    index_of = {feature.name: index for index, feature in enumerate(test.info.features)}
    places = np.array([index_of.get(feature.name, -1) for feature in training.features])
    categories = {}
    changed = {}
    for index, (feature, place) in enumerate(zip(training.features, places.tolist(), strict=True)):
        if place >= 0 and test.info.features[place].kind == feature.kind:
            if place in test.categories:
                categories[index] = test.categories[place]
        elif place >= 0 or feature.name in test.info.identifiers or feature.kind == "categorical":
            changed[index], levels = _converted(test, place, feature)
            if levels is not None:
                categories[index] = levels

    values: Floats | SparseValues
    if isinstance(test.values, SparseValues):
        values = test.values.rearranged(places, changed)
    else:
        values = test.values[places]
        for index, column in changed.items():
            values[index] = column
    dates = {index: feature.duration for index, feature in enumerate(training.features) if feature.kind == "date"}
    names = [feature.name for feature in training.features]
    table = assemble_table(names, values, categories, _target(test, training), None, dates)
    described = {name: getattr(table.info, name) for name in ("task", "features", "classes", "nonzeros")}
    info = test.info.model_copy(update=described)
    return replace(test, info=info, values=values, labels=table.labels, categories=categories)


def _left_out_as_zeros(name: str, test: TableInfo) -> bool:
    """A LIBSVM file does not mention the columns that are zero in all its rows."""
    is_libsvm = test.source is not None and test.source.format == "libsvm"
    return is_libsvm and name.isdecimal() and all(column.name != name for column in test.ignored)


def _converted(test: Table, place: int, feature: Feature) -> tuple[Floats, list[str] | None]:
    if place >= 0:
        [cells] = test.take(np.array([place]))
    else:
        cells = test.identifiers.get(feature.name, np.zeros(test.info.rows))
    if cells.dtype.kind in "mM":
        return as_seconds(cells), None
    if feature.kind != "categorical":
        return cells, None
    distinct, codes = np.unique(cells, return_inverse=True)
    names = [cell.decode() or None if isinstance(cell, bytes) else cell_text(cell) for cell in distinct]
    levels = Levels.sorted(names, codes)
    return levels.as_values(), levels.names


def _target(test: Table, training: TableInfo) -> TargetColumn:
    info = test.info
    if training.task == "regression":
        numbers = test.labels
        if info.classes:
            numbers = np.array([float(each.label) for each in info.classes])[test.labels]
        return TargetColumn(info.target, training.task, training.scale.labels_of(numbers))
    if info.task == training.task:
        return TargetColumn(info.target, info.task, test.labels, info.classes, event=info.event)
    spelled = {float(each.label): each.label for each in training.classes if as_numbers([each.label])}
    distinct, codes = np.unique(test.labels, return_inverse=True)
    labels = [spelled.get(number, cell_text(number)) for number in distinct.tolist()]
    return TargetColumn.of_classes(info.target, Levels.sorted(labels, codes))
