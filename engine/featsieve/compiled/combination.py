"""From the quadratic forms and determinants of a Gaussian criterion's matrices to its J, eight subsets at a time."""

from typing import NamedTuple

from featsieve.compiled.arithmetic import exp
from featsieve.compiled.jit import inline
from featsieve.compiled.lanes import WIDTH, Lanes, fma, load, spread
from featsieve.compiled.link import Link
from featsieve.types import Floats, Ints


class Combination(NamedTuple):
    """What `combine` needs of a criterion."""

    link: int
    pairs: Ints
    """Pairs x 2: the classes of each."""
    weights: Floats
    """Each pair's share of J."""


@inline
def combine(combination: Combination, forms: Floats, log_determinants: Floats) -> Lanes:
    """Both arrays are matrices x lanes: the pairs' matrices first, and then the classes'."""
    score = spread(0.0)
    if combination.link == Link.SUM:
        for matrix in range(len(forms)):
            score += load(forms, matrix * WIDTH)
        return score
    pairs = len(combination.pairs)
    for pair in range(pairs):
        first = pairs + combination.pairs[pair, 0]
        second = pairs + combination.pairs[pair, 1]
        own = load(log_determinants, first * WIDTH) + load(log_determinants, second * WIDTH)
        # Bhattacharyya (1943): the quadratic form, plus half the log of det(pair) over the classes' geometric mean.
        distance = load(forms, pair * WIDTH) + load(log_determinants, pair * WIDTH) * 0.5 - own * 0.25
        if combination.link == Link.JEFFRIES_MATUSITA:
            distance = 2.0 - 2.0 * exp(0.0 - distance)
        score = fma(distance, combination.weights[pair], score)
    return score
