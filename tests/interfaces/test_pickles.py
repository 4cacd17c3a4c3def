"""A deployed Pipeline is stored data."""

import json
import pickle
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB

from featsieve import SubsetSelector
from featsieve.constraints import SizeRange
from featsieve.criteria.models.knn import Knn
from featsieve.migrations import FormatError

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pipelines"
X, Y = load_wine(return_X_y=True, as_frame=True)

OPENING = """
import json, pickle, sys
import joblib
from sklearn.base import clone
from sklearn.datasets import load_wine

X, y = load_wine(return_X_y=True, as_frame=True)
opened = pickle.load(open(sys.argv[1] + "/pipelines.pickle", "rb"))
for pipelines in (opened, joblib.load(sys.argv[1] + "/pipelines.joblib"), pickle.loads(pickle.dumps(opened))):
    answers = {
        name: {
            "features": pipeline[0].result_.features,
            "container": type(pipeline[0].transform(X)).__name__,
            "score": pipeline[0].score_,
            "validation_score": pipeline[0].result_.validation and pipeline[0].result_.validation.score,
            "search": pipeline[0].spec_.search.name,
            "accuracy": pipeline.score(X, y),
        }
        for name, pipeline in pipelines.items()
    }
    print(json.dumps(answers))
assert "flavanoids" in opened["named"][0].report()
assert list(clone(opened["named"][0]).fit_transform(X, y)) == answers["named"]["features"]
"""


@pytest.mark.parametrize("release", sorted(folder.name for folder in FIXTURES.glob("[0-9]*")))
def test_pipelines_of_earlier_releases_open_in_a_new_process_and_answer_as_they_did(release):
    done = subprocess.run([sys.executable, "-c", OPENING, FIXTURES / release], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = json.loads((FIXTURES / release / "answers.json").read_text())
    assert list(map(json.loads, done.stdout.splitlines())) == 3 * [expected]


def reopened(saved):
    """What the pickle holds, and each class or function that it names."""
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Noting(BytesIO(saved)).load(), named


@pytest.mark.parametrize(
    "selector",
    [
        SubsetSelector(size=2),
        SubsetSelector(Knn(neighbors=3), "sfs", SizeRange(max=2), scoring="f1_weighted", cv=3),
        SubsetSelector("scatter", "sfs", 2, left_out="blank").set_output(transform="pandas"),
    ],
)
def test_a_pickle_names_only_the_selector_and_loses_nothing(selector):
    opened, named = reopened(pickle.dumps(selector.fit(X, Y)))
    assert named == {"featsieve.SubsetSelector"}
    assert (opened.result_, opened.spec_, opened.table_) == (selector.result_, selector.spec_, selector.table_)
    assert repr(opened.transform(X)) == repr(selector.transform(X))
    assert clone(opened).fit(X, Y).score_ == selector.score_


@pytest.mark.parametrize("model", [GaussianNB(), HistGradientBoostingClassifier(max_iter=2, interaction_cst=[[0, 6]])])
def test_nor_does_a_model_for_the_chosen_columns_name_more_of_featsieve(model):
    selector = SubsetSelector(model, "individual", 2, cv=2, exclude=range(4, 13)).fit(X, Y)
    chosen = X[selector.result_.features]
    fitted = selector.model_for_chosen().fit(chosen, Y)
    (_, opened), named = reopened(pickle.dumps((selector, fitted)))
    assert {name for name in named if name.startswith("featsieve")} == {"featsieve.SubsetSelector"}
    assert (opened.predict(chosen) == fitted.predict(chosen)).all()


def test_a_later_format_is_refused():
    with pytest.raises(FormatError, match="later version of featsieve stored this selector"):
        SubsetSelector().__setstate__(SubsetSelector().__getstate__() | {"featsieve_format": 99})
