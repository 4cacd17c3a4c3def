"""Sets aside work that outlasts its slice, such as one evaluation of a large forest, and takes it up again.

What is set aside lives in this process only. Another worker starts that piece of work anew, and each such restart
doubles how long it may run unbroken, so that it ends however often it changes hands.
"""

import time
from collections.abc import Callable, Hashable
from typing import Any

from featsieve.steps import Steps, Value

PATIENCE_SECONDS = 0.3
_MOST_SET_ASIDE = 3


class Paused(Exception):
    pass


class LongWork:
    def __init__(self) -> None:
        self.interrupt: Callable[[], bool] = lambda: False
        self.starts = 0
        """How often the current piece of work has been started and set aside. It belongs in the checkpoint."""
        self._set_aside: dict[Hashable, Steps[Any]] = {}

    def close(self) -> None:
        """Both of these refer back to the search, whose arrays would otherwise wait for the garbage collector."""
        self.interrupt, self._set_aside = bool, {}

    def run(self, name: Hashable, steps: Steps[Value]) -> Value:
        """The value of `steps`, or of the earlier ones that had this name. May raise Paused."""
        resumed = name in self._set_aside
        steps = self._set_aside.pop(name, steps)
        earliest_pause = time.perf_counter() + PATIENCE_SECONDS * (1 if resumed else 2**self.starts)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                value: Value = end.value
                self.starts = 0
                return value
            if time.perf_counter() > earliest_pause and self.interrupt():
                self._set_aside = dict([*self._set_aside.items(), (name, steps)][-_MOST_SET_ASIDE:])
                self.starts += not resumed
                raise Paused
