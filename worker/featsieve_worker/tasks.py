"""What Celery runs in a process of the pool. A process that was spawned, not forked, starts by importing this."""

import gc
import logging

import billiard.util
from billiard.exceptions import WorkerLostError
from celery import Task, current_app, shared_task, signals
from threadpoolctl import threadpool_limits

from featsieve.warmup import warm
from featsieve_store.broker.app import TASK
from featsieve_store.logs import configure_logging
from featsieve_worker.process import WorkerProcess

_process: WorkerProcess | None = None


@shared_task(name=TASK, bind=True)  # type: ignore[untyped-decorator]
def run_slices(task: Task, job: str | None = None, batch: str | None = None) -> dict[str, int]:
    """The one task. It names a job or a batch, so that Celery's tools show which."""
    work = job or batch
    assert _process and work
    return {"slices": _process.run_slices(work, task.request.id)}


def _start_process(**_: object) -> None:
    global _process
    settings = current_app.conf
    warm()
    # What is loaded by now stays, and each full collection would take a tenth of a second to go through it.
    gc.freeze()
    threadpool_limits(1)
    _process = WorkerProcess(settings.broker_password, settings.featsieve_pool, settings.featsieve_options)


def _end_process(**_: object) -> None:
    if _process:
        _process.retire()


def _configure_logging(loglevel: int, **_: object) -> None:
    """Celery configures logging itself unless something listens for this signal."""
    configure_logging(logging.getLevelName(loglevel))
    billiard.util.get_logger().propagate = True
    logging.getLogger("celery.worker.request").addFilter(_is_no_lost_process)


def _is_no_lost_process(record: logging.LogRecord) -> bool:
    """The pool logs a process's death. Celery's traceback of it says no more, and would follow a cancel too."""
    return not (record.exc_info and record.exc_info[0] is WorkerLostError)


signals.setup_logging.connect(_configure_logging)
signals.worker_process_init.connect(_start_process)
signals.worker_process_shutdown.connect(_end_process)
