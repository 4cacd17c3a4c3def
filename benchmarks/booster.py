"""Cutting a booster down, beside SHAP elimination: python -m benchmarks.booster [MODEL...] [--tables NAME...]

Each side has one core, and its time is CPU time. Ours is the whole job, with its estimate. The peer is probatus's
ShapRFECV, a fifth a step in five folds, or for CatBoost its own `select_features`, which is told our size and gives no
estimate. A loss is ROC AUC on fresh rows, against the same model on every column. The peer "chooses" the fewest
features within the tolerance of its best mean over the folds, and "needs" the fewest on its path that lose under 0.01.
"""

import argparse
import runpy
import time
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from catboost import CatBoostClassifier
from probatus.feature_elimination import ShapRFECV
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from benchmarks.tables import PUBLIC, as_csv, duration, markdown, public, split, upload
from featsieve import SubsetSelector
from featsieve.criteria.models.lightgbm import Lightgbm
from tests.running import running_service

TOLERANCE = 0.005
MOST_LOSS = 0.01
PADDED_WIDTH = 200
TABLES = ["loans0", "loans1", "loans2", "spambase", "adult_5000"]


class Rows(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray


def generators():
    return runpy.run_path(str(PUBLIC.parent / "generate.py"))


def padded(X, seed=2027):
    """Beside the columns, noisy copies and products of those that hold numbers."""
    random = np.random.default_rng(seed)
    numbers = X.select_dtypes("number")
    standard = ((numbers - numbers.mean()) / numbers.std()).to_numpy()
    added = {}
    for count in range(PADDED_WIDTH - X.shape[1]):
        first, second = standard[:, random.choice(standard.shape[1], 2, replace=False)].T
        if count % 2:
            added[f"product{count}"] = first * second
        else:
            added[f"copy{count}"] = first + random.uniform(0.2, 1) * random.normal(size=len(X))
    return pd.concat([X, pd.DataFrame(added)], axis=1)


def table(name):
    """The rows to select on, and fresh ones."""
    if name.startswith("loans"):
        world = int(name.removeprefix("loans"))
        loans = generators()["loans"]
        return Rows(*loans(30_000, 1, world)), Rows(*loans(100_000, 2, world))
    X, y = split(public(name))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X = padded(X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1))
    X, fresh_X, y, fresh_y = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)
    return Rows(X.reset_index(drop=True), y), Rows(fresh_X, fresh_y)


def model_of(name):
    match name:
        case "http" | "lightgbm":
            return generators()["loans_model"]()
        case "xgboost":
            settings = {"max_depth": 3, "learning_rate": 0.1, "reg_lambda": 20, "colsample_bytree": 0.7, "max_bin": 64}
            return XGBClassifier(n_estimators=150, **settings, enable_categorical=True, random_state=0, n_jobs=1)
    quiet = {"verbose": False, "allow_writing_files": False}
    return CatBoostClassifier(iterations=150, depth=4, learning_rate=0.1, border_count=63, thread_count=1, **quiet)


def for_catboost(model, X):
    """It must be told of text, and takes no gaps there."""
    text = list(X.select_dtypes("category"))
    filled = X.assign(**{name: X[name].astype(object).fillna("nan") for name in text})
    return clone(model).set_params(cat_features=text), filled


def fresh_score(model, features, rows, fresh):
    features = [name for name in rows.X if name in features]
    X, fresh_X = rows.X[features], fresh.X[features]
    if isinstance(model, CatBoostClassifier):
        fresh_X = for_catboost(model, fresh_X)[1]
        model, X = for_catboost(model, X)
    else:
        model = clone(model)
    return roc_auc_score(fresh.y, model.fit(X, rows.y).predict_proba(fresh_X)[:, 1])


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def in_the_selector(model, rows):
    """The features, the estimate and the CPU seconds."""
    selector = SubsetSelector(model, tolerance=TOLERANCE, scoring="roc_auc")
    # Kernels are loaded first, as the peer's imports are.
    clone(selector).fit(rows.X.iloc[:600, :4], rows.y[:600])
    _, seconds = timed(lambda: selector.fit(*rows))
    return selector.result_.features, selector.validation_score_, seconds


def over_http(model, rows):
    """The same. The time is that of all the service's processes, from the job's request to its result."""

    def seconds_used():
        total = 0
        for process in service.family():
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:2])
        return total

    with running_service(workers=1) as service:
        dataset = upload(service.client, as_csv(rows.X.assign(**{"class": rows.y})))
        given = {name: value for name, value in model.get_params().items() if value not in (None, -1)}
        settings = {name: given[name] for name in given.keys() & Lightgbm.model_fields.keys()}
        criterion = {"name": "lightgbm", "scoring": "roc_auc", **settings}
        start = seconds_used()
        result = service.client.run(dataset=dataset, criterion=criterion, tolerance=TOLERANCE)["result"]
        return result["features"], result["validation"]["score"], seconds_used() - start


def shap_elimination(model, rows, loss_of):
    """The features that it chooses, how many it needs, and the CPU seconds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    peer = ShapRFECV(model, step=0.2, cv=folds, scoring="roc_auc", n_jobs=1, random_state=0)
    path, seconds = timed(lambda: peer.fit_compute(*rows, check_additivity=False))
    path = path.sort_values("num_features")
    good = path[path["val_metric_mean"] >= path["val_metric_mean"].max() - TOLERANCE]
    needed = next(features for features in path["features_set"] if loss_of(features) < MOST_LOSS)
    return good["features_set"].iloc[0], len(needed), seconds


def catboost_selection(model, rows, size):
    model, X = for_catboost(model, rows.X)
    X, held_X, y, held_y = train_test_split(X, rows.y, test_size=0.2, stratify=rows.y, random_state=0)
    settings = {"num_features_to_select": size, "steps": 5, "train_final_model": False, "logging_level": "Silent"}
    found, seconds = timed(lambda: model.select_features(X, y, (held_X, held_y), list(X), **settings))
    return found["selected_features_names"], "-", seconds


def compare(name, table_name, with_peer):
    rows, fresh = table(table_name)
    model = model_of(name)
    every = fresh_score(model, rows.X.columns, rows, fresh)

    def loss_of(features):
        return every - fresh_score(model, features, rows, fresh)

    features, estimate, own = over_http(model, rows) if name == "http" else in_the_selector(model, rows)
    loss = loss_of(features)
    line = [name, table_name, len(features), f"{loss:.4f}", f"{estimate:.3f}", f"{every - loss:.3f}", duration(own)]
    if not with_peer:
        return line + 5 * ["-"]
    if name == "catboost":
        chosen, needed, peer = catboost_selection(model, rows, len(features))
    else:
        chosen, needed, peer = shap_elimination(model, rows, loss_of)
    return [*line, len(chosen), f"{loss_of(chosen):.4f}", needed, duration(peer), f"{peer / own:.1f}x"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["http", "lightgbm", "xgboost", "catboost"])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--no-peer", action="store_true")
    asked = parser.parse_args()
    ours = ["Model", "Table", "Features", "Loss", "Estimate", "Fresh AUC", "Time"]
    print(markdown([*ours, "Peer chooses", "Its loss", "Peer needs", "Its time", "Speed-up"], []))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in asked.models:
            for table_name in asked.tables:
                print("|", " | ".join(map(str, compare(name, table_name, not asked.no_peer))), "|", flush=True)


if __name__ == "__main__":
    main()
