"""A child process that is restarted when it dies, and never outlives its supervisor."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

logger = logging.getLogger("featsieve.serve")

_STEADY_SECONDS = 10
_PAUSE_A_FAILURE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 5
_STOP_SECONDS = 15
_PR_SET_PDEATHSIG = 1


class ChildProcess:
    """It starts at once. `inherited` are file descriptors that it keeps open."""

    def __init__(
        self, name: str, command: Sequence[str], environment: Mapping[str, str] = {}, inherited: Sequence[int] = ()
    ) -> None:
        self.name = name
        self.failed_starts = 0
        """How many times in a row it has soon exited by itself, rather than been killed."""
        self._command = command
        self._environment = {**os.environ, **environment}
        self._inherited = inherited
        self._process: subprocess.Popen[bytes]
        self._restart_at: float | None
        self._start()

    def keep_running(self) -> None:
        if self._restart_at is None and (status := self._process.poll()) is not None:
            self._kill_group()
            soon = time.monotonic() - self._started_at < _STEADY_SECONDS
            if soon and status > 0:
                self.failed_starts += 1
            else:
                self.failed_starts = 0
            pause = min(_LONGEST_PAUSE_SECONDS, _PAUSE_A_FAILURE_SECONDS * self.failed_starts)
            self._restart_at = time.monotonic() + pause
            logger.warning("%s ended, and is restarted", self.name, extra={"status": status})
        if self._restart_at is not None and time.monotonic() >= self._restart_at:
            self._start()

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        if self._restart_at is None:
            self._kill_group()
        self._process.wait()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._restart_at = None
        # In a group of its own, a child does not get the terminal's Ctrl-C, so the processes can be stopped in order.
        self._process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self._inherited,
            process_group=0,
            preexec_fn=_end_with_parent,
        )

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
