"""The course of `featsieve submit`: from its options to its exit code."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pydantic import ValidationError

from featsieve.errors import SpecError, TableError
from featsieve.report.progress import Status
from featsieve.report.wording import table_outline
from featsieve.types import Json
from featsieve.wire.faults import InvalidBatchError, describe, faults_of
from featsieve.wire.models import Batch, Dataset, Job
from featsieve_service.cli.answer import print_answer, report_of
from featsieve_service.cli.output import print_comparison, print_json
from featsieve_service.cli.request import Request, UsageError, in_options, request_of
from featsieve_service.cli.runner import Interruption, Runner

JOB_FAILED = 1
BAD_INPUT = 2
SERVICE_UNUSABLE = 3
# As in a shell, the exit code is this plus the number of the signal.
_SIGNALLED = 128
_BAD_INPUT_STATUSES = (400, 413, 415, 422)
_MOST_LISTED = 10


def run(options: Json) -> int:
    """Carries out the command, and gives its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = Status(options["quiet"])
    try:
        return _submit(options, status)
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        raise
    except (ValidationError, SpecError) as error:
        return _refuse(status, describe(faults_of(error)))
    except (UsageError, TableError, InvalidBatchError) as error:
        return _refuse(status, str(error))
    except OSError as error:
        return _refuse(status, f"{error.filename or 'A file cannot be written'}: {error.strerror}.")
    except _RefusedError as error:
        return _refuse(status, *error.args)


def _refuse(status: Status, cause: str, code: int = BAD_INPUT) -> int:
    status.warn(f"Error: {in_options(cause)}", "red")
    return code


def _submit(options: Json, status: Status) -> int:
    request = request_of(options)
    interruption = Interruption()
    with _runner(request, status, interruption, options) as runner:
        with status.shown():
            dataset = _load(runner, request.file, status)
            test = _load(runner, request.test_file, status) if request.test_file else None
            bodies = request.bodies(dataset.id, test.id if test else None)
            with interruption.watched():
                work, jobs = _run_jobs(runner, bodies, request.batch)
        if options["json"]:
            print_json(work, jobs)
        elif isinstance(work, Batch):
            print_comparison(work, jobs, dataset)
        elif work.result:
            print_answer(report_of(work, dataset, test, options["data"]))
        sys.stdout.flush()
        _tell_endings(jobs, status)
        if path := options["report"]:
            path.write_text(runner.report(work), encoding="utf-8")
            status.note(f"Wrote the report to {path}")
        if (path := options["data"]) and isinstance(work, Job) and work.result:
            runner.write_data(work, path)
            status.note(f"Wrote the chosen columns to {path}")
    if interruption.signal:
        return _SIGNALLED + interruption.signal
    return 0 if all(job.state == "succeeded" for job in jobs) else JOB_FAILED


class _RefusedError(Exception):
    """Holds the service's refusal and the exit code for it."""


@contextmanager
def _runner(request: Request, status: Status, interruption: Interruption, options: Json) -> Iterator[Runner]:
    """Imports only the one that is used: Numba, or else the HTTP client."""
    if not options["url"]:
        from featsieve_service.cli.in_process import InProcessRunner

        with closing(InProcessRunner(request, status, interruption)) as in_process:
            yield in_process
        return
    from featsieve_service.cli.remote import RemoteRunner
    from featsieve_service.client import ServiceError

    try:
        with closing(RemoteRunner(request, status, interruption, options["url"], options["api_key"])) as remote:
            yield remote
    except ServiceError as error:
        cause = str(error)
        if error.status == 401:
            cause = f"{cause.partition('. ')[0]}. Put yours in FEATSIEVE_API_KEY."
        is_bad_input = error.status in _BAD_INPUT_STATUSES or (error.status == 403 and "FEATSIEVE_SOURCES" in cause)
        raise _RefusedError(cause, BAD_INPUT if is_bad_input else SERVICE_UNUSABLE) from None


def _load(runner: Runner, file: str, status: Status) -> Dataset:
    dataset = runner.load(file)
    status.note(f"{dataset.name}: {table_outline(dataset)}")
    for column in dataset.ignored[:_MOST_LISTED]:
        status.note(f"Set aside {column.name!r}: {in_options(column.reason)}")
    if rest := dataset.ignored[_MOST_LISTED:]:
        status.note(f"Set aside {len(rest):,} more.")
    return dataset


def _run_jobs(runner: Runner, bodies: list[Json], batch: Json | None) -> tuple[Job | Batch, list[Job]]:
    if batch is not None:
        return runner.run_batch(bodies, batch)
    job = runner.run_job(bodies[0])
    return job, [job]


def _tell_endings(jobs: list[Job], status: Status) -> None:
    which = "The job" if len(jobs) == 1 else "A job"
    causes = list(dict.fromkeys(job.error.detail for job in jobs if job.error))
    for cause in causes[:_MOST_LISTED]:
        status.warn(f"{which} failed: {in_options(cause)}", "red")
    if len(jobs) == 1 and jobs[0].state == "cancelled" and not jobs[0].result:
        status.warn("The job was cancelled before it had scored a subset.")
