import json

import numpy as np
import pytest

from featsieve.report.features import loss_text
from tests.interfaces.reports import cells, plot_titles, show, stored
from tests.interfaces.samples import AWKWARD_LABELS, AWKWARD_NAMES, AWKWARD_TARGET, FAILING


def test_a_report_tells_j_from_the_estimate_and_fetches_nothing(page, client):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    job = show(page, client, "wine", top=3, validation={"folds": 2})
    result = job.result
    assert fetched == [client.report_url(job)]
    assert f"{result.score:.4f}" in page.inner_text("#j")
    assert "not an estimate of future performance" in page.inner_text("#j")
    assert page.inner_text("h3 >> nth=0") == "Estimate of future accuracy"
    held, (low, high) = result.validation, result.validation.interval
    assert page.inner_text("#estimate .value") == f"{held.score:.4f} 95% interval {low:.4f} to {high:.4f}"
    assert f"ranked one by one\n{held.simple_ranking:.4f}" in page.inner_text("#estimate")
    assert "chosen to hold up on new rows" in page.inner_text("main")
    page.click("#held-out-sizes summary")
    assert [row[:2] for row in cells(page, "held-out-sizes")] == [
        [str(at.size), f"{at.score:.4f}"] for at in held.by_size
    ]
    assert {row[0]: row[1:3] for row in cells(page, "features")} == {
        each.feature: [loss_text(each.loss), f"{result.validation.frequency.get(each.feature, 0):.0%}"]
        for each in result.contributions
    }
    assert [list(map(int, row[2:])) for row in cells(page, "confusion")] == result.validation.confusion
    assert plot_titles(page)[:4] == [
        "Held-out score against size",
        "Each feature's contribution",
        "Selection frequency",
        "The classes in the best two features",
    ]
    assert client.wait(client.submit(**json.loads(page.text_content("#spec pre")))).result.top == result.top
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_saved_report_opens_from_a_file(page, client, tmp_path):
    show(page, client, "iris", criterion="scatter", size=2)
    with page.expect_download() as saving:
        page.click("text=Save this report")
    assert saving.value.suggested_filename == "iris-report.html"
    saving.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("#estimate .value") == "not estimated"
    assert (page.locator("svg").count(), page.locator("a, script").count()) == (3, 0)


def test_names_and_labels_stay_text(page, client, service, awkward_csv):
    dataset = client.upload(awkward_csv, AWKWARD_TARGET)
    show(page, client, dataset.id, criterion="lda", size=len(AWKWARD_NAMES))
    assert set(page.locator(".names li").all_inner_texts()) == {
        *AWKWARD_NAMES[:4],
        r"bell\x07\x1b[2J",
        AWKWARD_NAMES[5],
    }
    assert {*AWKWARD_NAMES[1:4], AWKWARD_NAMES[5], *AWKWARD_LABELS} <= set(page.locator("svg text").all_text_contents())
    batch = client.wait(
        client.submit_batch(base={"dataset": dataset.id, "criterion": "lda"}, grid={"include": [[], AWKWARD_NAMES[:2]]})
    )
    for url in (page.url, client.report_url(batch), service.url):
        page.goto(url)
        assert awkward_csv.name in page.inner_text("main")
        assert page.locator("main :is(script, i, b, u)").count() == 0


def test_a_failed_job_shows_the_cause(page, client):
    job = show(page, client, "wine", **FAILING)
    assert job.error.detail.replace("`", "") in page.inner_text("[role=alert]")


def test_a_report_outlives_its_dataset(page, client, folder):
    dataset = client.upload("wine.csv", "class")
    show(page, client, dataset.id, search="sfs", size=2)
    client.delete_dataset(dataset.id)
    page.reload()
    assert "has been deleted" in page.inner_text("main")
    assert len(plot_titles(page)) == 3


def test_a_report_on_noise_warns_and_keeps_a_webhook_secret(page, client, service):
    X = np.random.default_rng(0).normal(size=(60, 200)).tolist()
    dataset = service.client.post("/v1/datasets", json={"X": X, "y": [0, 1] * 30}).json()["id"]
    webhook = {"url": f"{service.url}/s3cret"}
    show(page, client, dataset, criterion="lda", search="sfs", size=5, validation=True, webhook=webhook)
    assert "chance" in page.inner_text(".notice")
    assert "s3cret" not in page.content()


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"criterion": "lda", "size": 1}, "The classes in the chosen feature"),
        ({"validation": False, "size": 1, "feature_groups": {"petal": [2, 3]}, "include": ["petal"]}, "petal (group)"),
        ({"search": {"name": "given", "subsets": [[0], [1, 2]]}}, "the best of the subsets given"),
        ({"criterion": {"name": "lda", "scoring": "neg_log_loss"}}, "Estimate of future negative log loss"),
        ({"search": "random", "size": 2, "budget": {"evaluations": 2}}, "The search reached its budget"),
    ],
)
def test_each_kind_of_job_has_a_report(page, client, spec, says):
    show(page, client, "iris", **spec)
    assert says in page.inner_text("main")


def test_a_long_table_of_text_gaps_and_many_classes_is_plotted(page, client, service):
    X = [[None if row % 9 == 0 else row % 35 * 1e300, f"level {row % 7}"] for row in range(3500)]
    X[1:2000] = [[row % 35, text] for row, (_, text) in enumerate(X[1:2000], 1)]
    dataset = service.client.post("/v1/datasets", json={"X": X, "y": [row % 35 for row in range(3500)]}).json()["id"]
    show(page, client, dataset, criterion="naive_bayes", search="sfs", size=2, validation=True)
    assert {"23 others", "level 6"} <= set(page.locator("svg text").all_text_contents())
    assert "of the 3,500 rows" in page.inner_text("main")


