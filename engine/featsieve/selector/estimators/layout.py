"""How an estimator is handed a subset of X's columns.

As a rule it gets just those. One that names or counts columns would then fail, or take another column for the one that
it means. It gets every column in its place, with those that are left out blanked, so it needs no change and may be of
any library.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featsieve.selector.cells import Blank, among_blanks, with_gaps_as_text
from featsieve.selector.estimators.boosters import told_of_text
from featsieve.selector.estimators.cutting import cut_down, cut_parameter
from featsieve.selector.estimators.parts import parts_of
from featsieve.types import Ints

_ABOUT_COLUMNS = re.compile("feature(?!_range)|col|variable|categor|constrain|monoton|interaction|transformers")


@dataclass(frozen=True)
class Layout:
    names: list[Any]
    """Of all the columns of X."""
    library: str | None
    """The one whose frame X was."""
    blanks: list[Blank] | None = None
    """For each column of X. None where the estimator gets just the subset."""
    text: list[int] = field(default_factory=list)
    """The places in X of the text columns, for a model that must be told of them and takes no gaps there."""

    @property
    def changes_cells(self) -> bool:
        return self.blanks is not None or bool(self.text)

    def estimator_for(self, estimator: Any, places: Ints) -> Any:
        """The estimator for what `input_of` gives. It may be the very one that was given."""
        if self.text:
            estimator = told_of_text(estimator, self._text_within(places), in_frame=self.library is not None)
        return cut_down(estimator, places, self.names) if self.blanks is None else estimator

    def input_of(self, chosen: Any, places: Ints) -> Any:
        """What the estimator gets, from the columns of X at these places."""
        if self.blanks is not None:
            chosen = among_blanks(chosen, places, self.names, self.blanks, self.library)
        for place in self._text_within(places):
            chosen = with_gaps_as_text(chosen, place)
        return chosen

    def within_input(self, places: Ints) -> Ints:
        """Where the columns of X at these places are in what the estimator gets."""
        return np.arange(len(places)) if self.blanks is None else places

    def _text_within(self, places: Ints) -> list[int]:
        if self.blanks is not None:
            return self.text
        return np.flatnonzero(np.isin(places, self.text)).tolist()


def lists_columns(estimator: Any) -> bool:
    """Whether some parameter looks like a list of columns. Most such lists fail without their columns, which a trial
    fit shows; but a list by place can fit other columns in silence. A list that can be cut down does not count."""
    for part in parts_of(estimator):
        cut = cut_parameter(estimator, part)
        parameters = {name: value for name, value in part.get_params(deep=False).items() if name != cut}
        if any(_ABOUT_COLUMNS.search(name) and _is_listing(value) for name, value in _with_grids(parameters)):
            return True
    return False


def _with_grids(parameters: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each parameter, and each value that a search over parameters would try."""
    yield from parameters.items()
    grids = parameters.get("param_grid") or parameters.get("param_distributions") or []
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        for name, values in grid.items():
            if isinstance(values, list | tuple):
                yield from ((name.rpartition("__")[2], value) for value in values)


def _is_listing(value: Any) -> bool:
    if isinstance(value, str):
        # LightGBM, XGBoost and CatBoost also take such lists as text: "0,3", "(1,0,-1)" or "name:town".
        return bool(re.search(r"[\d:]", value)) and value != "log2"
    if hasattr(value, "__len__") and not hasattr(value, "fit"):
        return len(value) > 0
    # A count is never 0, and any other place fails on a table of one column.
    return isinstance(value, slice) or (type(value) is int and value == 0)
