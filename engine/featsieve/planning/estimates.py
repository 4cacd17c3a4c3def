"""The time and memory of all that a job does. Its optional work is decided here too, so that the two agree."""

from dataclasses import dataclass, replace

from featsieve.data.table import TableInfo
from featsieve.evaluation.problem import Effort, SearchProblem, is_fair_price
from featsieve.planning.validation import fold_count, outer_folds, validation_model
from featsieve.searches.base import Stage
from featsieve.searches.given import Given
from featsieve.spec import Spec, Validation
from featsieve.subsets.space import usual_sizes

_FOLD_EFFORT_SHARE = 0.2
PROCESS_BYTES = 450 << 20
"""A worker at rest, and the small tables and scorers that it keeps for later jobs."""
_ROW_BYTES = 110
_ROW_SECONDS = 0.15e-6
"""A selection's lists of rows and their weights, and dealing them into folds."""
_SMALL_SELECTION_BYTES = 128 << 20
_START_SECONDS = 0.003
_RANKING_SECONDS = 3e-9
"""For each cell's part in its column's F statistic."""
_MOST_STAND_INS_TRIED = 50
_FAIR_SECONDS = 1.0
_CURVE_SECONDS = 0.4
"""What the held-out scores at other sizes may take over all the folds, or a tenth of their searches."""


@dataclass(frozen=True)
class TrialPlan:
    """What is scored on held-out rows besides the chosen subset and its simple rival."""

    all_features: bool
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
    return problem.space.high if spec.criterion.monotone else problem.typical_size


def explaining_rounds(problem: SearchProblem, size: int, search_seconds: float) -> int:
    """How many subsets to score for each of `size` chosen units: one without it, and one for each stand-in tried."""
    each_round = size * problem.cost(size).edit
    if not size or not problem.wants_extras or each_round > max(search_seconds / 2, _FAIR_SECONDS):
        return 0
    cheap = (0.002 + search_seconds / 20) / each_round
    listed = min(3, _FAIR_SECONDS / 4 / each_round) if problem.criterion.compiled else 0
    return 1 + int(min(max(cheap, listed), _MOST_STAND_INS_TRIED))


def all_features_seconds(problem: SearchProblem, search_seconds: float) -> float:
    """0 where J of all the features is not worth its cost."""
    cost = problem.criterion.cost(problem.shape, problem.shape.columns)
    return cost.fresh if problem.wants_extras and is_fair_price(cost.fresh, cost.memory, search_seconds) else 0.0


def _preparing_seconds(problem: SearchProblem) -> float:
    criterion, shape, info = problem.criterion, problem.shape, problem.info
    whole = problem.wants_scores and criterion.holds_every_column(shape)
    ranking = stored_bytes(info) / 8 * _RANKING_SECONDS + shape.rows * _ROW_SECONDS
    return (
        _START_SECONDS + ranking + 2e-6 * len(info.features) + criterion.preparing_seconds(shape, shape.columns * whole)
    )


def selection_seconds(spec: Spec, problem: SearchProblem) -> float:
    """The search on all the rows, and all that its result holds but the validation."""
    searching, size = effort_of(spec, problem).seconds, answer_size(spec, problem)
    rounds = min(explaining_rounds(problem, size, searching), 1 + problem.space.count - size)
    explaining = rounds * size * problem.cost(size).edit
    return _preparing_seconds(problem) + searching + explaining + all_features_seconds(problem, searching)


def _training_rows(spec: Spec, problem: SearchProblem) -> int:
    folds, rows = outer_folds(spec), problem.shape.rows
    return round(folds[0].fold_rows(rows, None)[0]) if folds else rows


def trial_plan(spec: Spec, problem: SearchProblem) -> TrialPlan:
    judge, shape, space, train = validation_model(spec), problem.shape, problem.space, _training_rows(spec, problem)
    searching = effort_of(spec, in_fold(problem, train) if fold_count(spec) else problem).seconds

    def cost(size: int) -> tuple[float, float]:
        return judge.trial_cost(shape, train, shape.rows / 5, problem.columns_of(size))

    (chosen, memory), (whole, whole_memory) = cost(answer_size(spec, problem)), cost(space.count)
    all_features = is_fair_price(whole, whole_memory, max(searching, 3 * chosen))
    sizes = [size for size in usual_sizes(space.high) if size >= space.smallest]
    allowed = max(_CURVE_SECONDS / (fold_count(spec) or 1), searching / 10)
    while sum(cost(size)[0] for size in sizes) > allowed:
        sizes = sizes[(len(sizes) - 1) % 2 :: 2] if len(sizes) > 3 else []
    seconds = 2 * chosen + whole * all_features + sum(cost(size)[0] for size in sizes)
    return TrialPlan(all_features, sizes, seconds, max(memory, whole_memory * all_features))


def fold_seconds(spec: Spec, problem: SearchProblem) -> float:
    inner = in_fold(problem, _training_rows(spec, problem))
    return _preparing_seconds(inner) + effort_of(spec, inner).seconds + trial_plan(spec, problem).seconds


def job_seconds(spec: Spec, problem: SearchProblem) -> float:
    seconds = selection_seconds(spec, problem)
    if fold_count(spec):
        return seconds + fold_count(spec) * fold_seconds(spec, problem)
    return seconds + (trial_plan(spec, problem).seconds if spec.test_dataset else 0)


def stored_bytes(info: TableInfo) -> int:
    return 8 * info.rows * len(info.features) if info.nonzeros is None else 16 * info.nonzeros


def _selection_bytes(spec: Spec, problem: SearchProblem) -> float:
    """One selection, on all the rows or on a fold's, with its model and its search."""
    effort, shape = effort_of(spec, problem), problem.shape
    scoring = problem.cost(min(effort.largest, problem.space.count)).memory
    if all_features_seconds(problem, effort.seconds):
        scoring = max(scoring, spec.criterion.cost(shape, shape.columns).memory)
    searching = max(stage.search.working_bytes(problem) for stage in stages_of(spec, problem))
    judging = trial_plan(spec, problem).memory if isinstance(spec.validation, Validation) else 0
    annotated = any((problem.info.row_group, problem.info.row_order, problem.info.row_weight))
    return scoring + max(searching, judging) + shape.rows * (_ROW_BYTES + 50 * annotated)


def kept_selections(spec: Spec, problem: SearchProblem) -> int:
    """How many a worker keeps at once. It has use for a second only where folds change hands, or share out shards."""
    return 2 if fold_count(spec) and _selection_bytes(spec, problem) < _SMALL_SELECTION_BYTES else 1


def job_bytes(spec: Spec, problem: SearchProblem, test_bytes: float) -> float:
    # Each split of the rows lists them all, and each feature is described by a few Python objects.
    described = problem.shape.rows * (20 + 8 * fold_count(spec)) + 2500 * len(problem.info.features)
    tables = stored_bytes(problem.info) * (2 if test_bytes else 1) + 3 * test_bytes
    return PROCESS_BYTES + tables + described + kept_selections(spec, problem) * _selection_bytes(spec, problem)


def checkpoint_bytes(spec: Spec, problem: SearchProblem) -> float:
    """What a slice may have to save: the search's state, and the subsets that it lists."""
    largest = min(effort_of(spec, problem).largest, problem.space.count) + problem.space.included
    state = max(stage.search.state_bytes(problem) for stage in stages_of(spec, problem))
    return state + spec.top * (100 + 12 * min(largest, problem.space.high + problem.space.included))
