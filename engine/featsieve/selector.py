"""The engine as a scikit-learn feature selector."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsieve.data.building import cell_text, table_from_arrays
from featsieve.errors import SpecError
from featsieve.execution.in_process import InProcessJob
from featsieve.spec import Spec
from featsieve.types import Bools
from featsieve.warmup import warm_for

Settings = Mapping[str, Any] | BaseModel


class SubsetSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the subset of the features that scores best under a criterion J.

    The parameters are the fields of a job, with the same defaults, and give the same subset as the service does.
    Features are named by index or by a data frame's column names; an array's are x0, x1, ...

    Parameters
    ----------
    criterion : str or dict, default="knn"
        What J means: a name, or a dict with `name` and settings, such as ``{"name": "knn", "neighbors": 3}``.
    search : str or dict, default="auto"
        How to look for the best subset: a name, or a dict with `name` and settings.
    size : int or dict, default=None
        How many features to keep: a number, or ``{"min": 2, "max": 8}``. None is any number.
    include, exclude : list of str or int, default=None
        Features that every subset has, and that none has.
    feature_groups : dict, default=None
        Named lists of features that are kept or dropped together.
    feature_costs : dict, default=None
        `per_feature`, `default` and `max_total`: a limit on what the kept features may cost together.
    choose : {"best", "one_standard_error"}, default="best"
        `one_standard_error` keeps the smallest subset within one standard error of the best.
    top : int, default=1
        How many of the best subsets to list in `result_.top`.
    seed : int, default=0
        Seeds the search. It does not change the folds.
    budget : dict, default=None
        `seconds` or `evaluations` after which to stop.
    validation : bool or dict, default=None
        Whether to repeat the selection in outer folds, to estimate future performance. None does so where `auto`
        maximises a classifier's score. Pass False inside a cross-validation of your own.

    Attributes
    ----------
    support_ : ndarray of bool
        Which features are kept.
    score_ : float
        J(S) of the kept subset. The search maximised it, so it does not estimate future performance.
    validation_score_ : float or None
        The estimate of future performance, from held-out rows. None without validation.
    result_ : featsieve.result.Result
        All that a job's result holds, `warnings` included.
    spec_ : featsieve.spec.Spec
        The parameters as they were run, with the defaults filled in.
    n_features_in_ : int
        How many features `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, where `X` had any.
    """

    def __init__(
        self,
        criterion: str | Settings = "knn",
        search: str | Settings = "auto",
        size: int | Settings | None = None,
        *,
        include: Sequence[int | str] | None = None,
        exclude: Sequence[int | str] | None = None,
        feature_groups: Mapping[str, Sequence[int | str]] | None = None,
        feature_costs: Settings | None = None,
        choose: str = "best",
        top: int = 1,
        seed: int = 0,
        budget: Settings | None = None,
        validation: bool | Settings | None = None,
    ) -> None:
        self.criterion = criterion
        self.search = search
        self.size = size
        self.include = include
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.feature_costs = feature_costs
        self.choose = choose
        self.top = top
        self.seed = seed
        self.budget = budget
        self.validation = validation

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search for the best subset.

        `X` is an array, or a pandas or polars frame, and may hold text and missing values. `y` holds class labels.
        `groups` says which rows belong together, such as a patient's; no fold then splits a group.
        """
        spec = self._spec()
        validate_data(self, X, y, skip_check_array=True)
        if not hasattr(X, "columns"):
            # A list's numbers would become text if it also held some.
            kind = object if isinstance(X, list | tuple) else None
            X = check_array(X, dtype=kind, ensure_all_finite=False, ensure_min_samples=2, estimator=self)
        job = InProcessJob(spec, table_from_arrays(X, y, groups=groups))
        warm_for(job.spec)
        self.result_, self.spec_ = job.run(), job.spec
        self.score_ = self.result_.score
        self.validation_score_ = self.result_.validation.score if self.result_.validation else None
        self.support_ = np.isin(np.arange(X.shape[1]), self.result_.indices)
        return self

    def _spec(self) -> Spec:
        given = {name: _plain(value) for name, value in self.get_params(deep=False).items() if value is not None}
        if isinstance(self.criterion, BaseEstimator):
            raise SpecError("criterion", "give a name such as 'knn', or a dict with `name`, not an estimator")
        spec = Spec.model_validate(given)
        if spec.test_dataset:
            raise SpecError("validation.dataset", "only the service has datasets; score a Pipeline on your test set")
        return spec

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _plain(value: Any) -> Any:
    """As JSON would hold it. Parameter grids give NumPy's numbers, and class labels are text in a spec."""
    if isinstance(value, Mapping):
        plain = {str(name): _plain(each) for name, each in value.items()}
        return plain | ({"positive_class": cell_text(plain["positive_class"])} if "positive_class" in plain else {})
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
