"""Index arithmetic for runs of unequal length that are stored end to end."""

import numpy as np

from featsieve.types import Ints


def bounds_of(counts: Ints) -> Ints:
    return np.concatenate([[0], counts.cumsum()])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges with these starts and lengths, end to end."""
    joined: Ints = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    return joined
