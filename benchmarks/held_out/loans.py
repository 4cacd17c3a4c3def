"""The plain request on generated loan books, scored on fresh rows by the booster that they are made for."""

import runpy
import time

from sklearn.metrics import roc_auc_score

from benchmarks.tables import PUBLIC, duration, markdown

ROWS = 30_000
FRESH_ROWS = 100_000
WORLDS = (1, 2, 3)
"""World 0 is for development."""


def loans_table(worlds=WORLDS):
    from featsieve import SubsetSelector

    generate = runpy.run_path(str(PUBLIC.parent / "generate.py"))
    rows = []
    for world in worlds:
        X, y = generate["loans"](ROWS, 1, world)
        fresh, truth = generate["loans"](FRESH_ROWS, 2, world)
        start = time.process_time()
        result = SubsetSelector().fit(X, y).result_
        seconds = time.process_time() - start
        areas = []
        for columns in (result.features, list(X)):
            model = generate["loans_model"]().fit(X[columns], y)
            areas.append(f"{roc_auc_score(truth, model.predict_proba(fresh[columns])[:, 1]):.4f}")
        rows.append([world, len(result.features), f"{result.validation.score:.4f}", *areas, duration(seconds)])
    return markdown(["World", "Features", "Estimate", "AUC", "All 200", "CPU time"], rows)
