"""What a job keeps when a task fails. The test runs the slices, with the workers' own code."""

import pytest

from featsieve.execution.tasks import Workspace
from featsieve_store.connection import Connection
from featsieve_store.leases import Leases
from featsieve_worker import slices
from tests.service.specs import ENDLESS, QUICK, answer
from tests.service.test_scheduling import claim, save

VALIDATED = QUICK | {"validation": {"folds": 3}}


def run(bare, spec, fault=lambda lease: None):
    """The job at its end. `fault` gives a slice an exception to raise, or "crash" to lose its worker."""
    job, connection = bare.ann.submit(**spec), Connection(bare.redis_url)
    leases, runner = Leases(connection, "test"), slices.SliceRunner(connection)
    while lease := claim(leases):
        trouble = None if lease.given_up else fault(lease)
        if trouble == "crash":
            leases.retire("it was killed")
            continue
        with pytest.MonkeyPatch.context() as patch:
            if trouble:
                patch.setattr(Workspace, "advance", lambda *_, error=trouble: raise_(error))
            save(leases, runner.run(lease, lambda: False))
    return bare.ann.job(job["id"])


def raise_(error):
    raise error


FAULTS = {"ran out of memory": MemoryError(), "KeyError": KeyError("x"), "it was killed": "crash"}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fold_that_fails_costs_that_fold_alone(bare, cause):
    whole = answer(run(bare, VALIDATED))
    result = answer(run(bare, VALIDATED, lambda lease: lease.task == "0.3" and FAULTS[cause]))
    assert (result["features"], result["score"]) == (whole["features"], whole["score"])
    assert len(result["validation"]["folds"]) == 2
    assert any(cause in warning for warning in result["warnings"])


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize(("validation", "search_task"), [(False, "0"), ({"folds": 2}, "0.1")])
def test_a_job_whose_search_fails_keeps_its_last_progress(bare, cause, validation, search_task):
    seen = []

    def fault(lease):
        progress = bare.ann.job(lease.job["id"])["progress"]
        if lease.task == search_task and progress["best"]:
            seen.append(progress)
            return FAULTS[cause]
        # The folds would search for an hour.
        return lease.task not in ("0", search_task) and MemoryError()

    job = run(bare, ENDLESS | {"validation": validation}, fault)
    assert (job["state"], cause in job["error"]["detail"]) == ("failed", True)
    assert (job["progress"]["best"], job["progress"]["evaluations"]) == (seen[0]["best"], seen[0]["evaluations"])


def test_a_checkpoint_past_the_limit_fails_its_job_and_never_reaches_redis(bare, monkeypatch):
    advance = Workspace.advance

    def bloated(*arguments):
        piece = advance(*arguments)
        piece.task["padding"] = "x" * slices.MOST_SAVED_BYTES
        return piece

    monkeypatch.setattr(Workspace, "advance", bloated)
    received = bare.redis.info("stats")["total_net_input_bytes"]
    assert "checkpoint has grown to 16 MiB" in run(bare, ENDLESS)["error"]["detail"]
    assert bare.redis.info("stats")["total_net_input_bytes"] - received < 2**20
