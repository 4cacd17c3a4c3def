"""What big tables rely on, shown on small ones: sampling, pauses, freed memory, estimates and refusals."""

import gc
import json
import weakref
from itertools import zip_longest

import numpy as np
import pytest

from benchmarks.planted import Planted
from featsieve.criteria.distance import scorers as distance_scorers
from featsieve.criteria.fitting import logistic
from featsieve.data.columns.design import Design
from featsieve.data.table import ClassCount, Feature, TableInfo
from featsieve.errors import SpecError
from featsieve.evaluation import long_work
from featsieve.execution import tasks
from featsieve.execution.progress import FILLED_UP, result_so_far
from featsieve.planning.plan import plan
from featsieve.spec import Spec
from featsieve.subsets.moves import Moves
from tests.engine.samples import generated, run, table_of

TABLE = table_of(*generated(rows=200))


def planned(rows, features, nonzeros=None, **spec):
    columns = [Feature(name=str(place), kind="numeric", missing=0) for place in range(features)]
    classes = [ClassCount(label=label, count=rows // 2) for label in "ab"]
    info = TableInfo(rows=rows, target="y", features=columns, classes=classes, nonzeros=nonzeros)
    return plan(Spec.model_validate(spec), info)


def workspace_of(**spec):
    return tasks.Workspace(plan(Spec.model_validate(spec), TABLE.info).spec, TABLE)


@pytest.mark.parametrize(
    "shape", [(5_000_000, 12), (1_000_000, 64), (280_000, 220), (640, 100_000), (20_000, 80_000, 1_600_000)], ids=str
)
def test_the_plain_request_fits_tables_near_the_limits(shape):
    found = planned(*shape)
    assert found.spec.validation.folds == (4 if shape[0] == 640 else 3)
    assert not found.spec.validation.nested
    assert found.estimate.seconds < 60


@pytest.mark.parametrize("table", [Planted(9000, 12), Planted(9000, 3000, 60_000)], ids=str)
def test_the_plain_request_finds_planted_features_and_says_that_it_sampled(table):
    result = run(table_of(*table.arrays()), size=6)
    assert result.indices == table.places.tolist()
    assert any("on all 9,000 rows, and features together on samples" in each for each in result.warnings)


def test_a_short_budget_makes_the_plain_request_sample_fewer_rows():
    assert planned(100_000, 30, size=20).spec.criterion.cv.max_rows == 20_000
    assert planned(100_000, 30, size=20, budget={"seconds": 1}).spec.criterion.cv.max_rows == 4000


@pytest.mark.parametrize(
    ("shape", "spec", "field", "words"),
    [
        ((100_000, 30), {"criterion": "knn", "size": 20, "budget": {"seconds": 1}}, "budget.seconds", "cv.max_rows"),
        ((200_000, 30), {"criterion": "svm", "search": "exhaustive", "size": 3}, "search", "days; give a `budget`"),
        ((200, 20_000), {"search": {"name": "particle_swarm", "particles": 2000}}, "search", "smaller population"),
        ((1_000_000, 30), {"criterion": "knn"}, "search", "cv.max_rows"),
        ((10_000_000, 6), {}, "dataset", "FEATSIEVE_MEMORY_LIMIT"),
    ],
)
def test_a_refusal_names_what_would_work(shape, spec, field, words):
    with pytest.raises(SpecError, match=words) as refusal:
        planned(*shape, **spec)
    assert refusal.value.field == field


def test_the_estimate_covers_the_model_that_validates():
    spec = {"criterion": "scatter", "search": "sfs", "size": 5}
    lda, svm = (planned(100_000, 20, **spec, validation={"classifier": name}).estimate for name in ("lda", "svm"))
    assert svm.seconds > 20 * lda.seconds
    assert svm.memory_bytes > lda.memory_bytes + (100 << 20)


@pytest.mark.parametrize(
    "criterion", ["logistic", "sample_distance", {"name": "sample_distance", "metric": "mahalanobis"}]
)
def test_evaluations_that_take_turns_give_the_unbroken_scores(criterion, monkeypatch):
    table = table_of(*generated(rows=1800, classes=3))
    spec = plan(Spec.model_validate({"criterion": criterion, "size": 3}), table.info).spec
    batches = [Moves.adding([0, 1], np.array([2, 3])), Moves.listing([[4, 5, 6, 7]])]
    expected = [spec.criterion.prepare(Design.of(table)).score_moves(moves).tolist() for moves in batches]
    monkeypatch.setattr(logistic, "CELLS_A_CALL", 1)
    monkeypatch.setattr(distance_scorers, "TERMS_A_CALL", 1)
    scorer, found = spec.criterion.prepare(Design.of(table)), {}

    def score(place):
        found[place] = (yield from scorer.score_in_steps(batches[place])).tolist()

    turns = len(list(zip_longest(score(0), score(1))))
    assert turns > (20 if criterion == "logistic" else 4)
    assert [found[0], found[1]] == expected


@pytest.mark.parametrize("spec", [{"criterion": "lda", "search": "robust"}, {"criterion": "lda", "search": "sfs"}])
def test_a_job_that_is_cancelled_in_its_first_step_has_a_result_that_says_it_was_filled_up(spec, monkeypatch):
    monkeypatch.setattr(long_work, "PATIENCE_SECONDS", 0)
    workspace = workspace_of(**spec, size=4, validation=False)
    piece = workspace.advance(None, None, iter([True, *[False] * 1000]).__next__)
    result = result_so_far([json.loads(json.dumps(piece.progress))], TABLE.info)
    assert len(result.features) == 4
    assert result.warnings == [f"The job was cancelled. {FILLED_UP}"]


def test_a_budget_that_ends_a_search_early_says_that_the_subset_was_filled_up():
    assert FILLED_UP in run(TABLE, criterion="lda", search="sfs", size=4, budget={"evaluations": 3}).warnings


def test_a_folds_arrays_are_freed_when_it_ends_or_its_job_is_dropped(monkeypatch):
    monkeypatch.setattr(long_work, "PATIENCE_SECONDS", 0)
    scorers, scorer_of = weakref.WeakSet(), tasks.scorer_of

    def watched(*arguments):
        scorers.add(scorer := scorer_of(*arguments))
        return scorer

    monkeypatch.setattr(tasks, "scorer_of", watched)
    workspace = workspace_of(criterion="lda", search="sfs", size=3, validation={"folds": 5})
    _, first, *others = workspace.advance(None, None, bool).children
    gc.disable()
    try:
        assert workspace.advance(first, None, bool).outcome
        assert not scorers
        for fold in others:
            workspace.advance(fold, None, lambda: True)
        assert len(scorers) == 2
        workspace.close()
        assert not scorers
    finally:
        gc.enable()
