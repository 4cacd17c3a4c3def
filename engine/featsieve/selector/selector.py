"""The engine as a scikit-learn feature selector."""

import html
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import BaseModel
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsieve.errors import SpecError
from featsieve.report.model_code import SelectorData
from featsieve.result import Result
from featsieve.selector.caller_data import CallerData, read_like
from featsieve.selector.cells import columns_of, is_frame, library_of
from featsieve.selector.estimators.boosters import stops_early
from featsieve.selector.estimators.fitting import weight_parameter
from featsieve.selector.estimators.layout import Layout
from featsieve.selector.estimators.parts import final_step, unfitted
from featsieve.selector.estimators.trying import blanks_of
from featsieve.selector.request import is_estimator, read_options, spec_of
from featsieve.selector.saving import described, restored, stored
from featsieve.selector.searching import Searcher
from featsieve.types import Bools, Ints, Json

Settings = Mapping[str, Any] | BaseModel

_OF_AN_ESTIMATOR = ("failed_subsets", "forced_columns")


class HtmlReport(str):
    """A whole HTML page. A notebook shows it in a frame, so that its styles stay its own."""

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="width: 100%; height: 48rem; border: 0"></iframe>'


class SubsetSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps a subset of the features: by default those that hold up on new rows, or else the best under a criterion J.

    The parameters are the fields of a job and of an upload, with the same defaults, and give the same subset as the
    service does. Features are named by index or by a data frame's column names; an array's are x0, x1, ...

    Parameters
    ----------
    criterion : estimator, str or dict, default=None
        What J means: any scikit-learn estimator or Pipeline, a name, or a dict with `name` and settings, such as
        ``{"name": "knn", "neighbors": 3}``. None chooses one from the table.
    search : str or dict, default=None
        How to look for the subset: a name, or a dict with `name` and settings. None is "robust", or "auto" where a
        criterion is given.
    size : int or dict, default=None
        How many features to keep: a number, or ``{"min": 2, "max": 8}``. None is any number.
    tolerance : float, default=None
        How much held-out score to give up for a smaller subset, in the scoring's units. None is nothing that matters.
    scoring : str or scorer, default=None
        As in scikit-learn. None is an estimator's own `score`, or a named criterion's default.
    cv : int, splitter or list of splits, default=None
        As in scikit-learn. None is five shuffled folds that keep groups and copied rows whole, or follow `row_order`.
    n_jobs : int, default=None
        How many cores to use: None is 1, and -1 is all. The answer does not depend on it.
    include, exclude : list of str or int, default=None
        Features that every subset has, and that none has.
    incumbent : list of str or int, default=None
        The features in use today. They stay the answer unless another subset is clearly better or smaller.
    feature_groups : dict, default=None
        Named lists of features that are kept or dropped together.
    feature_costs : dict, default=None
        `per_feature`, `default` and `max_total`: a limit on what the kept features may cost together.
    choose : {"best", "one_standard_error", "bic", "aic", "search"}, default=None
        Which of the subsets found to keep. None is the search's own choice where it makes one, and else the best.
    top : int, default=1
        How many of the best subsets to list in `result_.top`.
    seed : int, default=0
        Seeds the search. It does not change the folds.
    budget : dict, default=None
        `seconds` or `evaluations` after which to stop.
    validation : bool or dict, default=None
        Whether to repeat the selection in outer folds, to estimate future performance. None does so under "robust"
        and "auto". Pass False inside a cross-validation of your own.
    target_scale : {"linear", "trimmed", "scaled", "log", "classes"}, default=None
        The scale on which a numeric `y` is scored. None suits it to `y`, or is "linear" with a criterion or scoring.
    left_out : {"drop", "blank"}, default="drop"
        "blank" makes `transform` keep every column in its place, with one constant in each that is not chosen. That
        is for a Pipeline whose model names or counts columns.
    task : {"classification", "regression", "survival"}, default=None
        None leaves it to the estimator, or else to `y`.
    event : str, default=None
        For a data frame: the column that says whether each time in `y` ended in an event or was censored.
    ignore, keep, categorical, missing : list of str, default=None
        For a data frame, as for an upload.
    date_order : {"dmy", "mdy", "ymd"}, default=None
        For a data frame with dates written as text, such as 01/02/03.
    row_group, row_order, row_weight : str, default=None
        For a data frame: the columns that group the rows, put them in time order and weigh them.
    verbose : bool, default=False
        Whether to show the progress on standard error.

    Attributes
    ----------
    support_ : ndarray of bool
        Which features are kept.
    score_ : float
        J(S) of the kept subset. The rows that chose it also scored it, so it does not estimate future performance.
    validation_score_ : float or None
        The estimate of future performance, from held-out rows. None without validation.
    result_ : featsieve.Result
        All that a job's result holds, `findings` included.
    spec_ : featsieve.Spec
        The parameters as they were run, with the defaults filled in.
    table_ : featsieve.data.table.TableInfo
        How `X` and `y` were read, and which columns were set aside.
    n_features_in_ : int
        How many features `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, where `X` had any.
    """

    # A pickle names the class by this, which no move of the code changes.
    __module__ = "featsieve"
    # As for GroupKFold: rows that belong together must not be parted for want of a request.
    __metadata_request__fit: ClassVar = {"groups": True}

    _container: str | None = None
    """What `set_output` was last given."""
    _layout: Layout | None = None
    """How the caller's model gets the chosen columns."""
    _for_code: Mapping[str, Any] = MappingProxyType({})
    """What the report's code must know of X and y: the other fields of `SelectorData`."""

    def __init__(
        self,
        criterion: Any = None,
        search: str | Settings | None = None,
        size: int | Settings | None = None,
        *,
        tolerance: float | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        include: Sequence[int | str] | None = None,
        exclude: Sequence[int | str] | None = None,
        incumbent: Sequence[int | str] | None = None,
        feature_groups: Mapping[str, Sequence[int | str]] | None = None,
        feature_costs: Settings | None = None,
        choose: str | None = None,
        top: int = 1,
        seed: int = 0,
        budget: Settings | None = None,
        validation: bool | Settings | None = None,
        target_scale: str | None = None,
        left_out: str = "drop",
        task: str | None = None,
        event: str | None = None,
        ignore: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        missing: Sequence[str] | None = None,
        date_order: str | None = None,
        row_group: str | None = None,
        row_order: str | None = None,
        row_weight: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.search = search
        self.size = size
        self.tolerance = tolerance
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.include = include
        self.exclude = exclude
        self.incumbent = incumbent
        self.feature_groups = feature_groups
        self.feature_costs = feature_costs
        self.choose = choose
        self.top = top
        self.seed = seed
        self.budget = budget
        self.validation = validation
        self.target_scale = target_scale
        self.left_out = left_out
        self.task = task
        self.event = event
        self.ignore = ignore
        self.keep = keep
        self.categorical = categorical
        self.missing = missing
        self.date_order = date_order
        self.row_group = row_group
        self.row_order = row_order
        self.row_weight = row_weight
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search for the subset.

        `X` is an array, a sparse matrix, or a pandas or polars frame, and may hold text, dates and missing values.
        `y` holds classes, numbers, or survival times as scikit-survival's structured array does. `groups` says which
        rows belong together, such as a patient's.
        """
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise SpecError("n_jobs", "give a number of cores such as 4, or -1 for all of them")
        if self.left_out not in ("drop", "blank"):
            raise SpecError("left_out", "it must be 'drop' or 'blank'")
        validate_data(self, X, y, skip_check_array=True)
        cores = effective_n_jobs(self.n_jobs)
        data = self._read(X, y, groups, sample_weight)
        asked = spec_of(self.get_params(deep=False), data, cores)
        spec, result, layout = Searcher(data.table, cores, self.verbose).run(asked, self.scoring, self._blanks)
        if layout is None and self._blanks:
            layout = Layout(data.names, library_of(data.X), blanks_of(data))

        self._layout = layout
        self._for_code = self._needs_of_code(data, y, result)
        _count_as_x_does(result, data.places)
        self.result_ = result
        self.spec_ = described(spec)
        self.table_ = data.table.info
        self.score_ = result.score
        self.validation_score_ = result.validation.score if result.validation else None
        self.support_ = np.isin(np.arange(len(data.names)), result.indices)

        for finding in result.findings:
            is_of_the_frame = is_frame(X) and finding in self.table_.findings
            if is_of_the_frame or (finding.code in _OF_AN_ESTIMATOR and not result.compiled):
                warnings.warn(finding.message, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns as they came. With no `set_output`, a frame gives an array, as in scikit-learn.

        Under `left_out="blank"` it is `model_input`.
        """
        check_is_fitted(self)
        if self._blanks:
            return self.model_input(X)
        if not is_frame(X):
            return super().transform(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        chosen = columns_of(X, self.get_support(indices=True))
        container = self._container or get_config()["transform_output"]
        return np.asarray(chosen) if container == "default" else chosen

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` gives."""
        kept: np.ndarray = super().get_feature_names_out(input_features)
        if not self._blanks:
            return kept
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])
        return np.array(input_features, object)

    def model_for_chosen(self) -> Any:
        """An unfitted copy of your estimator that takes just the chosen columns, as the search fitted it."""
        check_is_fitted(self)
        if not is_estimator(self.criterion):
            raise SpecError("criterion", "it is no estimator; report() gives the code for a named criterion's model")
        model = unfitted(self.criterion)
        if self._layout is None:
            return model
        model = self._layout.estimator_for(model, self.get_support(indices=True))
        if not self._layout.changes_cells:
            return model
        return Pipeline([("columns", FunctionTransformer(self.model_input)), ("model", model)])

    def take_chosen(self, X: Any) -> Any:
        """The chosen columns as they came, a frame's as a frame. `X` has those alone, or all that `fit` saw."""
        places = self.get_support(indices=True)
        X = self._as_table(X, least_rows=1)
        if is_frame(X) and hasattr(self, "feature_names_in_"):
            place_of = {name: place for place, name in enumerate(X.columns)}
            wanted = self.feature_names_in_[places]
            if lacking := [name for name in wanted if name not in place_of]:
                raise ValueError(f"X lacks the chosen columns {lacking}.")
            return columns_of(X, np.array([place_of[name] for name in wanted], int))
        if X.shape[1] == len(places):
            return columns_of(X, np.arange(len(places)))
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but SubsetSelector is expecting {self.n_features_in_} features as "
                f"input, or the {len(places)} that it chose."
            )
        return columns_of(X, places)

    def model_input(self, X: Any) -> Any:
        """What your estimator gets of the chosen columns: for one that names or counts columns, those among blanks."""
        chosen = self.take_chosen(X)
        return self._layout.input_of(chosen, self.get_support(indices=True)) if self._layout else chosen

    def read_chosen(self, X: Any) -> dict[str, np.ndarray]:
        """The chosen columns as a named criterion reads them: numbers and dates as floats, and categories as text."""
        chosen = self.take_chosen(X)
        features = [each for each in self.table_.features if each.name in self.result_.features]
        return read_like(chosen, features, self.table_, read_options(self.get_params(deep=False)))

    def report(self, X: Any = None, y: Any = None) -> HtmlReport:
        """The HTML report, as text that a notebook displays. Given the table again, it also plots the rows."""
        from featsieve.report.content import Report
        from featsieve.report.rendering import report_page

        check_is_fitted(self)
        table = None if X is None else self._read(X, y, None, None).table
        source = SelectorData(self.result_.indices, **self._for_code)
        # Release 0.1.0 saved no description of the table.
        info = getattr(self, "table_", None)
        return HtmlReport(report_page(Report(self.spec_, self.result_, info, table, source=source)))

    def set_output(self, *, transform: str | None = None) -> Self:
        """As in scikit-learn: "pandas" or "polars" makes `transform` give such a frame."""
        super().set_output(transform=transform)
        if transform is not None:
            self._container = transform
        return self

    @property
    def _blanks(self) -> bool:
        return bool(self.left_out == "blank")

    def _needs_of_code(self, data: CallerData, y: Any, result: Result) -> Json:
        scaled = data.on_scale(result.target_scale)
        y_as_it_came = not self.event and np.array_equal(np.asarray(y).ravel(), data.y)
        prefix = "model__" if self._layout and self._layout.changes_cells else ""
        return {
            "as_they_came": data.are_read_as_they_came(np.array(result.indices, int)),
            "class_values": scaled.class_values(list(scaled.table.info.target_kind.classes)).tolist(),
            "weight_parameter": weight_parameter(self.criterion, prefix),
            "can_be_rebuilt": y_as_it_came and not stops_early(final_step(self.criterion)),
        }

    def _read(self, X: Any, y: Any, groups: Any, weights: Any) -> CallerData:
        X = self._as_table(X, least_rows=2)
        if weights is not None and np.array_equal(np.asarray(weights), np.ones(X.shape[0])):
            weights = None
        return CallerData.of(X, y, read_options(self.get_params(deep=False)), groups, weights)

    def _as_table(self, X: Any, least_rows: int) -> Any:
        if is_frame(X):
            return X
        # A list's numbers would become text if it also held some.
        kind = object if isinstance(X, list | tuple) else None
        return check_array(X, "csc", dtype=kind, ensure_all_finite=False, ensure_min_samples=least_rows, estimator=self)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __getstate__(self) -> Json:
        return stored(self.__dict__)

    def __setstate__(self, state: Json) -> None:
        # An earlier release lacked some parameters, and left the output's container to scikit-learn's own record.
        self.__dict__.update(SubsetSelector().get_params() | restored(state))
        self.set_output(transform=state.get("_sklearn_output_config", {}).get("transform"))

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        return copy.set_output(transform=self._container)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        if isinstance(self.criterion, BaseEstimator) and not isinstance(self.criterion, Pipeline):
            own = get_tags(self.criterion).input_tags
            tags.input_tags.allow_nan = own.allow_nan
            tags.input_tags.sparse = own.sparse
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _count_as_x_does(result: Result, places: Ints) -> None:
    """The engine's indices count the features, and so not the columns that were set aside."""
    for subset in (result, result.without_suspects, *result.by_size, *result.top):
        if subset is not None:
            subset.indices = places[subset.indices].tolist()
