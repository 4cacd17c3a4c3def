"""`linear` on columns so nearly collinear that scikit-learn drops some of their directions."""

import numpy as np
import pytest

from featsieve.criteria.fitting.truncated_svd import Decomposition
from featsieve.criteria.models.linear import Linear
from featsieve.data.columns.design import Design
from featsieve.subsets.moves import Moves
from tests.engine.samples import run, table_of
from tests.engine.twins import twin_score


def spectra(rows, channels):
    """Smooth curves, rounded as an instrument would, so that their singular values run through the cut-off."""
    random = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, channels) - np.linspace(0, 1, 12)[:, None]) / 0.3) ** 2))
    heights = random.normal(size=(rows, 12))
    return (heights @ peaks).round(5), heights[:, 3] - heights[:, 7] + random.normal(size=rows) / 10


def with_copy_and_constant(X, y):
    X[:, 1] = X[:, 0]
    X[:, 2] = 7
    return X, y


TABLES = {"tall": spectra(60, 24), "wide": spectra(20, 30), "singular": with_copy_and_constant(*spectra(60, 24))}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("scale", ["standard", "none"])
def test_each_removal_scores_as_scikit_learn_does_with_one_decomposition_a_fold(name, scale, monkeypatch):
    X, y = TABLES[name]
    table = table_of(X, y)
    scorer = Linear(scale=scale).resolve(table.info).prepare(Design.of(table))
    decomposed = []
    decompose = Decomposition.of
    monkeypatch.setattr(Decomposition, "of", lambda *arrays: decomposed.append(1) or decompose(*arrays))
    columns = np.arange(X.shape[1])
    scores = scorer.score_moves(Moves.removing(columns[::-1], columns))
    assert len(decomposed) == scorer.fold_count
    assert scores == pytest.approx(scorer.score_moves(Moves.removing(columns, columns).afresh()), rel=1e-7)
    criterion = {"name": "linear", "scale": scale}
    assert scores[5] == pytest.approx(twin_score(criterion, np.delete(X, 5, axis=1), y), rel=1e-6)


def test_removing_a_column_that_dwarfs_the_others_is_scored_afresh():
    X, y = spectra(60, 8)
    X[:, 0] = np.random.default_rng(1).normal(size=60) * 1e12
    X[:, 2] = X[:, 1]
    criterion = {"name": "linear", "scale": "none"}
    result = run(table_of(X, y), criterion=criterion, search="sbs", size=7)
    assert result.indices == list(range(1, 8))
    assert result.score == pytest.approx(twin_score(criterion, X[:, 1:], y), rel=1e-6)
