"""Labels so rare that they are likelier to be slips than classes. They must not decide how a table is scored."""

from featsieve.data.table import ClassCount, TableInfo

_FEWEST_ROWS = 5
"""One for each of the usual folds."""
_UNSCORED_SHARE = 0.02
"""An estimate that leaves out no more of the rows than this still describes the table."""
_UNHEEDED_SHARE = 0.005
"""Defaults also decide how a model is fitted, so they pass over a class only where it is rarer still."""


def stray_classes(info: TableInfo) -> list[str]:
    """Those that an estimate leaves out, where its scoring would weigh each like a whole class."""
    return _rare_classes(info, most_rows=max(_UNSCORED_SHARE * info.rows, 1))


def main_classes(info: TableInfo) -> list[ClassCount]:
    """Those that a criterion's defaults go by."""
    strays = _rare_classes(info, most_rows=_UNHEEDED_SHARE * info.rows)
    return [each for each in info.classes if each.label not in strays]


def _rare_classes(info: TableInfo, most_rows: float) -> list[str]:
    """Classes of a few rows each, unless they have more than `most_rows` together, or leave no two others."""
    rare = [each for each in info.classes if each.count < _FEWEST_ROWS]
    if sum(each.count for each in rare) > most_rows or len(info.classes) - len(rare) < 2:
        return []
    return [each.label for each in rare]
