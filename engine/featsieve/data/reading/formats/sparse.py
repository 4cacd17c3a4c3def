"""The cells of a sparse file. Only the few columns that need a closer look are made dense."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.data.levels import Levels, as_numbers
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.identifiers import FEWEST_TELLING_ROWS, named_as_id, steadily_ordered
from featsieve.data.reading.options import MISSING_MARKS
from featsieve.data.reading.roles import Declared, Names, Roles
from featsieve.data.reading.upload import Upload
from featsieve.data.sparse import SparseValues
from featsieve.data.table import IgnoredColumn
from featsieve.types import Floats, Ints


class Columns(NamedTuple):
    """A table's features, finished, and the columns that were set aside."""

    names: list[str]
    values: Floats | SparseValues
    categories: dict[int, list[str]]
    dates: dict[int, bool]
    units: dict[int, str]
    ignored: list[IgnoredColumn]


class SparseCells(Cells):
    """As `Cells` it holds the dense columns alone. `joined` puts the others back among them."""

    def __init__(
        self,
        upload: Upload,
        names: Sequence[str],
        matrix: Any,
        lines: Ints,
        declared: Declared,
        text: Mapping[int, NDArray[np.object_]],
        nominal: Mapping[int, list[str]],
    ) -> None:
        """`matrix` is SciPy's, rows by columns. It is empty in the `text` columns, and has codes in `nominal` ones."""
        self._matrix = matrix.tocsc()
        self._nominal = nominal
        self._all_names = Names(names)
        roles = Roles.of(self._all_names, upload, declared)
        self._ignored = roles.ignored
        dense = sorted(
            (self._needing_a_look(upload) | roles.about_rows() | roles.kept | set(text)) - set(roles.ignored)
        )
        self._dense = np.array(dense)
        index_of: dict[int | None, int] = {place: index for index, place in enumerate(dense)}
        among_dense = Declared(
            index_of.get(declared.target),
            index_of.get(roles.row_weight),
            {index_of[place] for place in declared.categorical if place in index_of},
            row_group=index_of.get(roles.row_group),
        )
        kept = {option: self._spelled(upload, option, index_of) for option in ("keep", "categorical")}
        upload = replace(upload, options=upload.options.model_copy(update={"ignore": [], **kept}))
        super().__init__(upload, [self._all_names[place] for place in dense], len(lines), among_dense)
        span = self.extend(lines)
        for index, place in enumerate(dense):
            column = text[place] if place in text else self._matrix[:, [place]].toarray()
            if place in nominal:
                column = np.array([*nominal[place], None], object)[np.nan_to_num(column, nan=-1).astype(np.int64)]
            self.put_objects(np.array([index]), span, column.astype(object).reshape(-1, 1))

    def filled(self, rows: Ints) -> Ints:
        return super().filled(rows) + len(self._all_names) - len(self._dense)

    def joined(self, dense: Columns, places: list[int], rows: Ints) -> Columns:
        """All the features in the file's order, given those at these places among the dense columns."""
        from scipy import sparse

        left = np.setdiff1d(np.arange(len(self._all_names)), [*self._dense, *self._ignored])
        matrix = self._matrix[:, left]
        self._matrix = None
        matrix.data[np.isin(matrix.data, self.missing_numbers)] = np.nan
        matrix = matrix if len(rows) == self.rows else matrix[rows]
        origins = np.append(self._dense[places], left)
        order = np.argsort(origins)
        if places:
            matrix = sparse.hstack([sparse.csc_array(np.asarray(dense.values).T), matrix], "csc")[:, order]
        index_of = np.argsort(order).tolist()
        categories = {index_of[index]: levels for index, levels in dense.categories.items()}
        for index, place in enumerate(left.tolist(), len(places)):
            if place in self._nominal:
                categories[index_of[index]] = self._nominal[place]
        ignored = [IgnoredColumn(name=self._all_names[place], reason=why) for place, why in self._ignored.items()]
        return Columns(
            [self._all_names[place] for place in origins[order].tolist()],
            SparseValues.of(matrix),
            categories,
            {index_of[index]: duration for index, duration in dense.dates.items()},
            {index_of[index]: unit for index, unit in dense.units.items()},
            ignored + dense.ignored,
        )

    def _spelled(self, upload: Upload, option: str, dense: Mapping[int | None, int]) -> list[str]:
        return [name for name in getattr(upload.options, option) if self._all_names.find(option, name) in dense]

    def _needing_a_look(self, upload: Upload) -> set[int]:
        """Possible identifiers, columns with an infinity, and those whose zero would not stay zero."""
        matrix = self._matrix
        names = self._all_names
        marks = upload.options.missing
        if any(as_numbers([mark]) == [0] for mark in marks):
            return set(range(len(names)))
        full = np.flatnonzero(2 * np.diff(matrix.indptr) > matrix.shape[0])
        ordered = steadily_ordered(matrix[:FEWEST_TELLING_ROWS][:, full].toarray().T)
        infinite = np.searchsorted(matrix.indptr, np.flatnonzero(np.isinf(matrix.data)), "right") - 1
        no_levels = {"", *(marks or MISSING_MARKS)}
        recoded = {
            levels
            for levels in set(map(tuple, self._nominal.values()))
            if no_levels & set(levels) or Levels.sorted(levels, np.arange(0)).names != list(levels)
        }
        return {
            *full[ordered].tolist(),
            *(place for place in full.tolist() if named_as_id(names[place])),
            *infinite.tolist(),
            *(place for place, levels in self._nominal.items() if tuple(levels) in recoded),
        }
