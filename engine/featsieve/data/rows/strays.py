"""Labels so rare that they are likelier to be slips than classes. They must not decide how a table is scored."""

from featsieve.data.table import ClassCount, TableInfo

_FEWEST_ROWS = 5
"""One for each of the usual folds."""
_MOST_SHARE = 0.01


def stray_classes(info: TableInfo) -> list[str]:
    """Classes of a few rows each, where together they are next to none of the table and two others are left."""
    rare = [each for each in info.classes if each.count < _FEWEST_ROWS]
    negligible = sum(each.count for each in rare) <= max(_MOST_SHARE * info.rows, 1)
    if not negligible or len(info.classes) - len(rare) < 2:
        return []
    return [each.label for each in rare]


def main_classes(info: TableInfo) -> list[ClassCount]:
    """All but the strays."""
    strays = stray_classes(info)
    return [each for each in info.classes if each.label not in strays]
