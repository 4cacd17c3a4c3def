"""Long work, written as a generator that yields wherever it could be set aside for a while."""

from collections.abc import Generator
from typing import TypeVar

Value = TypeVar("Value")
Steps = Generator[None, None, Value]


def finish(steps: Steps[Value]) -> Value:
    """Do the work to its end."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            value: Value = end.value
            return value


def at_once(value: Value) -> Steps[Value]:
    """Work that is already done."""
    yield from ()
    return value
