"""The Celery application of a worker: a parent and a pool of one process a core."""

import secrets
import socket
from pathlib import Path

from celery import Celery

from featsieve.planning.plan import DEFAULT_MEMORY_LIMIT
from featsieve_store.broker import app as broker
from featsieve_worker.options import Options

# A process that was spawned loads the kernels before it reports for work, and may have to compile them.
_PROCESS_START_SECONDS = 900


def create_app(redis_url: str, options: Options) -> Celery:
    """The broker's settings with a worker's own."""
    app = broker.create_app(redis_url)
    app.conf.update(
        featsieve_pool=f"{socket.gethostname()}-{secrets.token_hex(4)}",
        featsieve_options=options,
        include=["featsieve_worker.tasks"],
        broker_channel_error_retry=True,
        worker_consumer="featsieve_worker.pool:EagerConsumer",
        # This touches only tasks that are acknowledged late, and ours is not. Left unset, Celery warns.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_disable_prefetch=True,
        worker_enable_prefetch_count_reduction=False,
        worker_lost_wait=0.1,
        worker_proc_alive_timeout=_PROCESS_START_SECONDS,
        worker_redirect_stdouts=False,
    )
    app.steps["worker"].add("featsieve_worker.pool:PoolWatcher")
    app.set_current()
    return app


def run_workers(
    redis_url: str,
    processes: int,
    webhook_allow: str,
    log_level: str,
    memory_limit: int | None,
    storage: str | None = None,
    redis_disk: Path | None = None,
) -> int:
    """Runs a pool until it is told to stop, and gives its exit status."""
    app = create_app(redis_url, Options(webhook_allow, memory_limit or DEFAULT_MEMORY_LIMIT, storage, redis_disk))
    worker = app.Worker(
        hostname=f"featsieve@{app.conf.featsieve_pool}",
        concurrency=processes,
        loglevel=log_level.upper(),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
