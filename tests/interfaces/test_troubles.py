"""The small files of ../shared/data/troubles give the right result, and the same one, through every interface."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from featsieve import SubsetSelector
from featsieve_service.cli import app
from tests.public_data import shared_file

ONE_BY_AUC = {"size": 1, "criterion": {"name": "logistic", "scoring": "roc_auc"}}
LEAKS = ["days_to_writeoff", "recoveries"]
PANDAS = {".csv": pd.read_csv, ".sav": pd.read_spss, ".dta": pd.read_stata}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def trouble(name):
    return shared_file(f"data/troubles/{name}")


def submit(name, spec, options, *more):
    words = [
        word
        for option, values in options.items()
        for value in (values if isinstance(values, list) else [values])
        for word in [f"--{option.replace('_', '-')}", value][: 1 if value is True else 2]
    ]
    return CliRunner().invoke(app, ["submit", str(trouble(name)), *words, "--spec", json.dumps(spec), "--json", *more])


def answer(result):
    return result["features"], result["score"], result["validation"] and result["validation"]["score"]


@pytest.fixture
def everywhere(service):
    """The dataset and the result over HTTP, once the command and the selector are seen to agree with them."""

    def run(name, spec=None, frame=True, test=None, **options):
        spec, options = spec or {}, {"target": "label", **options}
        dataset = service.client.upload(trouble(name), **options)
        tested = {"validation": {"dataset": service.client.upload(trouble(test), **options)["id"]}} if test else {}
        result = service.client.run(dataset=dataset["id"], **spec, **tested)["result"]
        printed = submit(name, spec, options, *(["--test", str(trouble(test))] if test else []))
        assert answer(json.loads(printed.stdout)["result"]) == answer(result)
        if frame:
            X = PANDAS[trouble(name).suffix](trouble(name))
            y = X.pop(options.pop("target"))
            assert answer(SubsetSelector(**spec, **options).fit(X, y).result_.model_dump()) == answer(result)
        return dataset, result

    return run


@pytest.mark.parametrize(
    ("name", "role"), [("copied_rows", None), ("time_order", "row_order"), ("repeated_patients", "row_group")]
)
def test_noise_is_estimated_at_about_chance(everywhere, name, role):
    dataset, result = everywhere(f"{name}.csv")
    assert role is None or dataset[role]
    assert any("Nothing here beats chance" in warning for warning in result["warnings"])
    assert result["validation"]["score"] < 0.7


@pytest.mark.parametrize(("name", "feature", "auc"), [("branch", "branch", 0.9), ("missing", "bureau_score", 0.8)])
def test_levels_and_gaps_keep_their_signal(everywhere, name, feature, auc):
    _, result = everywhere(f"{name}.csv", ONE_BY_AUC, target="y")
    assert (result["features"], result["score"]) == ([feature], pytest.approx(auc, abs=0.04))


def test_j_tells_subsets_of_uneven_classes_apart(everywhere):
    _, result = everywhere("imbalance.csv", {"criterion": "logistic", "search": "sfs"}, target="y")
    assert len(result["features"]) > 1
    assert result["score"] > 0.6


def test_the_loan_books_leaks_are_named(service):
    warnings = " ".join(service.client.upload(trouble("loan_book.csv"), target="bad")["warnings"])
    assert all(leak in warnings for leak in LEAKS)


def test_the_loan_book_gives_a_good_scorecard_without_them(everywhere):
    _, result = everywhere("loan_book.csv", target="bad", ignore=LEAKS, row_weight="weight")
    assert result["validation"]["scoring"] == "roc_auc"
    assert result["validation"]["score"] > 0.85


def test_a_date_is_a_number(everywhere):
    _, result = everywhere("date_signal.csv")
    assert "last_visit" in result["features"]
    assert result["validation"]["score"] > 0.97


@pytest.mark.parametrize("name", ["many_dates", "many_towns", "outlier"])
def test_an_awkward_column_does_not_hide_the_signal(everywhere, name):
    assert "signal" in everywhere(f"{name}.csv")[1]["features"]


@pytest.mark.parametrize(
    ("name", "options", "rows", "classes"),
    [
        ("survey_export.csv", {"target": "Q1", "frame": False}, 30, 2),
        ("three_header_rows.tab", {"target": "iris", "frame": False}, 150, 3),
        ("mixed_codes.csv", {}, 80, 2),
        ("genes_in_rows.csv", {"transpose": True, "frame": False}, 40, 2),
        ("iris.sav", {"target": "Species"}, 150, 3),
        ("iris.dta", {"target": "species"}, 150, 3),
        ("iris.sas7bdat", {"target": "Species", "frame": False}, 150, 3),
    ],
)
def test_an_ordinary_file_is_read_whole(everywhere, name, options, rows, classes):
    dataset, result = everywhere(name, **options)
    assert (dataset["rows"], len(dataset["classes"])) == (rows, classes)
    assert "transpose" not in options or "signal" in result["features"]


def test_a_class_spelt_na_keeps_its_rows(everywhere):
    dataset, _ = everywhere("label_NA.csv", frame=False)
    assert "NA" in [each["label"] for each in dataset["classes"]]


def test_arff_weights_weigh_the_rows(service):
    assert service.client.upload(trouble("weights.arff"))["row_weight"]


@pytest.mark.parametrize(("test", "said"), [("test_dotted.csv", "'yes.' as 'yes'"), ("test_unseen.csv", "3 test rows")])
def test_a_test_sets_labels_are_matched(everywhere, test, said):
    _, result = everywhere("train.csv", frame=False, test=test)
    assert any(said in warning for warning in result["warnings"])
    assert result["validation"]["score"] > 0.7


def test_garbled_names_suggest_an_encoding(service):
    reply = service.client.post(
        "/v1/datasets", files={"file": trouble("cp949.csv").read_bytes()}, data={"target": "진단"}
    )
    assert "`encoding`" in reply.json()["detail"]
    assert "encoding" in submit("cp949.csv", {}, {"target": "진단"}).stderr
