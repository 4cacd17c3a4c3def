import json

import numpy as np
import pytest

from tests.interfaces.samples import AWKWARD_LABELS, AWKWARD_NAMES, AWKWARD_TARGET, ENDLESS, FAILING


def show(page, client, dataset, **spec):
    job = client.wait(client.submit(dataset, **spec))
    assert page.goto(client.report_url(job)).ok
    return job


def cells(page, table):
    rows = page.locator(f"#{table} tbody tr").all()
    return [[text.strip() for text in row.locator("th, td").all_inner_texts()] for row in rows]


def plot_titles(page):
    return page.locator("figure:has(svg) h3").all_inner_texts()


def test_a_report_tells_j_from_the_estimate_and_fetches_nothing(page, client):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    job = show(page, client, "wine", top=3)
    result = job.result
    assert fetched == [client.report_url(job)]
    assert f"{result.score:.4f}" in page.inner_text("#j")
    assert "not an estimate of future accuracy" in page.inner_text("#j")
    assert page.inner_text("#estimate h3") == "Estimate of future accuracy"
    assert page.inner_text("#estimate .value").startswith(f"{result.validation.score:.4f}")
    assert {row[0]: row[1:3] for row in cells(page, "features")} == {
        each.feature: [f"{each.loss:.4f}", f"{result.validation.frequency.get(each.feature, 0):.0%}"]
        for each in result.contributions
    }
    assert [list(map(int, row[2:])) for row in cells(page, "confusion")] == result.validation.confusion
    assert plot_titles(page) == [
        "J against size",
        "Best J over time",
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
    saving.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("#estimate .value") == "not estimated"
    assert (page.locator("svg").count(), page.locator("a, script").count()) == (4, 0)


def test_names_and_labels_stay_text(page, client, service, awkward_csv):
    dataset = client.upload(awkward_csv, AWKWARD_TARGET)
    show(page, client, dataset.id, size=len(AWKWARD_NAMES))
    assert page.locator(".names li").all_inner_texts() == [*AWKWARD_NAMES[:4], r"bell\x07\x1b[2J", AWKWARD_NAMES[5]]
    assert {*AWKWARD_NAMES[1:4], AWKWARD_NAMES[5], *AWKWARD_LABELS} <= set(page.locator("svg text").all_text_contents())
    batch = client.wait(client.submit_batch(base={"dataset": dataset.id}, grid={"include": [[], AWKWARD_NAMES[:2]]}))
    for url in (page.url, client.report_url(batch), service.url):
        page.goto(url)
        assert awkward_csv.name in page.inner_text("main")
        assert page.locator("main :is(script, i, b, u)").count() == 0


def test_a_running_job_is_followed_to_its_cancelled_report(page, client):
    job = client.submit("wdbc", **ENDLESS)
    try:
        page.goto(client.report_url(job))
        page.wait_for_selector("text=Best search score J(S) so far")
        page.click("#spec summary")
        counted = page.inner_text("progress + p")
        page.locator("progress + p", has_not_text=counted).wait_for()
        assert page.is_visible("#spec pre")
    finally:
        job = client.cancel(job)
    page.wait_for_selector(".state.cancelled")
    assert page.locator(".names li").all_inner_texts() == job.result.features
    assert "The classes in the best two features" in plot_titles(page)
    assert page.locator("[data-live]").count() == 0


def test_a_failed_job_shows_the_cause(page, client):
    job = show(page, client, "wine", **FAILING)
    assert job.error.detail in page.inner_text("[role=alert]")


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
    assert "not clearly better than always answering the largest class" in page.inner_text(".notice")
    assert "s3cret" not in page.content()


def test_a_report_says_that_a_test_set_was_scored(page, client, service):
    rows = {"features": [each.name for each in client.dataset("iris").features], "y": ["setosa", "virginica"]}
    test_set = service.client.post("/v1/datasets", json={**rows, "X": [[5, 3, 1.1, 0.3], [7, 3, 6, 2.2]]}).json()
    show(page, client, "iris", size=2, validation={"dataset": test_set["id"]})
    assert "on the test set" in page.inner_text("main")


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"size": 1}, "The classes in the chosen feature"),
        ({"size": 1, "feature_groups": {"petal": [2, 3]}, "include": ["petal"]}, "petal (group)"),
        ({"search": {"name": "given", "subsets": [[0], [1, 2]]}}, "the best of the subsets given"),
        ({"criterion": {"name": "lda", "scoring": "neg_log_loss"}}, "Estimate of future negative log loss"),
        ({"search": "random", "size": 2, "budget": {"evaluations": 2}}, "a budget or a cancel stopped"),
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
    page.click("#comparison a >> nth=0")
    page.click("text=Compare it with the others")
    page.wait_for_selector("#comparison")


@pytest.mark.parametrize(
    ("grid", "labels"),
    [
        ({"criterion": ["knn", {"neighbors": 3}, "scatter"]}, ["knn neighbors=5", "knn neighbors=3", "scatter"]),
        ({"validation": [False, {"folds": 3}]}, ["false", "folds=3 repeats=1"]),
    ],
)
def test_a_batch_names_its_rows_by_what_varies(page, client, grid, labels):
    batch = client.submit_batch(base={"dataset": "iris", "size": 2}, grid=grid)
    page.goto(client.report_url(client.wait(batch)))
    assert page.locator("#comparison tbody th").all_inner_texts() == labels


def test_a_batch_shows_its_failed_and_skipped_jobs(page, client):
    jobs = [{"dataset": "wine", **spec} for spec in (FAILING, {"search": "sfs", "size": 2}, {"size": 99})]
    page.goto(client.report_url(client.wait(client.submit_batch(jobs=jobs, skip_invalid=True))))
    assert [row[-2] for row in cells(page, "comparison")] == ["failed", "heuristic"]
    assert "No subset" in page.inner_text(".notice.error")
    assert "Job 2: size" in page.inner_text("main")


def test_the_home_page_leads_to_the_docs_and_recent_jobs(page, client, service):
    job = client.wait(client.submit("iris", size=2))
    page.goto(service.url)
    page.click(f"#jobs a[href*='{job.id}']")
    page.wait_for_selector("text=2 of 4 features from")
    page.click("text=API docs")
    page.wait_for_selector(".swagger-ui")


def test_an_unknown_id_is_a_page_for_a_browser_and_a_problem_for_a_program(page, service):
    assert page.goto(f"{service.url}/v1/jobs/job_0/report").status == 404
    assert "job_0" in page.inner_text("[role=alert]")
    assert service.client.get("/v1/jobs/job_0/report").headers["content-type"] == "application/problem+json"
