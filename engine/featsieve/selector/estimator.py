"""A caller's own estimator as a criterion. It is fitted as it is, to the chosen columns as they came."""

import time
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
import sklearn
from pydantic import PrivateAttr
from sklearn.utils.parallel import Parallel, delayed

from featsieve.criteria.base import Cost, Scorer, Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.fold import Trial
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError, SpecError
from featsieve.selector.caller_data import CallerData
from featsieve.selector.fitting import Fitter, final_step, ignores_column_names, narrowed
from featsieve.steps import Steps, at_once
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.types import Floats, Ints
from featsieve.wording import listing

_NOMINAL_FIT_SECONDS = 0.004
_TRIED_COLUMNS = 5


class CallerEstimator(CrossValidated):
    name: Literal["estimator"] = "estimator"
    scale: Literal["standard", "none"] = "none"
    estimator: str
    """What the caller gave, in words."""
    scorer: str
    fit_seconds: float = _NOMINAL_FIT_SECONDS
    """What effort is planned by. It is measured only where the answer may depend on the clock anyway."""

    tasks = ("classification", "regression")
    weighs_rows, compiled = True, False

    _estimator: Any = PrivateAttr()
    _scorer: Any = PrivateAttr()
    _data: CallerData = PrivateAttr()
    _processes: int = PrivateAttr()

    @staticmethod
    def of(estimator: Any, scorer: Any, scoring: str, data: CallerData, processes: int) -> "CallerEstimator":
        criterion = CallerEstimator(estimator=repr(estimator), scorer=scoring)
        criterion._estimator, criterion._scorer = estimator, scorer
        criterion._data = data.as_array() if ignores_column_names(estimator, scorer) else data
        criterion._processes = processes
        return criterion

    def fitter(self, features: Ints) -> Fitter:
        """With no feature, for a model that knows only the labels."""
        data, estimator = self._data, self._estimator
        if not len(features):
            return Fitter(estimator, None, data.y, data.table.weights, self._scorer).uninformed()
        try:
            estimator = narrowed(estimator, data.places[features], data.names)
        except (KeyError, IndexError) as error:
            raise SpecError("criterion", f"its ColumnTransformer lists a column that X lacks: {error}") from None
        return Fitter(estimator, data.columns(features), data.y, data.table.weights, self._scorer)

    def try_out(self, features: Ints) -> None:
        """Refuse an estimator that fails on text or gaps, or on anything. A search would pass over what it fails on."""
        info, split = self._data.table.info, self.cv.splits(Samples.of(self._data.table))[-1]
        awkward = np.array([info.features[at].kind != "numeric" or info.features[at].missing > 0 for at in features])
        plain = features[~awkward][:_TRIED_COLUMNS]

        def failure(tried: Ints) -> str | None:
            return outcome if isinstance(outcome := self.fitter(tried).scores([split]), str) else None

        if not (cause := failure(np.union1d(plain, features[awkward]))):
            return
        if awkward.any() and not (len(plain) and failure(plain)):
            names = listing([info.features[at].name for at in features[awkward]])
            raise SpecError(
                "criterion",
                f"it fails on the columns with text, dates or gaps, {names} ({cause}); put an encoder or an imputer "
                "before it in a Pipeline, exclude them, or use a named criterion such as 'logistic'",
            )
        if failure(features[:1]) and failure(features):
            raise SpecError("criterion", f"it cannot be fitted and scored by {self.scorer} ({cause})")

    def measured(self, features: Ints) -> Self:
        """A copy that knows how long a fit to these features takes."""
        rows, start = np.arange(len(self._data.y)), time.perf_counter()
        self.fitter(features).scores([(rows[rows % 5 > 0], rows[::5])])
        return self.model_copy(update={"fit_seconds": (time.perf_counter() - start) / self._processes})

    @property
    def scoring_name(self) -> str:
        return self.scorer

    @property
    def has_importances(self) -> bool:
        return True

    def fill_in(self, info: TableInfo, field: str) -> None:
        pass

    def column_bytes(self, shape: Shape) -> float:
        return 0

    def fold_cost(self, train: float, test: float, classes: int, size: float) -> Cost:
        return Cost(self.fit_seconds * 1e9, self.fit_seconds * 1e9, 0, 0)

    def prepare(self, design: Design) -> Scorer:
        return EstimatorScorer(self, design, self._processes)

    def trial(self, design: Design, split: Split, columns: Ints) -> Steps[Trial]:
        fitter = self.fitter(np.unique(design.features[columns]))
        train, test = (design.samples.rows[places] for places in split)
        try:
            model = fitter.fit(train)
            predicted = model.predict(fitter.rows(test))
        except Exception:
            return at_once(Trial(np.zeros(len(test), int), lambda _: np.nan))
        if design.classes:
            predicted = (np.ravel(predicted)[:, None] == self._data.class_values(design.classes)).argmax(axis=1)

        def score(factors: Floats | None) -> float:
            try:
                return fitter.score(model, test if factors is None else test[factors > 0])
            except Exception:
                return np.nan

        return at_once(Trial(np.ravel(predicted), score))


