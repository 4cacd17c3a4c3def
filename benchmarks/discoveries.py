"""The false discovery rate and the power of `stability_selection` and `boruta`, on tables whose truth is known.

python -m benchmarks.discoveries [--search boruta] [--seeds 100] [--first-seed 0] [design ...]
"""

import argparse
import runpy
import time
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.tables import PUBLIC
from featsieve.data.building import table_from_arrays
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from featsieve.warmup import warm

RECORDED_PEERS = {
    "tall": "knockpy, 0.08 / 0.99 / 0.76",
    "wide": "ipss lasso, 0.12 / 0.78 / 0.99",
    "tight": "knockpy, 0.06 / 0.32 / 0.99",
    "friedman": "ipss boosting, 0.01 / 1.00 / 3.5",
}
"""The most powerful that holds its rate: FDR, power and seconds, on a machine where the yardstick took 4.1 s."""


class Study(NamedTuple):
    X: object
    y: np.ndarray
    true: object
    groups: np.ndarray | None = None
    covariates: tuple = ()
    confounded: range = range(0)


@cache
def generators():
    return runpy.run_path(str(PUBLIC.parent / "generate.py"))


def planted(design, seed):
    return Study(*generators()["planted"](design, seed))


def confounded_genes(seed):
    X, y = generators()["confounded_genes"](seed)
    return Study(X, y, range(5), covariates=("age", "sex", "batch"), confounded=range(5, 75))


def with_effects(design, seed, count):
    """The columns of a planted design, some true ones, the sum of their effects, and a generator for the rest."""
    X, _, true = generators()["planted"](design, seed)
    random = np.random.default_rng([seed, 1])
    return X, true[:count], X[:, true[:count]] @ random.choice([-1.0, 1.0], count), random


def two_classes(seed):
    X, true, signal, random = with_effects("tall", seed, 10)
    return Study(X, (0.8 * signal + random.logistic(size=len(X)) > 1).astype(int), true)


def four_classes(seed):
    X, true, _, random = with_effects("tall", seed, 8)
    logits = X[:, true[:4]] + X[:, true[4:]]
    return Study(X, (logits + random.gumbel(size=logits.shape)).argmax(axis=1), true)


def survival(seed):
    """When a row is censored depends on a column that has no effect."""
    X, true, signal, random = with_effects("tall", seed, 10)
    idle = np.setdiff1d(np.arange(X.shape[1]), true)[0]
    deaths = random.exponential(np.exp(-0.4 * signal))
    losses = random.exponential(np.exp(X[:, idle]))
    return Study(X, np.rec.fromarrays([deaths < losses, np.minimum(deaths, losses)], names="event,time"), true)


def skewed(seed):
    X, true, _, random = with_effects("tall", seed, 10)
    signal = np.exp(X[:, true]) @ random.choice([-1.0, 1.0], len(true))
    return Study(np.exp(X), signal + 0.7 * signal.std() * random.normal(size=len(X)), true)


def curved(seed):
    X, true, _, random = with_effects("tight", seed, 6)
    a, b, c, d, e, f = X[:, true].T
    signal = np.abs(a) + np.sin(2 * b) + c**2 / 2 + 1.5 * (d > 0.7) + np.tanh(e) + np.exp(f) / 3
    return Study(X, signal + random.normal(size=len(X)), true)


def clusters(seed):
    """Ten clusters of twenty columns that are correlated by 0.8, with one true column in each."""
    random = np.random.default_rng(seed)
    X = 0.45 * random.normal(size=(400, 200)) + 0.9 * np.tile(random.normal(size=(400, 10)), 20)
    return Study(X, X[:, :10].sum(axis=1) + 3 * random.normal(size=400), range(10))


def noise(seed):
    random = np.random.default_rng(seed)
    return Study(random.normal(size=(100, 1000)), random.normal(size=100), ())


def repeated_subjects(seed):
    """Noise in 40 subjects, each of one class and measured five times."""
    random = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(40), 5)
    X = random.normal(size=(40, 200))[subjects] + 0.5 * random.normal(size=(200, 200))
    return Study(X, subjects % 2, (), groups=subjects)


DESIGNS = {
    **{name: partial(planted, name) for name in RECORDED_PEERS},
    **{
        design.__name__: design
        for design in (two_classes, four_classes, survival, skewed, curved, clusters, noise, repeated_subjects)
    },
    "confounded_genes": confounded_genes,
}


def trial(study, search):
    frame = pd.DataFrame(study.X).rename(columns=str)
    table = table_from_arrays(frame, study.y, list(frame), groups=study.groups)
    criterion = table.info.target_kind.plain_model
    spec = Spec.model_validate({"search": search, "criterion": criterion, "include": study.covariates})
    began = time.process_time()
    result = select(spec, table)
    seconds = time.process_time() - began
    found = {index for index, name in zip(result.indices, result.features, strict=True) if name not in study.covariates}
    true = len(found.intersection(study.true))
    return {
        "FDR": (len(found) - true) / max(len(found), 1),
        "power": true / len(study.true) if len(study.true) else np.nan,
        "true": true,
        "confounded": len(found.intersection(study.confounded)),
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--search", default="stability_selection")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warm()
    print("| Design | FDR | Its standard error | Power | True | Confounded | CPU s | Best peer, recorded |")
    print("| --- " * 8 + "|")
    for name in options.designs:
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        with threadpool_limits(1):
            trials = pd.DataFrame([trial(DESIGNS[name](seed), options.search) for seed in seeds])
        means = trials.mean()
        rate = f"{means['FDR']:.3f} | {trials['FDR'].sem():.3f}"
        rest = " | ".join(f"{means[column]:.2f}" for column in ("power", "true", "confounded", "seconds"))
        print(f"| {name} | {rate} | {rest} | {RECORDED_PEERS.get(name, '')} |", flush=True)


if __name__ == "__main__":
    main()
