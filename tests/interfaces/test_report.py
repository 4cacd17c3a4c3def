"""What a report says of each kind of result, and how it shows awkward names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import fbeta_score, make_scorer

from featsieve import SubsetSelector
from featsieve.report.messages import in_terms
from featsieve.report.names import file_name, told_apart
from tests.interfaces.reports import cells, hides_nothing, plot_titles, show, stored

QUESTION = "Thinking about your most recent stay at one of our hotels, how satisfied were you with the {} on the whole?"


def classes(count, features, rows_each=12):
    y = np.arange(count * rows_each) % count
    return (np.random.default_rng(0).normal(size=(len(y), features)) + y[:, None]).tolist(), y.tolist()


def test_regression_shows_predictions_and_errors_in_place_of_classes(page, client):
    errors = show(page, client, "diabetes", criterion="linear", size=3).result.validation.errors
    assert page.inner_text("#estimate h3") == "Estimate of future R²"
    assert f"Mean absolute error\n{errors.mean_absolute:.4f}, in the target's units" in page.inner_text("#estimate")
    assert {"Predicted against true", "The target against the best two features"} <= set(plot_titles(page))
    assert "class" not in page.inner_text("main")
    assert "LinearRegression()" in page.inner_text("#code")


def test_a_log_scale_is_named_and_its_axes_show_plain_numbers(page, client):
    show(page, client, "diabetes", criterion="linear", target_scale="log", size=2)
    assert page.inner_text("#estimate h3") == "Estimate of future R² on a log scale"
    assert "100" in page.locator("figure", has_text="Predicted against true").locator("text").all_text_contents()
    assert "$" not in page.inner_text("main")


def test_the_estimate_without_a_leak_leads_and_is_the_one_to_quote(page, client, service):
    X, y = classes(2, 4, 60)
    X = [[*row, 5.0 * label + row[0] / 100] for row, label in zip(X, y, strict=True)]
    job = show(page, client, stored(service, X=X, y=y, features=["a", "b", "c", "d", "refund"]), criterion="lda")
    honest = job.result.without_suspects.validation.score
    assert page.inner_text(".value >> nth=0").startswith(f"{honest:.4f}")
    assert "Quote this" in page.inner_text("#without-suspects")
    assert "Quote this" not in page.inner_text("#estimate")
    assert "rests on 'refund'" in page.inner_text("#estimate")
    page.click("text=Run again without every suspect column")
    page.wait_for_selector("text=Excluded")
    assert "Excluded\nrefund" in page.inner_text("#job")


def test_the_features_come_in_their_ranks_with_the_covariates_and_the_incumbent_beside_them(page, client):
    result = show(page, client, "wine", include=["ash"], incumbent=["ash", "magnesium"], validation={"folds": 3}).result
    assert page.locator(".names li").all_inner_texts() == result.ranking[: len(result.features)]
    assert result.validation.question in page.inner_text("#estimate")
    assert f"covariates alone\n{result.validation.included_only:.4f}" in page.inner_text("#estimate")
    assert page.inner_text("#incumbent .value") == "replaced"
    assert f"Added\n{', '.join(result.incumbent.added)}" in page.inner_text("#incumbent")
    assert f"chosen: {len(result.features)} features" in page.locator("figure >> nth=0").text_content()


def test_each_subset_shows_its_cost(page, client):
    costs = {"per_feature": {"proline": 2.5}, "default": 1, "max_total": 4}
    result = show(page, client, "wine", criterion="scatter", feature_costs=costs, top=3).result
    page.click("#top summary")
    assert [row[2] for row in cells(page, "top")] == [f"{subset.cost:g}" for subset in result.top]


def test_a_field_is_put_in_the_readers_terms_unless_it_is_a_users_name():
    message = "The target's column '`size`' is odd. Raise `size` or `top`."
    assert in_terms(message, {"size": "--size"}) == "The target's column '`size`' is odd. Raise --size or `top`."


def test_a_rule_that_passes_over_the_highest_j_is_named(page, client):
    show(page, client, "diabetes", criterion="least_squares", choose="bic")
    assert "has the lowest BIC" in page.inner_text("main")
    assert "R² of least squares" in page.inner_text("#j")


def test_a_test_set_is_named_and_its_copied_rows_are_counted(page, client, service):
    X, y = classes(2, 5, 30)
    test_set = stored(service, X=X[38:], y=y[38:], name="May")
    show(page, client, stored(service, X=X[:40], y=y[:40]), criterion="lda", size=2, validation={"dataset": test_set})
    assert "on 20 rows of the test set 'May'" in page.inner_text("#estimate")
    assert "copies of training rows\n2 test rows" in page.inner_text("#estimate")


def test_boruta_gives_its_decision_on_each_feature_and_may_choose_none(page, client, service):
    tests = show(page, client, "iris", search="boruta").result.tests
    assert cells(page, "tests") == [[each.feature, each.decision, f"{each.hits} of {each.rounds}"] for each in tests]
    noise = stored(service, X=np.random.default_rng(0).normal(size=(80, 6)).tolist(), y=[0, 1] * 40)
    for validation in (False, {"folds": 2}):
        show(page, client, noise, search="boruta", validation=validation)
        assert page.inner_text("h1").startswith("None of 6 features")
        assert "the answer is to choose none" in page.inner_text("main")
        assert (len(cells(page, "tests")), page.locator("#code, #chosen").count()) == (6, 0)


def test_groups_name_their_features_and_forced_features_are_marked(page, client):
    spec = {"feature_groups": {"colour": [9, "hue"]}, "include": [9, 2], "exclude": [0], "size": 3}
    show(page, client, "wine", criterion="scatter", **spec)
    named = {" ".join(row[0].split()) for row in cells(page, "features")}
    assert {"colour (group) (included by request) color_intensity, hue", "ash (included by request)"} < named
    assert "Excluded\nalcohol" in page.inner_text("#job")


def test_a_stand_in_that_is_better_says_so_and_none_breaks_the_cost_limit(page, client):
    given = {"criterion": "scatter", "search": {"name": "given", "subsets": [[0, 1]]}}
    show(page, client, "iris", **given)
    assert "the swap is better" in page.inner_text("#features")
    assert "100%" not in page.inner_text("#features")
    show(
        page, client, "iris", **given, feature_costs={"per_feature": {"petal_length": 9}, "default": 1, "max_total": 2}
    )
    assert "petal_width" in page.inner_text("#features")
    assert "petal_length" not in page.inner_text("#features")


@pytest.mark.parametrize("form", [QUESTION, QUESTION.replace(" ", "_"), "고객 만족도 조사 " * 12 + "{}" + " 문항" * 20])
def test_long_names_stay_distinct_and_push_nothing_off_the_page(page, client, service, form):
    topics, (X, y) = ["bed", "food", "pool", "view"], classes(3, 4)
    names = [form.format(topic) for topic in topics]
    show(page, client, stored(service, features=names, X=X, y=y), criterion="lda", size=3)
    chosen = page.locator(".names li").all_inner_texts()
    assert {row[0] for row in cells(page, "features")} == set(chosen) < set(names)
    for title in ("Each feature's contribution", "Selection frequency"):
        drawn = "".join(page.locator("figure", has_text=title).locator("svg text").all_text_contents())
        assert all(topic in drawn for topic, name in zip(topics, names, strict=True) if name in chosen)
    assert hides_nothing(page)


@pytest.mark.parametrize(
    ("count", "form"), [(26, "{}"), (26, "대한민국 서울특별시 종로구 세종대로 제{}동 주민센터"), (40, "{}")]
)
def test_many_classes_fit_the_page(page, client, service, count, form):
    X, y = classes(count, 2)
    dataset = stored(service, X=X, y=[form.format(f"c{label}") for label in y])
    held = show(page, client, dataset, criterion="lda", size=1).result.validation
    if count <= 30:
        assert [list(map(int, row[2:])) for row in cells(page, "confusion")] == held.confusion
    assert hides_nothing(page)
    assert page.locator("#confusion").bounding_box()["height"] < 45 * count


def test_a_selectors_report_names_its_estimator_and_its_scorer(page):
    X, y = load_wine(return_X_y=True, as_frame=True)
    page.set_content(SubsetSelector(RidgeClassifier(3), "individual", 2, validation=True).fit(X, y).report(X, y))
    assert "accuracy of RidgeClassifier(alpha=3) on held-out rows" in page.inner_text("#estimate")
    assert "ran as it is" in page.inner_text("#job")
    scorer = make_scorer(fbeta_score, beta=2, average="macro")
    page.set_content(SubsetSelector("lda", "individual", 2, scoring=scorer).fit(X, pd.Series(y)).report())
    assert "fbeta_score" in page.inner_text("#j")


def test_names_that_are_cut_differ_wherever_the_whole_ones_do():
    names = ["x" * 300 + middle + "y" * 300 + end + "z" * 300 for middle in "ab" for end in "cd"] + ["x" * 900, "short"]
    short = told_apart(names, 40)
    assert (len(set(short)), short[-1]) == (6, "short")
    assert max(map(len, short)) <= 44


@pytest.mark.parametrize(
    ("dataset", "file"),
    [
        ("wine.csv.gz", "wine-x.csv"),
        ("매출 2024.xlsx", "매출-2024-x.csv"),
        ('../"a"\r\n\u202eb', "a-b-x.csv"),
        ("", "x.csv"),
    ],
)
def test_a_download_is_named_after_its_dataset(dataset, file):
    assert file_name(dataset, "x.csv") == file
