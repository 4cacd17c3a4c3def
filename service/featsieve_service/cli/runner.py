"""What `featsieve submit` needs of the place where its jobs run, and how Ctrl-C reaches them."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from featsieve.types import Json
from featsieve.wire.models import Batch, Dataset, Job

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Runner(Protocol):
    """This process, or a service."""

    def load(self, file: str) -> Dataset:
        """`file` is as in `Request`."""

    def run_job(self, body: Json) -> Job:
        """The job once it has ended. An interruption cancels it."""

    def run_batch(self, bodies: list[Json], others: Json) -> tuple[Batch, list[Job]]:
        """`others` holds the batch's fields other than its jobs."""

    def report(self, work: Job | Batch) -> str:
        """Its HTML page."""

    def write_data(self, job: Job, path: Path) -> None: ...

    def close(self) -> None: ...


@dataclass
class Interruption:
    """The first Ctrl-C or SIGTERM asks for a cancel. A second ends the process at once."""

    signal: int | None = None
    _raises: bool = False

    @contextmanager
    def watched(self) -> Iterator[None]:
        earlier = [signal.signal(each, self._note) for each in _SIGNALS]
        try:
            yield
        finally:
            for each, handler in zip(_SIGNALS, earlier, strict=True):
                signal.signal(each, handler)

    @contextmanager
    def breaking_in(self) -> Iterator[None]:
        """An interruption ends this block at once. Elsewhere it is only noted, so that no job is left running."""
        try:
            self._raises = True
            yield
        except BaseException:
            # Compiled code may turn the KeyboardInterrupt into an error of its own.
            if self.signal is None:
                raise
        finally:
            self._raises = False

    def check(self) -> None:
        if self.signal is not None:
            raise KeyboardInterrupt

    def _note(self, number: int, _: object) -> None:
        self.signal = number
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        if self._raises:
            raise KeyboardInterrupt
