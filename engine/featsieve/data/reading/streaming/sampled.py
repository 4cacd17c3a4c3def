"""Reading a sample of a table, whose units and kind of target may show only once some of it has been read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.columns import levels_of
from featsieve.data.reading.streaming.sampling import Draw, draw
from featsieve.data.reading.tabulate import tabulate
from featsieve.data.reading.upload import Upload
from featsieve.data.table import Table
from featsieve.targets import Numbers

# Until a sample has been read, a target with this few values is taken to hold classes.
_LIKELY_CLASSES = 10


class Population(ABC):
    """A table that a sample can be drawn from."""

    @abstractmethod
    def keys(self, unit: str | None) -> Iterator[pl.DataFrame]:
        """One pass of `sampling.Keys`, with the units of the column of this name."""

    @abstractmethod
    def table(self, draw: Draw | None) -> Table:
        """The table of these rows, or of all."""


def read_sample(population: Population, upload: Upload) -> Table:
    """The sample is drawn on a guess, and drawn again if reading it shows units or a target that the guess missed."""
    options = upload.options
    assert options.sample
    all_classes = upload.limits.categories
    guess = {"classification": all_classes, "regression": 1}.get(options.task or "", _LIKELY_CLASSES)
    first = draw(partial(population.keys, options.row_group), options.sample, options.sample_seed, guess)
    table = population.table(first)
    if first is None:
        return table

    info = table.info
    has_strata = info.task != Numbers.task
    missed_units = info.row_group and not options.row_group
    missed_target = len(info.classes) > guess or (first.sample.weighted and not has_strata)
    if missed_units or missed_target:
        most_classes = all_classes if has_strata else 1
        second = draw(partial(population.keys, info.row_group), options.sample, options.sample_seed, most_classes)
        if second and (second.sample.whole_units or second.sample.weighted != first.sample.weighted):
            again = population.table(second)
            # Whole units that were not recognised again would be split by the folds.
            if again.info.row_group == info.row_group:
                return _described(again, second)
    return _described(table, first)


def _described(table: Table, drawn: Draw) -> Table:
    info = table.info
    # Reading may have dropped some of the rows, and with them the only rare label.
    weighted = drawn.sample.weighted and info.row_weight is not None
    kept = replace(drawn, sample=drawn.sample.model_copy(update={"rows": info.rows, "weighted": weighted}))
    info.sample = kept.sample
    info.add_findings([kept.finding(info.row_group, info.row_weight)])
    return table


def copy_of(upload: Upload) -> Upload:
    """For another reading, which must not add to what this one found."""
    return replace(upload, source=upload.source.model_copy(), findings=list(upload.findings))


class WholeFile(Population):
    """A file that is within the limits, and so is read by its format's own rules before it is sampled."""

    def __init__(self, cells: Cells, read_again: Callable[[], Cells]) -> None:
        self._cells: Cells | None = cells
        self._read_again = read_again

    def keys(self, unit: str | None) -> Iterator[pl.DataFrame]:
        cells = self._fresh_cells()
        rows = np.arange(cells.rows)

        def codes(option: str, name: str) -> pl.Series:
            return pl.Series(levels_of(cells, cells.names.find(option, name) or 0, rows).codes)

        target = pl.Series(cells.word_codes(cells.roles.target or 0, rows))
        event = cells.upload.options.event
        keys = pl.DataFrame({"row": rows, "label": codes("event", event) if event else target})
        if unit:
            # A row with no unit is one by itself.
            units = codes("row_group", unit).to_numpy()
            keys = keys.with_columns(unit=np.where(units < 0, -1 - rows, units))
        yield keys.filter(target > 0)

    def table(self, draw: Draw | None) -> Table:
        cells = self._fresh_cells()
        self._cells = None
        if draw is None:
            return tabulate(cells)
        weights = np.zeros(cells.rows)
        weights[draw.rows] = draw.weights
        return tabulate(cells, weights)

    def _fresh_cells(self) -> Cells:
        """Making a table uses the cells up."""
        if self._cells is None:
            self._cells = self._read_again()
        return self._cells
