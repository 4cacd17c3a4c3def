"""Every fitted number that says how long work takes or how much memory it needs.

Plans are made from these and never from a clock, so that a job has the same answer on every machine. Changing one can
therefore change an answer. `python -m benchmarks.costs` measures the criteria again.
"""

from featsieve.costs.base import NANOSECOND, Cost, default_cost, default_fold_cost

__all__ = ["NANOSECOND", "Cost", "default_cost", "default_fold_cost"]
