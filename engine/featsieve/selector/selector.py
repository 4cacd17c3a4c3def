"""The engine as a scikit-learn feature selector."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import BaseModel
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsieve.errors import SpecError
from featsieve.execution.in_process import MACHINE_MEMORY, InProcessJob
from featsieve.planning.plan import plan
from featsieve.planning.space_builder import build_space
from featsieve.result import Result
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.selector.caller_data import CallerData
from featsieve.selector.estimator import CallerEstimator
from featsieve.selector.page import Page, page_of
from featsieve.selector.request import described, read_options, spec_of
from featsieve.spec import Spec
from featsieve.types import Bools
from featsieve.warmup import warm_for

Settings = Mapping[str, Any] | BaseModel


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
    scoring : str or scorer, default=None
        As in scikit-learn. None is an estimator's own `score`, or a named criterion's default.
    cv : int, splitter or list of splits, default=None
        As in scikit-learn. None is five shuffled folds that keep groups and copied rows whole, or follow `row_order`.
    n_jobs : int, default=None
        How many cores to use: None is 1, and -1 is all. The answer does not depend on it.
    include, exclude : list of str or int, default=None
        Features that every subset has, and that none has.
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
    task : {"classification", "regression"}, default=None
        None leaves it to the estimator, or else to `y`.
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
    result_ : featsieve.result.Result
        All that a job's result holds, `warnings` included.
    spec_ : featsieve.spec.Spec
        The parameters as they were run, with the defaults filled in.
    table_ : featsieve.data.table.TableInfo
        How `X` and `y` were read, and which columns were set aside.
    n_features_in_ : int
        How many features `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, where `X` had any.
    """

    # As for GroupKFold: rows that belong together must not be parted for want of a request.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        criterion: Any = None,
        search: str | Settings | None = None,
        size: int | Settings | None = None,
        *,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        include: Sequence[int | str] | None = None,
        exclude: Sequence[int | str] | None = None,
        feature_groups: Mapping[str, Sequence[int | str]] | None = None,
        feature_costs: Settings | None = None,
        choose: str | None = None,
        top: int = 1,
        seed: int = 0,
        budget: Settings | None = None,
        validation: bool | Settings | None = None,
        task: str | None = None,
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
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.include = include
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.feature_costs = feature_costs
        self.choose = choose
        self.top = top
        self.seed = seed
        self.budget = budget
        self.validation = validation
        self.task = task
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
        `y` holds classes or numbers. `groups` says which rows belong together, such as a patient's.
        """
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise SpecError("n_jobs", "give a number of cores such as 4, or -1 for all of them")
        validate_data(self, X, y, skip_check_array=True)
        cores = effective_n_jobs(self.n_jobs)
        data = self._read(X, y, groups, sample_weight)
        spec = spec_of(self.get_params(deep=False), data, cores)
        own = isinstance(spec.criterion, CallerEstimator)
        job = InProcessJob(_tried(spec, data) if own else spec, data.table, cores=1 if own else cores)
        warm_for(job.spec)
        result = _run_shown(job) if self.verbose else job.run()
        for subset in (result, *result.by_size, *result.top):
            subset.indices = data.places[subset.indices].tolist()
        self.result_, self.spec_, self.table_ = result, described(job.spec), data.table.info
        self.score_ = result.score
        self.validation_score_ = result.validation.score if result.validation else None
        self.support_ = np.isin(np.arange(data.X.shape[1]), result.indices)
        of_the_table = data.table.info.warnings if hasattr(X, "columns") else []
        for warning in result.warnings:
            if warning in of_the_table or (own and "could not be scored" in warning):
                warnings.warn(warning, stacklevel=2)
        return self

    def _read(self, X: Any, y: Any, groups: Any, weights: Any) -> CallerData:
        if not hasattr(X, "columns"):
            # A list's numbers would become text if it also held some.
            kind = object if isinstance(X, list | tuple) else None
            X = check_array(X, "csc", dtype=kind, ensure_all_finite=False, ensure_min_samples=2, estimator=self)
        if weights is not None and np.array_equal(np.asarray(weights), np.ones(X.shape[0])):
            weights = None
        return CallerData.of(X, y, read_options(self.get_params(deep=False)), groups, weights)

    def transform(self, X: Any) -> Any:
        """The kept columns as they came. With no `set_output`, a frame gives an array, as in scikit-learn."""
        if hasattr(X, "columns"):
            check_is_fitted(self)
            validate_data(self, X, skip_check_array=True, reset=False)
            chosen = _safe_indexing(X, np.flatnonzero(self.support_), axis=1)
            return chosen if _get_output_config("transform", self)["dense"] != "default" else np.asarray(chosen)
        return super().transform(X)

    def report(self, X: Any = None, y: Any = None) -> Page:
        """The HTML report, as text that a notebook displays. Given the table again, it also plots the rows."""
        check_is_fitted(self)
        table = None if X is None else self._read(X, y, None, None).table
        return page_of(self.spec_, self.result_, self.table_, table)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        if isinstance(self.criterion, BaseEstimator) and not isinstance(self.criterion, Pipeline):
            own = get_tags(self.criterion).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = own.allow_nan, own.sparse
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _tried(spec: Spec, data: CallerData) -> Spec:
    """A fit is timed only to plan a budget in seconds or to refuse a hopeless search, so no other answer varies."""
    assert isinstance(spec.criterion, CallerEstimator)
    info, against_clock = data.table.info, bool(spec.budget and spec.budget.seconds)
    features = np.unique(np.concatenate(build_space(spec, info).members))
    spec.criterion.resolve(info).try_out(features)
    if not (against_clock or isinstance(spec.search, Exhaustive)):
        return spec
    timed = features[: spec.size if isinstance(spec.size, int) else 10]
    measured = spec.model_copy(update={"criterion": spec.criterion.measured(timed)})
    plan(measured, info, memory_limit=MACHINE_MEMORY)
    return measured if against_clock else spec


def _run_shown(job: InProcessJob) -> Result:
    from featsieve_service.cli.progress import Status

    status = Status(quiet=False)
    with status.shown():
        result = job.run(status.show_job)
    status.note(
        f"Chose {len(result.features)} features, with J = {result.score:.6g}, in {result.evaluations:,} evaluations."
    )
    return result
