"""Takes the columns that name the rows' units and times as `row_group` and `row_order`, where none was named."""

import numpy as np

from featsieve.data.building import Named, RowColumns
from featsieve.data.reading.features import Features
from featsieve.data.reading.identifiers import names_people
from featsieve.data.reading.roles import KEEP
from featsieve.data.reading.structure.keys import IndexLevels, index_keys, key_beside, keys_of
from featsieve.data.reading.structure.panels import Key, panels_among
from featsieve.data.rows.structure import FEWEST_UNITS
from featsieve.targets import Labels
from featsieve.types import Floats

_FEWEST_PERIODS = 4
"""Before and after, or three visits, are conditions to compare more than they are a series."""
_FEWEST_TIMES = 10
"""So many make a series where nothing else says that the column is one."""


def infer_structure(features: Features, about_rows: RowColumns, labels: Labels, index: IndexLevels) -> None:
    """A panel shows in the cells. Failing that, a repeated identifier groups the rows, and sorted dates order them."""
    if about_rows.groups and about_rows.order:
        return
    inference = _Inference(features, about_rows, index)
    inference.from_panel(labels.astype(float))
    if not about_rows.groups:
        inference.from_identifiers()
    if not about_rows.order:
        inference.from_sorted_dates()


class _Inference:
    def __init__(self, features: Features, about_rows: RowColumns, index: IndexLevels) -> None:
        self._index = index
        self._features = features
        self._about_rows = about_rows
        self._keys = [*keys_of(features), *index_keys(index)]

    def from_panel(self, target: Floats) -> None:
        groups = self._about_rows.groups
        order = self._about_rows.order
        named_unit = [key_beside(groups.name, "label", groups.cells)] if groups else []
        named_period = [key_beside(order.name, "calendar", order.cells)] if order else []
        is_sample = self._features.cells.upload.options.sample is not None
        panels = panels_among([*named_period, *named_unit, *self._keys], target, is_sample)
        panel = next((each for each in panels if not order or each.period in named_period), None)
        if panel is None:
            return
        period, unit = panel
        # Were these all the features, the table would be a designed experiment.
        if set(self._features.places) <= {period.place, unit.place if unit else None}:
            return

        reason = f"The rows are a panel, with one row for each {unit.name!r} and {period.name!r}" if unit else ""
        has_units = unit is not None and unit.ranks.levels >= FEWEST_UNITS
        if unit and has_units and not groups and self._may_take(unit):
            self._take_as_groups(unit, f"{reason}, so {unit.name!r}")
        fewest = _FEWEST_PERIODS if has_units or period.kind == "calendar" else _FEWEST_TIMES
        if not order and period.ranks.levels >= fewest and self._may_take(period):
            reason = reason or f"Each {period.name!r} has one row for each of the same things"
            times = period.cells
            # A row with no time is never tested.
            self._take_as_order(period, np.nan_to_num(times, nan=np.nanmin(times)), f"{reason}, so {period.name!r}")

    def from_identifiers(self) -> None:
        """That of people, else the one with the largest groups."""
        counts = self._features.repeated_ids
        keys = [(key, counts[key.place]) for key in self._keys if key.place is not None and key.place in counts]
        if keys:
            key, _ = min(keys, key=lambda pair: (not names_people(pair[0].name), pair[1]))
            self._take_as_groups(key, f"The identifier {key.name!r} repeats, so it")

    def from_sorted_dates(self) -> None:
        """The first column of dates that is sorted either way, or else a frame's index."""
        if not self._groups_leave_room_for_time():
            return
        dates = self._features.cells.dates
        columns = sorted(place for place in dates.keys() & self._features.places if not dates[place])
        keys = [key for place in columns for key in self._keys if key.place == place]
        dated_levels = {name for name, cells in self._index if cells.dtype.kind == "M"}
        keys += [key for key in self._keys if key.place is None and key.name in dated_levels]
        for key in filter(self._may_take, keys):
            times = _sorted_times(key.cells)
            if times is not None:
                self._take_as_order(key, times, f"The dates in {key.name!r} are sorted, so it")
                return

    def _groups_leave_room_for_time(self) -> bool:
        """Sorted dates are too little to displace a few groups, and add nothing where groups follow one another."""
        groups = self._about_rows.groups
        if groups is None:
            return True
        count = int(groups.cells.max()) + 1
        runs = int(np.count_nonzero(np.diff(groups.cells))) + 1
        return count >= FEWEST_UNITS and runs > count

    def _may_take(self, key: Key) -> bool:
        return key.place not in self._features.cells.roles.kept

    def _take_as_groups(self, key: Key, reason: str) -> None:
        """A row that has no unit is a group of its own."""
        codes = key.ranks.codes.copy()
        is_missing = np.isnan(key.cells)
        codes[is_missing] += np.arange(np.count_nonzero(is_missing))
        self._about_rows.groups = Named(key.name, codes)
        self._set_apart(key, f"{reason} was taken as `row_group`", "rows that share it stay in one fold")

    def _take_as_order(self, key: Key, times: Floats, reason: str) -> None:
        self._about_rows.order = Named(key.name, times)
        self._set_apart(key, f"{reason} was taken as `row_order`", "folds test on later rows than they train on")

    def _set_apart(self, key: Key, taken: str, effect: str) -> None:
        upload = self._features.cells.upload
        if key.place is None:
            upload.add_finding("row_structure", f"{taken}: {effect}. To prevent that, drop X's index.")
            return
        self._features.withdraw(key.place)
        upload.add_finding("row_structure", f"{taken}: it is no feature, and {effect}. {KEEP}", [key.name])


def _sorted_times(seconds: Floats) -> Floats | None:
    """The times, if they are sorted and enough for folds. A row with none has the time of the one above."""
    present = ~np.isnan(seconds)
    steps = np.diff(seconds[present])
    one_way = (steps >= 0).all() or (steps <= 0).all()
    if not one_way or 2 * present.sum() <= len(seconds) or np.count_nonzero(steps) + 1 < _FEWEST_TIMES:
        return None
    return np.asarray(seconds[present][np.maximum(present.cumsum() - 1, 0)])
