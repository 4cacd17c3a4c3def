"""Forward selection by least squares, for several samples of the rows side by side.

Each step adds a row to a Cholesky factor of the terms' products, which takes one matrix product for all the samples.
"""

import numpy as np

from featsieve.searches.relevance.terms import Singles
from featsieve.steps import Steps
from featsieve.types import Bools, Floats

_LEAST_NEW_SHARE = 1e-3
"""A term of which the chosen ones leave less is taken for their copy. Single precision could not tell more."""
_BLOCK_CELLS = 1 << 20


def forward_selection(terms: Singles, outputs: Floats, samples: Bools, favour: Floats, bars: Floats) -> Steps[Bools]:
    """Samples x terms: which terms each sample chose.

    `terms` are terms x rows, `outputs` are outputs x rows, and `samples` mark the rows that each holds.
    A term's chi-squared statistic is multiplied by its `favour`, and a sample stops at the first
    step whose best is under that step's entry of `bars`.
    """
    count, rows = samples.shape
    width = len(outputs)
    each = np.arange(count)
    masks = samples.astype(np.float32)
    wanted = (outputs * masks[:, None]).astype(np.float32)
    products = (wanted.reshape(-1, rows) @ terms.T).reshape(count, width, -1)
    unexplained = (wanted**2).sum(axis=(1, 2))
    blocks = np.array_split(terms, terms.size // _BLOCK_CELLS + 1)
    squares = np.hstack([masks @ (block**2).T for block in blocks])
    floors = _LEAST_NEW_SHARE * squares + np.finfo(np.float32).eps
    favour = favour.astype(np.float32)

    factor = np.empty((count, len(bars), len(terms)), np.float32)
    chosen = np.zeros((count, len(terms)), bool)
    going = np.ones(count, bool)
    for step, bar in enumerate(bars):
        gains = np.einsum("sot,sot->st", products, products) / np.where(squares > floors, squares, np.inf)
        best = (gains * favour).argmax(axis=1)
        variances = unexplained / (width * np.maximum(masks.sum(axis=1) - step, 1))
        going &= gains[each, best] * favour[best] > bar * np.maximum(variances, _LEAST_NEW_SHARE)
        if not going.any():
            break
        chosen[going, best[going]] = True

        # A sample that has stopped adds a row of zeros.
        lengths = np.sqrt(np.where(going, squares[each, best], np.inf))[:, None]
        explained = (factor[each, :step, best][:, None] @ factor[:, :step])[:, 0]
        factor[:, step] = ((terms[best] * masks) @ terms.T - explained) / lengths
        along = products[each, :, best] / lengths
        products -= along[:, :, None] * factor[:, step, None]
        squares -= factor[:, step] ** 2
        unexplained -= (along**2).sum(axis=1)
        yield
    return chosen
