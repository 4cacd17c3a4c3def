"""Unlike a worker, `featsieve submit` loads or compiles each kernel when a search first calls it."""

import time
from collections.abc import Callable
from contextlib import suppress

from numba.core import event

from featsieve.local import LocalJob
from featsieve.result import Progress, Result
from featsieve_service.submit_progress import Status

_MOST_STALLED_SHARE = 0.1


class CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says why the user waits. Numba tells of a compilation only where its cache has no such kernel."""

    def __init__(self, status: Status) -> None:
        self._status, self._told = status, False
        event.register("numba:compile", self)

    def on_start(self, _: event.Event) -> None:
        if not self._told:
            self._status.note("Compiling kernels for this kind of search. That happens once; later runs skip it.")
        self._told = True
        self._status.show("Compiling")

    def on_end(self, _: event.Event) -> None:
        pass

    def close(self) -> None:
        event.unregister("numba:compile", self)


class _StalledError(Exception):
    pass


def run_fairly_timed(job: LocalJob, on_progress: Callable[[Progress], None]) -> Result | None:
    """None if getting its kernels took much of the job's time: that is no part of a budget or of a comparison."""
    started, stalls = time.perf_counter(), event.TimingListener()

    def check(progress: Progress) -> None:
        if stalls.done and stalls.duration > _MOST_STALLED_SHARE * (time.perf_counter() - started):
            raise _StalledError
        on_progress(progress)

    with event.install_listener("numba:compiler_lock", stalls), suppress(_StalledError):
        return job.run(check)
    return None