def test_a_batch_measures_each_gap_within_its_own_problem(page, client):
    base = {"dataset": "wdbc", "criterion": "scatter", "budget": {"evaluations": 5000}}
    grid = {"size": [2, 3], "search": [{"name": "random", "evaluations": 5}, "exhaustive"], "seed": [0, 1, 2]}
    batch = client.submit_batch(base=base, grid=grid)
    page.goto(client.report_url(batch))
    page.wait_for_selector(".state.finished")
    scores = np.array([client.job(job).result.score for job in batch.jobs]).reshape(2, 2, 3)
    assert [row[:4] for row in cells(page, "comparison")] == [
        row
        for size, (drawn, proved) in zip("23", scores, strict=True)
        for row in (
            [size, "exhaustive", f"{proved[0]:.4f} ± 0.0000", "best"],
            [size, "random", f"{drawn.mean():.4f} ± {drawn.std():.4f}", f"{proved[0] - drawn.mean():.4f}"],
        )
    ]
    assert plot_titles(page) == ["J and time"]
    assert page.locator("#comparison .best").count() == 2
    best = client.job(batch.jobs[3]).result
    assert cells(page, "subsets")[0][1:] == [
        "seed 0, seed 1, seed 2",
        f"best {best.score:.4f}",
        ", ".join(best.features),
    ]
    page.click("#subsets a >> nth=0")
    page.click("text=Compare it with the others")
    page.wait_for_selector("#comparison")


@pytest.mark.parametrize(
    ("grid", "labels"),
    [
        ({"criterion": ["knn", {"neighbors": 3}, "scatter"]}, ["knn neighbors=5", "knn neighbors=3", "scatter"]),
        ({"validation": [False, {"folds": 3}]}, ["false", "folds=3 repeats=1 nested=true"]),
        ({"choose": ["best", "one_standard_error"]}, ["highest J", "one_standard_error"]),
    ],
)
def test_a_batch_names_its_rows_by_what_varies(page, client, grid, labels):
    batch = client.submit_batch(base={"dataset": "iris", "criterion": "lda", "size": 2}, grid=grid)
    page.goto(client.report_url(client.wait(batch)))
    assert sorted(page.locator("#comparison tbody th").all_inner_texts()) == sorted(labels)


def test_a_batch_marks_the_highest_held_out_score_across_criteria_and_not_the_highest_j(page, client, service):
    X = np.random.default_rng(0).normal(size=(60, 150))
    y = np.arange(60) % 2
    X[:, :6] += 0.7 * y[:, None]
    base = {"dataset": stored(service, X=X.tolist(), y=y.tolist()), "validation": {"folds": 3}, "size": 6}
    grid = {"criterion": ["lda", "naive_bayes"], "search": ["sfs", {"name": "given", "subsets": [list(range(6))]}]}
    batch = client.wait(client.submit_batch(base=base, grid=grid))
    results = [client.job(job).result for job in batch.jobs]
    best = max(results, key=lambda result: result.validation.score)
    assert best.score < max(result.score for result in results)
    page.goto(client.report_url(batch))
    assert page.locator("#comparison thead th").all_inner_texts()[:3] == ["Criterion", "Search", "Held-out"]
    assert set(page.locator("#comparison .best").all_inner_texts()) == {f"best, {best.validation.score:.4f}"}
    assert page.inner_text("#comparison").count("best") == page.locator("#comparison .best").count()
    assert plot_titles(page)[0] == "Held-out score and time"


def test_a_batch_shows_its_failed_and_skipped_jobs(page, client):
    jobs = [{"dataset": "wine", **spec} for spec in (FAILING, {"search": "sfs", "size": 2}, {"size": 99})]
    page.goto(client.report_url(client.wait(client.submit_batch(jobs=jobs, skip_invalid=True))))
    assert [row[-1] for row in cells(page, "comparison")] == ["failed", "heuristic"]
    assert "No subset" in page.inner_text(".notice.error")
    assert "Job 2: size" in page.inner_text("main")


def test_a_batch_with_no_row_at_the_best_j_marks_the_best_mean_and_the_best_seed(page, client):
    base = {"dataset": "wdbc", "criterion": "scatter", "size": 3}
    grid = {"search": [{"name": "random", "evaluations": count} for count in (2, 200)], "seed": [0, 1, 2]}
    batch = client.wait(client.submit_batch(base=base, grid=grid))
    page.goto(client.report_url(batch))
    scores = np.array([client.job(job).result.score for job in batch.jobs]).reshape(2, 3)
    assert page.locator("#comparison .best").all_inner_texts() == [f"best, {scores.max() - scores[1].mean():.4f}"]
    assert page.inner_text("#subsets tr:has(.best) a") == f"seed {scores[1].argmax()}"


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/v1/jobs/job_0/report", 404, "job_0"),
        ("/v1/batches/batch_0/results.csv", 404, "batch_0"),
        ("/v1/jobs/job_0/report?download=perhaps", 422, "download"),
        ("/?work=<b>", 422, "work"),
        ("/nowhere", 404, "/nowhere"),
        ("/sign-out", 405, "GET /sign-out"),
    ],
)
def test_an_error_is_a_page_for_a_browser_and_a_problem_for_a_program(page, service, path, status, says):
    reply = page.goto(service.url + path)
    assert (reply.status, "x-request-id" in reply.headers) == (status, True)
    assert says in page.inner_text("[role=alert]")
    assert service.client.get(path).headers["content-type"] == "application/problem+json"


def test_the_apis_own_calls_fail_in_json_whatever_is_accepted(service):
    assert service.client.get("/v1/jobs/job_0", headers={"Accept": "text/html"}).json()["status"] == 404
