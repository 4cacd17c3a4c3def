"""The code that a report gives is run on the exported columns, and must score a test set as the validation did."""

import html
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from featsieve import SubsetSelector
from featsieve.criteria import CRITERIA
from featsieve.criteria.counterparts import COUNTERPARTS, LEAST_SQUARES
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.reading import ReadOptions, read_table
from featsieve.execution.in_process import InProcessJob
from featsieve.report.export import write_chosen_columns
from featsieve.report.model_code import model_code
from featsieve.spec import Spec

NAMES = ["=1+1", 'it\'s "x" \\ {0}', "重さ\u202e'); raise SystemExit #", "+town", "KFold", "day", "wait"]
SETTINGS = {
    "knn": {"neighbors": 3, "metric": "manhattan"},
    "logistic": {"C": 0.3},
    "svm": {"C": 2},
    "qda": {"shrinkage": 0.2},
    "tree": {"max_depth": 2},
    "random_forest": {"min_samples_leaf": 3},
    "gradient_boosting": {"n_estimators": 20},
    "lightgbm": {"n_estimators": 20, "num_leaves": 5},
}
MODELS = [
    ({"name": each.criterion, **SETTINGS.get(each.criterion, {})}, each.task, {})
    for each in COUNTERPARTS
    if each is not LEAST_SQUARES
]
OTHERS = [
    ({"name": "linear", "alpha": 30}, "regression", {"row_weight": "weight"}),
    ({"name": "logistic", "class_weight": {"-low": 3}}, "classification", {"row_weight": "weight"}),
    ({"name": "lightgbm", "class_weight": "balanced", "subsample": 0.7}, "classification", {}),
    ({"name": "knn", "scale": "none"}, "regression", {}),
    ({"name": "auto"}, "regression", {}),
    ({"name": "scatter"}, "classification", {}),
    ({"name": "least_squares"}, "regression", {}),
]


def frame(seed, task, rows=500):
    """Numbers, many gaps, a few gaps, text with a rare value and gaps, text of many values, dates and durations."""
    random = np.random.default_rng(seed)
    x, level, town = random.normal(size=(3, rows)), random.integers(3, size=rows), random.integers(35, size=rows)
    day = random.integers(900, size=rows)
    y = x.sum(axis=0) + level + town % 2 + day / 400 + random.normal(size=rows)
    x[1, random.random(rows) < 0.2], x[2, :2] = np.nan, np.nan
    text = np.array(["-5 or less", "007", "@home"], object)[level]
    text[5:7], text[10:40] = "rare", None
    days = (np.datetime64("2020-01-01") + day).astype(str)
    waits = [f"{minutes // 60}:{minutes % 60:02}:00" for minutes in random.integers(600, size=rows)]
    table = pd.DataFrame(dict(zip(NAMES, [*x, text, [f"t{each}" for each in town], days, waits], strict=True)))
    labels = np.array(["-low", "mid", "top"])[np.digitize(y, [1.7, 3.5])]
    if task == "survival":
        return table.assign(weight=1, **{"@y": np.exp(-y), "-died": x[0] > -1})
    return table.assign(weight=random.integers(1, 4, rows), **{"@y": y if task == "regression" else labels})


def run(code, **names):
    exec(code, names)
    return names


@pytest.mark.parametrize(("criterion", "task", "reading"), MODELS + OTHERS, ids=str)
def test_the_code_rebuilds_the_validated_model(criterion, task, reading, tmp_path):
    event = "-died" if task == "survival" else None
    options = ReadOptions(target="@y", event=event, **reading or {"ignore": ["weight"]})
    train, test = (read_table(frame(seed, task).to_csv(index=False).encode(), None, options) for seed in (0, 1))
    assert {each.kind for each in train.info.features} == {"numeric", "categorical", "date"}
    search = {"name": "given", "subsets": [[name for name in NAMES if not (event and name == "KFold")]]}
    job = InProcessJob(Spec(criterion=criterion, search=search, validation={"dataset": "test"}), train, test)
    result = job.run()

    def run_on(table):
        write_chosen_columns(table, result.indices, tmp_path / "chosen.csv")
        return run(model_code(job.spec, result, train.info, str(tmp_path / "chosen.csv")))

    model, tested = run_on(train)["model"], run_on(test)
    weighing = {"sample_weight": tested["weights"]} if "weights" in tested else {}
    score = model.score if event else partial(get_scorer(result.validation.scoring), model)
    score = score(tested["chosen"], tested["y"], **weighing)
    drawn = result.validation.classifier in ("random_forest", "gradient_boosting", "histogram_boosting")
    assert score == pytest.approx(result.validation.score, abs=0.04 if drawn else 1e-6)