class EstimatorScorer(Scorer):
    def __init__(self, criterion: CallerEstimator, design: Design, processes: int) -> None:
        self._criterion, self._design, self._processes = criterion, design, processes
        rows = design.samples.rows
        self._splits = [(rows[train], rows[test]) for train, test in criterion.cv.splits(design.samples)]

    @property
    def pieces_at_once(self) -> int:
        return 1 if self._processes == 1 else 16 * self._processes

    def _fitter(self, columns: Ints) -> Fitter:
        return self._criterion.fitter(np.unique(self._design.features[columns[columns >= 0]]))

    def _by_fold(self, subsets: Iterable[Ints], count: int) -> Floats:
        """Subsets x folds. The last few subsets go to the processes fold by fold, so that none is left waiting."""
        whole, folds = count - count % self._processes, len(self._splits)
        calls = (
            (fitter, splits)
            for place, fitter in enumerate(map(self._fitter, subsets))
            for splits in ([self._splits] if place < whole else [[split] for split in self._splits])
        )
        # Its parameters were checked when it was tried out.
        with sklearn.config_context(skip_parameter_validation=True):
            if self._processes == 1:
                outcomes = [fitter.scores(splits) for fitter, splits in calls]
            else:
                outcomes = Parallel(self._processes)(delayed(Fitter.scores)(*call) for call in calls)
        scores = list[float]()
        for place, outcome in enumerate(outcomes):
            if isinstance(outcome, str):
                self.failure, outcome = outcome, [np.nan] * (folds if place < whole else 1)
            scores += outcome
        return np.reshape(scores, (count, folds))

    def score_moves(self, moves: Moves) -> Floats:
        scores: Floats = self._by_fold(moves.afresh().edits, moves.total).mean(axis=1)
        return scores

    def fold_scores(self, columns: Ints) -> Steps[Floats]:
        return at_once(self._by_fold([columns], 1)[0])

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        features, places, widths = np.unique(self._design.features[columns], return_inverse=True, return_counts=True)
        try:
            model = final_step(self._criterion.fitter(features).fit(self._design.samples.rows))[1]
        except Exception as error:
            raise SearchError(f"The estimator could not be fitted: {error}") from error
        own = getattr(model, "feature_importances_", None)
        if own is None and hasattr(model, "coef_") and isinstance(model.coef_, np.ndarray):
            own = (np.atleast_2d(model.coef_) ** 2).sum(axis=0)
        # A pipeline may have made more columns, or fewer, and then they cannot be traced to features.
        return at_once(None if own is None or len(own) != len(features) else (own / widths)[places])

    def empty_score(self) -> float:
        scores = self._fitter(NOTHING).scores(self._splits)
        return 0.0 if isinstance(scores, str) else float(np.nan_to_num(np.mean(scores)))
