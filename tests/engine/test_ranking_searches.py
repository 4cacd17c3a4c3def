"""Recursive elimination and mutual information."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import scale

from tests.engine import twins
from tests.engine.samples import MADELON_RELEVANT, generated, public, run, table_of


def binned(column, bins=10):
    present = column[~np.isnan(column)]
    edges = np.unique(present)
    if len(edges) > bins:
        edges = np.quantile(present, np.arange(1, bins + 1) / bins, method="inverted_cdf")
    return np.where(np.isnan(column), -1, edges.searchsorted(column))


def plain_ranking(X, y, method, size, chosen):
    codes, y = [binned(column) for column in X.T], binned(y) if y.dtype.kind == "f" else y

    def merit(feature):
        own = mutual_info_score(codes[feature], y)
        together = [mutual_info_score(codes[feature] * 100 + codes[other], y) for other in chosen]
        if not chosen:
            return own
        if method == "jmi":
            return sum(together)
        if method == "mrmr":
            return own - np.mean([mutual_info_score(codes[feature], codes[other]) for other in chosen])
        return min(
            own, *(both - mutual_info_score(codes[other], y) for both, other in zip(together, chosen, strict=True))
        )

    while len(chosen) < size:
        chosen = [*chosen, max(set(range(len(codes))) - set(chosen), key=merit)]
    return sorted(chosen)


@pytest.mark.parametrize("method", ["jmi", "mrmr", "cmim"])
@pytest.mark.parametrize(("classes", "include"), [(0, []), (2, [4]), (3, [])])
def test_mutual_information_picks_what_a_plain_twin_picks(method, classes, include):
    X, y = generated(403, 14, classes)
    X[:, 0], X[::9, 1] = X[:, 0].round(), np.nan
    result = run(
        table_of(X, y),
        criterion="knn",
        search={"name": "mutual_information", "method": method},
        size=6,
        include=include,
    )
    assert result.indices == plain_ranking(X, y, method, 6, include)


@pytest.mark.parametrize(("name", "classes"), [("linear", 0), ("logistic", 2), ("logistic", 3)])
def test_recursive_elimination_drops_what_scikit_learns_drops(name, classes):
    X, y = generated(200, 15, classes)
    theirs = RFE(twins.twin_estimator({"name": name}, not classes), n_features_to_select=4).fit(scale(X), y)
    result = run(table_of(X, y), criterion=name, search={"name": "recursive_elimination", "share": 0}, size=4)
    assert result.indices == theirs.get_support(indices=True).tolist()


def planted(classes):
    """A pair that matters only together, a text feature, and noise that includes text of many levels."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(900, 12))).add_prefix("f")
    frame["shape"] = random.choice(["bar", "dot", "ring", "star"], 900)
    frame["town"] = random.integers(150, size=900).astype(str)
    pair = np.sign((frame["f3"] + 0.3) * (frame["f7"] + 0.3))
    signal = pair + 2 * frame["shape"].map({"bar": -1, "dot": 0, "ring": 0, "star": 1}) + random.normal(size=900) / 5
    return table_of(frame, (signal > 0).to_numpy(int) if classes else signal.to_numpy())


@pytest.mark.parametrize("search", ["recursive_elimination", "mutual_information", "boruta"])
@pytest.mark.parametrize("classes", [0, 2])
def test_without_a_size_each_finds_a_pair_and_a_text_feature(search, classes):
    assert run(planted(classes), criterion="knn", search=search).features == ["f3", "f7", "shape"]


def test_on_madelon_they_find_the_relevant_features():
    table = public("madelon")
    assert (
        set(run(table, criterion="random_forest", search="recursive_elimination", size=15).features) <= MADELON_RELEVANT
    )
    assert set(run(table, criterion="lda", search="mutual_information", size=50).features) >= MADELON_RELEVANT