def test_every_model_has_a_counterpart_but_boosting_for_survival():
    models = {
        (name, task) for name, kind in CRITERIA.items() if issubclass(kind, CrossValidated) for task in kind.tasks
    }
    lacking = models - {(each.criterion, each.task) for each in COUNTERPARTS}
    assert {each for each in lacking if each[0] != "auto"} == {("histogram_boosting", "survival")}


def code_in(report):
    return html.unescape(re.search(r'id="code".*?<pre>(.*?)</pre>', report, re.DOTALL)[1])


def test_a_reports_code_runs_on_the_file_that_it_links_to(client, folder):
    job = client.wait(client.submit(client.upload("wine.csv", "class").id))
    (folder / "wine-chosen.csv").write_bytes(client.data(job))
    made = run(code_in(client.report(job)))
    assert list(made["model"].feature_names_in_) == job.result.features
    assert made["model"].classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("criterion", ["logistic", make_pipeline(StandardScaler(with_mean=False), RidgeClassifier())])
@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, lambda X: pd.DataFrame(X).add_prefix("c")])
def test_a_selectors_code_runs_on_what_it_was_fitted_to(criterion, kind):
    values = np.random.default_rng(0).normal(size=(80, 5))
    X, y, weights = kind(values), values[:, 1] + values[:, 3] > 0, np.arange(80) % 3 + 1
    selector = SubsetSelector(criterion, "individual", 2).fit(X, y, sample_weight=weights)
    made = run(code_in(selector.report()), selector=selector, X=X, y=y, sample_weight=weights)
    assert made["model"].score(made["chosen"], y) > 0.9


def untidy_frame():
    """Every column helps, and none can go to scikit-learn as it is."""
    random = np.random.default_rng(0)
    x = random.normal(size=(4, 300)).round(2)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=300), "D")
    colour = random.choice(["red", "blue", "n/k"], 300)
    y = x.sum(axis=0) + (colour == "red") + day.year - 2021 + random.normal(size=300) > 0
    gap = np.arange(300) % 100
    table = {
        "asked": np.where(gap == 1, "?", x[0].astype(str)),
        "share": [f"{each}%" for each in x[1]],
        "coded": np.where(gap == 2, -999, x[2]),
        "nullable": pd.array(np.where(gap == 3, None, x[3]), "Float64"),
        "colour": pd.array(np.where(gap == 4, None, colour), "string"),
        "day": day.strftime("%d/%m/%y"),
    }
    return pd.DataFrame(table), y


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_selectors_code_reads_the_cells_as_the_search_did():
    X, y = untidy_frame()
    criterion = {"name": "logistic", "class_weight": {True: 3}}
    split = [(np.arange(200), np.arange(200, 300))]
    reading = {"date_order": "dmy", "missing": ["-999", "n/k", "?"]}
    selector = SubsetSelector(criterion, "individual", 6, scoring="neg_log_loss", cv=split, **reading).fit(X, y)
    model = run(code_in(selector.report()), selector=selector, X=X[:200], y=y[:200])["model"]
    one_by_one = pd.concat(pd.DataFrame(selector.read_chosen(X[row : row + 1])) for row in range(200, 205))
    tested = pd.concat([one_by_one, pd.DataFrame(selector.read_chosen(X[205:]))])
    assert get_scorer("neg_log_loss")(model, tested, y[200:]) == pytest.approx(selector.score_, abs=1e-6)


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(FunctionTransformer(), model)])
def test_a_selectors_code_rebuilds_an_estimator_that_lists_columns(wrap):
    table = frame(0, "regression", rows=100)
    X, y, weights = table[["+town", "=1+1", "weight"]].fillna("none"), table["@y"], table["weight"]
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["+town"]), remainder="passthrough")
    split = [(np.arange(70), np.arange(70, 100))]
    selector = SubsetSelector(wrap(make_pipeline(columns, Ridge())), "individual", 1, cv=split, row_weight="weight")
    made = run(code_in(selector.fit(X, y).report()), selector=selector, X=X[:70], y=y[:70])
    score = made["model"].score(X[70:][["=1+1"]], y[70:], sample_weight=weights[70:])
    assert score == pytest.approx(selector.score_)


def test_a_selectors_code_puts_the_target_on_the_jobs_scale():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.exp(2 * X[:, 1] + X[:, 2] / 10)
    selector = SubsetSelector(size=1, cv=3).fit(X, y)
    made = run(code_in(selector.report()), selector=selector, X=X, y=y)
    assert selector.result_.target_scale == "log"
    predicted = made["scale"].in_units(made["model"].predict(made["chosen"]))
    assert np.median(np.abs(predicted / y - 1)) < 0.15
