"""Trial fits of a caller's estimator: before a search, to learn how to feed it, and after one in which it failed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer

from featsieve.data.rows.samples import Samples, Split
from featsieve.errors import SpecError
from featsieve.findings import Finding, about_columns
from featsieve.selector.caller_data import CallerData
from featsieve.selector.cells import ZERO, Blank, is_frame
from featsieve.selector.estimators.boosters import must_be_told_of_text, stops_early
from featsieve.selector.estimators.criterion import CallerEstimator
from featsieve.selector.estimators.fitting import own_score
from featsieve.selector.estimators.layout import lists_columns
from featsieve.selector.estimators.parts import final_step, parts_of
from featsieve.selector.estimators.setup import Setup
from featsieve.types import Ints
from featsieve.wording import listing

_PLAIN_COLUMNS = 5
"""So many columns of numbers are tried beside those with text, dates or gaps."""
_TRIED_ROWS = 2000
"""A larger table is tried on a sample of so many rows, which shows the same faults sooner."""
_ARRAY_LIBRARIES = {"sklearn", "lightgbm", "xgboost"}


def tried_out(criterion: CallerEstimator, features: Ints, in_place: bool) -> Setup:
    """The quickest setup under which the estimator takes any subset of these features.

    Refuses an estimator that fails on text or gaps, or on anything, since a search would pass over what it fails on.
    """
    split = _trial_split(criterion)
    plain, awkward = _plain_and_awkward(criterion.setup.data, features)
    several = np.union1d(plain, awkward)
    partly_working: list[Setup] = []
    failures: list[tuple[Setup, str]] = []
    for setup in _setups(criterion.setup, features, in_place):
        if cause := _failure(setup, several, split):
            failures.append((setup, cause))
        elif any(_failure(setup, alone, split) for alone in (features[:1], features[-1:])):
            partly_working.append(setup)
        else:
            return setup
    if partly_working:
        return partly_working[0]

    setup, cause = failures[0]
    _refuse_wrapped_stopping(setup.estimator, cause)
    if len(awkward) and not (len(plain) and _failure(setup, plain, split)):
        names = listing([setup.data.table.info.features[feature].name for feature in awkward])
        raise SpecError(
            "criterion",
            f"it fails on the columns with text, dates or gaps, {names} ({cause}); put an encoder or an imputer "
            "before it in a Pipeline, exclude them, or use a named criterion such as 'logistic'",
        )
    if _failure(setup, features[:1], split) and _failure(setup, features, split):
        raise SpecError("criterion", f"it cannot be fitted and scored by {criterion.scorer} ({cause})")
    return setup


def forced_columns(criterion: CallerEstimator, chosen: Ints, included: Ints, features: Ints) -> list[Finding]:
    """The chosen features without which the estimator fails, even where another of `features` takes their place."""
    setup = criterion.setup
    split = _trial_split(criterion)
    others = np.setdiff1d(features, chosen)
    forced = []
    for feature in np.setdiff1d(chosen, included):
        rest = chosen[chosen != feature]
        subsets = [rest, np.union1d(rest, others[:1]), np.union1d(rest, others[-1:])]
        subsets = [subset for subset in subsets if len(subset)]
        if subsets and all(_failure(setup, subset, split) for subset in subsets):
            forced.append(setup.data.table.info.features[feature].name)
    return about_columns(
        "forced_columns",
        "The estimator fails without these columns, so they were chosen whether they help or not",
        forced,
        "Name them in `include`, or change the estimator so that it does not need them.",
    )


def blanks_of(data: CallerData) -> list[Blank]:
    """One for each column of X."""
    return [Blank.of(data.X, place) for place in range(len(data.names))]


def _setups(setup: Setup, features: Ints, in_place: bool) -> Iterator[Setup]:
    """The ways to feed the estimator, the quickest first."""
    data = setup.data
    layout = setup.layout
    if must_be_told_of_text(setup.estimator):
        layout = replace(layout, text=_text_places(data, features))
    if not in_place and not lists_columns(setup.estimator):
        if _makes_arrays(setup.estimator, setup.scorer) and is_frame(data.X) and all(data.holds_numbers):
            yield setup.on_array()
        yield replace(setup, layout=layout)
    blanks = blanks_of(data)
    # Most models would refuse even a constant text in a column that no subset has, such as an identifier.
    candidates = set(data.places[features].tolist())
    idle_text = {place for place, plain in enumerate(data.holds_numbers) if not plain and place not in candidates}
    if idle_text:
        zeroed = [ZERO if place in idle_text else blank for place, blank in enumerate(blanks)]
        yield replace(setup, layout=replace(layout, blanks=zeroed))
    yield replace(setup, layout=replace(layout, blanks=blanks))


def _text_places(data: CallerData, features: Ints) -> list[int]:
    described = data.table.info.features
    places = [int(data.places[feature]) for feature in features if described[feature].kind == "categorical"]
    return [place for place in places if not data.holds_numbers[place]]


def _makes_arrays(estimator: Any, scorer: Any) -> bool:
    """Whether both are made only of library code that turns a frame of numbers into an array anyway."""
    parts = list(parts_of(estimator)) or [estimator]
    if any(isinstance(part, ColumnTransformer | FunctionTransformer) for part in parts):
        return False
    methods = [getattr(type(part), name, None) for part in parts for name in ("fit", "predict", "transform", "score")]
    code = [each for each in (*methods, scorer) if each not in (None, own_score)]
    return {str(getattr(each, "__module__", "")).partition(".")[0] for each in code} <= _ARRAY_LIBRARIES


def _plain_and_awkward(data: CallerData, features: Ints) -> tuple[Ints, Ints]:
    """A few of the features that are numbers with no gaps, and all of those that are not."""
    described = [data.table.info.features[feature] for feature in features]
    is_awkward = np.array([each.kind != "numeric" or each.missing > 0 for each in described])
    return features[~is_awkward][:_PLAIN_COLUMNS], features[is_awkward]


def _trial_split(criterion: CallerEstimator) -> Split:
    table = criterion.setup.data.table
    samples = Samples.of(table)
    if len(samples) <= _TRIED_ROWS:
        return criterion.cv.resolve(table.info, "cv").splits(samples)[-1]
    # It is tested on the same rows, since others could hold a category that the sample lacks.
    rows = samples.drawn_evenly(_TRIED_ROWS, np.random.default_rng(0))
    return rows, rows


def _failure(setup: Setup, features: Ints, split: Split) -> str | None:
    outcome = setup.fitter(features).scores([split])
    return outcome if isinstance(outcome, str) else None


def _refuse_wrapped_stopping(estimator: Any, cause: str) -> None:
    last = final_step(estimator)
    for part in parts_of(estimator):
        if part is not last and stops_early(part):
            raise SpecError(
                "criterion",
                f"{type(part).__name__} is set to stop early, and inside {type(last).__name__} it cannot be given rows "
                f"to stop on ({cause}); give it alone or at the end of a Pipeline, or fix its number of trees",
            )
