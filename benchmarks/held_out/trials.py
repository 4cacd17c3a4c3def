"""One selector on one split. The peers take hours in all, so their trials are kept in the user's cache folder."""

import time
import warnings
from typing import NamedTuple

import joblib
import platformdirs
from threadpoolctl import threadpool_limits

from benchmarks.held_out import peers
from benchmarks.held_out.tasks import FOLDS, REPEATS, held_out_score, matrix, splits

OURS = "featsieve"
_kept = joblib.Memory(platformdirs.user_cache_path("featsieve-benchmarks"), verbose=0).cache


class Trial(NamedTuple):
    chosen: list
    score: float
    seconds: float


def splits_for(size):
    """The peers that choose a size are slow, so they get half of the splits."""
    return range(FOLDS * REPEATS // (1 if size else 2))


def _trial(select, task, name, split, size):
    (X, y), (train, _) = matrix(task, name), splits(task, name)[split]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        chosen = sorted(map(int, select(X[train], y[train], size)))
        seconds = time.process_time() - start
        return Trial(chosen, held_out_score(task, name, split, chosen), seconds)


@_kept
def _peer_trial(peer, task, name, split, size):
    return _trial((peers.SIZED | peers.UNSIZED)[peer], task, name, split, size)


def _plain_request(X, y, size):
    from featsieve import SubsetSelector

    task = "regression" if y.dtype.kind == "f" else "classification"
    return SubsetSelector(size=size, validation=False, task=task).fit(X, y).get_support(indices=True)


def trial(selector, task, name, split, size):
    if selector == OURS:
        return _trial(_plain_request, task, name, split, size)
    return _peer_trial(selector, task, name, split, size)
