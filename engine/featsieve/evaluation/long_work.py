"""Sets aside work that outlasts its slice, such as one evaluation of a large forest, and takes it up again.

What is set aside lives in this process only. Another worker starts that piece of work anew, and each such restart
doubles how long it may run unbroken, so that it ends however often it changes hands.
"""

import time
from collections.abc import Callable, Hashable
from typing import Any

from featsieve.steps import Steps, Value

PATIENCE_SECONDS = 0.3
"""Work runs at least this long before it is set aside, since most of it ends sooner."""
_MOST_SET_ASIDE = 3
"""Each holds its arrays, and one that another worker has finished is never taken up again."""


class Paused(Exception):
    """The slice has ended in the middle of a step, which can be run again later."""


def _never() -> bool:
    return False


class LongWork:
    """Runs steps to their end, or until `interrupt` says that the slice is over."""

    def __init__(self) -> None:
        self.interrupt: Callable[[], bool] = _never
        self.starts = 0
        """How often the current piece of work has been started and set aside. It belongs in the checkpoint."""
        self._set_aside: dict[Hashable, Steps[Any]] = {}

    def close(self) -> None:
        """Both of these refer back to the search, whose arrays would otherwise wait for the garbage collector."""
        self.interrupt = _never
        self._set_aside = {}

    def run(self, name: Hashable, steps: Steps[Value]) -> Value:
        """The value of `steps`, or of the earlier ones that had this name. May raise Paused."""
        resumed = name in self._set_aside
        steps = self._set_aside.pop(name, steps)
        patience = PATIENCE_SECONDS if resumed else PATIENCE_SECONDS * 2**self.starts
        earliest_pause = time.perf_counter() + patience
        while True:
            try:
                next(steps)
            except StopIteration as end:
                value: Value = end.value
                self.starts = 0
                return value
            if time.perf_counter() > earliest_pause and self.interrupt():
                self._set_aside[name] = steps
                if len(self._set_aside) > _MOST_SET_ASIDE:
                    oldest = next(iter(self._set_aside))
                    del self._set_aside[oldest]
                if not resumed:
                    self.starts += 1
                raise Paused
