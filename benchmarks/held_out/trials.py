"""One selector on one split. The peers' trials and all the scores are kept in the user's cache folder."""

import time
import warnings
from typing import NamedTuple

import joblib
import platformdirs
from threadpoolctl import threadpool_limits

from benchmarks.held_out import peers
from benchmarks.held_out.tasks import held_out_scores, matrix, splits
from featsieve.stamp import ENGINE

OURS = "featsieve"
_kept = joblib.Memory(platformdirs.user_cache_path("featsieve-benchmarks"), verbose=0).cache
_scores = _kept(held_out_scores)


class Trial(NamedTuple):
    chosen: list
    scores: list
    """Under each of the three models."""
    seconds: float


def _timed(select, task, path, split, *arguments):
    X, y = matrix(task, path)
    train, _ = splits(task, path)[split]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        return select(X[train], y[train], *arguments), time.process_time() - start


@_kept
def _by_peer(peer, task, path, split, size):
    return _timed((peers.SIZED | peers.UNSIZED)[peer], task, path, split, size)


@_kept
def _by_path(peer, task, path, split):
    return _timed(peers.BY_PATH[peer], task, path, split)


@_kept
def rfecv_seconds(task, path):
    """On the first split alone, since it is slow."""
    return _timed(peers.rfecv, task, path, 0, None)[1]


def _plain_request(X, y, size):
    from featsieve import SubsetSelector

    task = "regression" if y.dtype.kind == "f" else "classification"
    return SubsetSelector(size=size, validation=False, task=task).fit(X, y).get_support(indices=True)


@_kept
def _by_engine(engine, task, path, split, size):
    """`engine` is the stamp of the source, so that any change to it runs the request again."""
    return _timed(_plain_request, task, path, split, size)


def trial(selector, task, path, split, size):
    if selector == OURS:
        chosen, seconds = _by_engine(ENGINE, task, path, split, size)
    elif selector in peers.BY_PATH:
        subsets, seconds = _by_path(selector, task, path, split)
        chosen = subsets[size]
    else:
        chosen, seconds = _by_peer(selector, task, path, split, size)
    chosen = sorted(map(int, chosen))
    with threadpool_limits(1):
        return Trial(chosen, _scores(task, path, split, chosen), seconds)
