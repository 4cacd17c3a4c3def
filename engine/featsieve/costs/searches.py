"""What the searches' own work costs, besides scoring.

`python -m benchmarks.estimates` compares whole jobs with their estimates.
"""

from featsieve.costs.base import Cost

# How often a floating search passes each size, in each direction.
FLOATING_STEPS_ONWARD = 1.8
FLOATING_STEPS_BACK = 2.2

_LISTING_SECONDS = 100e-9
_ENUMERATED_LEAF_SHARE = 0.25
"""Of `Cost.proof`: eight subsets that share a parent are scored at once."""
_ENUMERATED_PARENT_SHARE = 3


def exhaustive_seconds(cost: Cost, parents: float, compiled: bool) -> float:
    """For one subset, which needs so many new parents on average."""
    if compiled and cost.proof:
        return cost.proof * (_ENUMERATED_LEAF_SHARE + _ENUMERATED_PARENT_SHARE * parents)
    return min(cost.edit + parents * (cost.fresh - cost.edit) / 2, cost.fresh) + _LISTING_SECONDS


_BOUNDING_SECONDS = 18e-9
_BOUNDING_UNITS_A_PROOF = 40
"""With so many units, bounding one subset takes `Cost.proof`."""
_BOUNDING_WIDE_UNIT_FACTOR = 6
"""Units of several columns cannot share lanes."""
_EXPANDING_SECONDS = 100e-6
_CHILDREN_A_NODE = 6
_BOUNDED_NODES_FACTOR = 4
_BOUNDED_NODES_EXPONENT = 0.45
"""The nodes are taken to grow as this power of the count of subsets."""


def compiled_bounding_seconds(proof: float, units: int, single_columns: bool) -> float:
    """For one subset of the compiled branch and bound."""
    each = _BOUNDING_SECONDS + proof * units / _BOUNDING_UNITS_A_PROOF
    return each if single_columns else each * _BOUNDING_WIDE_UNIT_FACTOR


def batched_bounding_seconds(cost: Cost) -> float:
    """For one subset, where each node is a batch of removals."""
    return cost.edit + (cost.batch + _EXPANDING_SECONDS) / _CHILDREN_A_NODE


def bounded_nodes(subsets: float) -> float:
    """A guess at the nodes that branch and bound visits, where the commonest size has so many subsets."""
    return float(1 + _BOUNDED_NODES_FACTOR * subsets**_BOUNDED_NODES_EXPONENT)


def bounding_state_bytes(units: int) -> float:
    """An open node for each unit, whose roles compress to about a bit each."""
    return units**2 / 8


def bounding_working_bytes(units: int) -> float:
    """The path's three arrays of eight bytes."""
    return 24 * units**2


# The stochastic searches. A cell is one unit of one subset's mask.
PROPOSING_SECONDS = 30e-6
"""For one batch of annealing's proposals."""
USUAL_ACCEPTANCE = 0.03
"""The share of those proposals that pass, over a whole chain."""
DRAWING_CELL_SECONDS = 12e-9
BREEDING_SECONDS = 150e-6
BREEDING_CELL_SECONDS = 25e-9
BREEDING_CELL_BYTES = 48
COLONY_UNIT_BYTES = 12
"""A trail and an appeal, compressed in a checkpoint."""
VELOCITY_CELL_BYTES = 0.5


def mask_bytes(units: int, size: int) -> float:
    """What one subset's mask takes in a checkpoint, where long runs of units that are left out compress well."""
    dense = units / 3
    sparse = units / 150 + 6 * size
    return min(dense, sparse)


# `given` looks each subset up by name, ranks it and lists it, which for a cheap criterion is most of the work.
GIVEN_SUBSET_SECONDS = 25e-6
GIVEN_FEATURE_SECONDS = 2.5e-6
