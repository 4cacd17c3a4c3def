"""The kinds of target. To add one, subclass `Target` and list it here."""

from featsieve.targets.base import Labels, Target, Task
from featsieve.targets.classes import Classes
from featsieve.targets.numbers import Numbers
from featsieve.targets.survival import Survival

__all__ = ["TARGETS", "Classes", "Labels", "Numbers", "Survival", "Target", "Task"]

TARGETS: dict[Task, type[Target]] = {kind.task: kind for kind in (Classes, Numbers, Survival)}
