"""The time and memory of all that a job does. Its optional work is decided here too, so that the two agree."""

from dataclasses import dataclass, replace

from featsieve.costs import jobs
from featsieve.costs.jobs import PROCESS_BYTES as PROCESS_BYTES
from featsieve.criteria.best_model import BestModel
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.evaluation.problem import ROOMY_BYTES, Effort, SearchProblem, is_fair_price
from featsieve.planning.validation import fold_count, nested_folds, outer_folds, shared_folds, validation_model
from featsieve.searches.base import Stage
from featsieve.searches.given import Given
from featsieve.searches.path.search import PathSearch
from featsieve.spec import Spec, Validation
from featsieve.subsets.space import usual_sizes

_FOLD_EFFORT_SHARE = 0.2
"""Of `auto`'s effort, so that five folds together take as long as the search."""
_SMALL_SELECTION_BYTES = 128 << 20
_MOST_STAND_INS_TRIED = 50
LISTED_STAND_INS = 3
_FAIR_SECONDS = 1.0
"""What measuring the contributions may take, however quick the search."""
_UNNOTICED_SECONDS = 0.002
_UNNOTICED_SHARE = 0.05
"""More stand-ins are tried for as long as that adds only so much to the search."""
_SHUFFLING_FITS = 3
"""Shuffling every chosen feature takes about as long as so many fits."""
_CURVE_SECONDS = 0.4
"""What the held-out scores at other sizes may take over all the folds, or else a share of their searches."""
_CURVE_SHARE = 0.1
_PATH_CURVE_SHARE = 1.0


@dataclass(frozen=True)
class TrialPlan:
    """What is scored on held-out rows besides the chosen subset."""

    all_features: bool
    simple_ranking: bool
    sizes: list[int]
    seconds: float
    """For one fold."""
    memory: float


def in_fold(problem: SearchProblem, rows: int) -> SearchProblem:
    """The same problem on a validation fold's training rows."""
    if ("fold", rows) not in problem.known:
        shape = replace(problem.shape, rows=rows)
        problem.known["fold", rows] = replace(problem, shape=shape, effort_share=_FOLD_EFFORT_SHARE, in_fold=True)
    inner: SearchProblem = problem.known["fold", rows]
    return inner


def stages_of(spec: Spec, problem: SearchProblem) -> list[Stage]:
    """A problem is made for one spec, so this can be kept with it once the search is resolved."""
    if "stages" not in problem.known:
        problem.known["stages"] = spec.search.stages(problem)
    stages: list[Stage] = problem.known["stages"]
    return stages


def effort_of(spec: Spec, problem: SearchProblem) -> Effort:
    """Of the search alone."""
    effort = Effort.of([stage.effort for stage in stages_of(spec, problem)])
    return effort.within(None if spec.search.chooses else problem.budget.evaluations, problem.budget.seconds)


def answer_size(spec: Spec, problem: SearchProblem) -> int:
    """How many free units the answer is expected to have."""
    if isinstance(spec.search, Given):
        return min(max(map(len, spec.search.subsets)), problem.space.count)
    return problem.space.high if spec.criterion.monotone and not spec.search.chooses else problem.typical_size


def explaining_rounds(problem: SearchProblem, size: int, search_seconds: float) -> int:
    """How many subsets to score for each of `size` chosen units: one without it, and one for each stand-in tried."""
    each_round = size * problem.cost(size).edit
    if not size or not problem.wants_extras or each_round > max(search_seconds / 4, _FAIR_SECONDS):
        return 0
    stand_ins = (_UNNOTICED_SECONDS + _UNNOTICED_SHARE * search_seconds) / each_round
    if problem.criterion.compiled:
        stand_ins = max(stand_ins, min(LISTED_STAND_INS, _FAIR_SECONDS / 2 / each_round))
    return 1 + int(min(stand_ins, _MOST_STAND_INS_TRIED))


def shuffling_seconds(problem: SearchProblem, size: int, search_seconds: float) -> float:
    """Where the contributions cannot be had by refitting. 0 where they cannot be had by shuffling either."""
    model = problem.criterion
    if not isinstance(model, CrossValidated) or not model.compiled or not size:
        return 0.0
    train, test = model.cv.fold_rows(problem.shape.rows, problem.shape.groups)
    seconds = _SHUFFLING_FITS * model.trial_cost(problem.shape, train, test, problem.columns_of(size))[0]
    return seconds if problem.choose == "search" or seconds <= max(search_seconds / 2, _FAIR_SECONDS) else 0.0


def all_features_seconds(spec: Spec, problem: SearchProblem, search_seconds: float) -> float:
    """0 where J of all the features is not worth its cost. A path's own score of them tells more."""
    cost = problem.criterion.cost(problem.shape, problem.columns_of(problem.space.count))
    if isinstance(spec.search, PathSearch):
        search_seconds /= 10
    return cost.fresh if problem.wants_extras and is_fair_price(cost.fresh, cost.memory, search_seconds) else 0.0


def _preparing_seconds(problem: SearchProblem) -> float:
    shape = problem.shape
    seconds = jobs.START_SECONDS + jobs.FEATURE_SECONDS * len(problem.info.features) + jobs.ROW_SECONDS * shape.rows
    seconds += jobs.RELEVANCE_SECONDS * stored_bytes(problem.info) / 8
    if problem.wants_scores and problem.criterion.holds_every_column(shape):
        seconds += problem.criterion.preparing_seconds(shape, shape.columns)
    return seconds


def selection_seconds(spec: Spec, problem: SearchProblem) -> float:
    """The search on all the rows, and all that its result holds but the validation."""
    searching = effort_of(spec, problem).seconds
    size = answer_size(spec, problem)
    rounds = min(explaining_rounds(problem, size, searching), 1 + problem.space.count - size)
    explaining = rounds * size * problem.cost(size).edit or shuffling_seconds(problem, size, searching)
    return _preparing_seconds(problem) + searching + explaining + all_features_seconds(spec, problem, searching)


def _training_rows(spec: Spec, problem: SearchProblem) -> int:
    folds = outer_folds(spec)
    return round(folds[0].fold_rows(problem.shape.rows, None)[0]) if folds else problem.shape.rows


def trial_plan(spec: Spec, problem: SearchProblem) -> TrialPlan:
    model = validation_model(spec)
    space = problem.space
    train = _training_rows(spec, problem)
    searching = effort_of(spec, in_fold(problem, train) if nested_folds(spec) else problem).seconds
    path = spec.search.plan(problem) if isinstance(spec.search, PathSearch) else None

    def cost(size: int) -> tuple[float, float]:
        return model.trial_cost(problem.shape, train, problem.shape.rows / 5, problem.columns_of(size))

    chosen, memory = cost(answer_size(spec, problem))
    if path and shared_folds(spec):
        return TrialPlan(True, not path.is_slow, path.sizes, chosen if path.is_slow else 2 * chosen, memory)

    whole, whole_memory = cost(path.held if path else space.count)
    if path:
        all_features = whole_memory <= ROOMY_BYTES
        sizes = path.sizes if all_features else path.sizes[:-1]
    else:
        all_features = is_fair_price(whole, whole_memory, max(searching, 3 * chosen))
        sizes = [size for size in usual_sizes(space.high) if size >= space.smallest]
    allowed = max(_CURVE_SECONDS / (fold_count(spec) or 1), searching * (_PATH_CURVE_SHARE if path else _CURVE_SHARE))
    # Every other size goes, counted from the largest. The usual models are quick enough for all.
    while not (path and isinstance(model, BestModel)) and sum(cost(size)[0] for size in sizes) > allowed:
        if len(sizes) <= 3:
            sizes = sizes if path else []
            break
        sizes = sizes[::-2][::-1]
    seconds = 2 * chosen + sum(cost(size)[0] for size in sizes)
    if not all_features:
        return TrialPlan(False, True, sizes, seconds, memory)
    return TrialPlan(True, True, sizes, seconds if path else seconds + whole, max(memory, whole_memory))


def fold_seconds(spec: Spec, problem: SearchProblem) -> float:
    """Of repeating the selection in one fold, and scoring it there."""
    inner = in_fold(problem, _training_rows(spec, problem))
    return _preparing_seconds(inner) + effort_of(spec, inner).seconds + trial_plan(spec, problem).seconds


def own_task_seconds(spec: Spec, problem: SearchProblem) -> float:
    """The selection on all the rows, with the validation that needs no other selection."""
    trials = 1 if spec.test_dataset else shared_folds(spec)
    return selection_seconds(spec, problem) + (trials * trial_plan(spec, problem).seconds if trials else 0)


def job_seconds(spec: Spec, problem: SearchProblem) -> float:
    folds = nested_folds(spec)
    return own_task_seconds(spec, problem) + (folds * fold_seconds(spec, problem) if folds else 0)


def stored_bytes(info: TableInfo) -> int:
    return 8 * info.rows * len(info.features) if info.nonzeros is None else 16 * info.nonzeros


def _selection_bytes(spec: Spec, problem: SearchProblem) -> float:
    """One selection, on all the rows or on a fold's, with its model and its search."""
    effort = effort_of(spec, problem)
    info = problem.info
    scoring = problem.cost(min(effort.largest, problem.space.count)).memory
    if all_features_seconds(spec, problem, effort.seconds):
        scoring = max(scoring, problem.cost(problem.space.count).memory)
    searching = max(stage.search.working_bytes(problem) for stage in stages_of(spec, problem))
    validating = trial_plan(spec, problem).memory if isinstance(spec.validation, Validation) else 0
    is_annotated = info.row_group or info.row_order or info.row_weight
    rows = problem.shape.rows * (jobs.ANNOTATED_ROW_BYTES if is_annotated else jobs.ROW_BYTES)
    if isinstance(spec.search, PathSearch):
        # It lets go of its models before any subset gets its J. A named model's scorer then keeps its folds.
        kept = 0 if isinstance(spec.criterion, BestModel) else scoring
        return rows + max(searching, scoring, kept + validating)
    return rows + scoring + max(searching, validating)


def kept_selections(spec: Spec, problem: SearchProblem) -> int:
    """How many a worker keeps at once. It has use for a second only where folds change hands, or share out shards."""
    return 2 if nested_folds(spec) and _selection_bytes(spec, problem) < _SMALL_SELECTION_BYTES else 1


def job_bytes(spec: Spec, problem: SearchProblem, test_bytes: float) -> float:
    """The most that a worker needs. A test set is held as it is, conformed, and joined to a copy of the table."""
    rows = problem.shape.rows * (jobs.DESIGN_ROW_BYTES + jobs.SPLIT_ROW_BYTES * fold_count(spec))
    features = jobs.FEATURE_BYTES * len(problem.info.features)
    tables = stored_bytes(problem.info) * (2 if test_bytes else 1) + 3 * test_bytes
    return PROCESS_BYTES + tables + rows + features + kept_selections(spec, problem) * _selection_bytes(spec, problem)


def checkpoint_bytes(spec: Spec, problem: SearchProblem) -> float:
    """What a slice may have to save: the search's state, and the subsets that it lists."""
    space = problem.space
    largest = min(effort_of(spec, problem).largest, space.high) + space.included
    state = max(stage.search.state_bytes(problem) for stage in stages_of(spec, problem))
    return state + spec.top * (jobs.LISTED_SUBSET_BYTES + jobs.LISTED_FEATURE_BYTES * largest)
