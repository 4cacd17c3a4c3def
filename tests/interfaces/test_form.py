"""The front page's form runs the job that it shows."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from featsieve.report.features import q_value_text
from tests.interfaces.reports import cells, plot_titles, stored
from tests.interfaces.samples import AWKWARD_NAMES, AWKWARD_TARGET


@pytest.fixture
def loans(tmp_path):
    """`recoveries` gives the target away."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 3)).round(3), columns=["income", "age", "debt"])
    bad = (table.debt + random.normal(size=120) > 0).astype(int)
    table.insert(0, "weight", random.integers(1, 4, 120))
    table.insert(2, "recoveries", (bad * random.uniform(5, 9, 120)).round(2))
    table.assign(bad=bad).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


@pytest.fixture
def front(page, service):
    page.goto(service.url)
    return page


def settled(page):
    """Leaves the control in hand, and waits for the service's answer to it."""
    page.evaluate("document.activeElement.blur()")
    page.wait_for_selector("#start:not([aria-busy])")


def choose_file(page, path):
    page.set_input_files("[name=file]", path)
    settled(page)


def set_option(page, name, text):
    page.evaluate("document.getElementById('reading').open = true")
    page.fill(f"[name={name}]", text)


def tick(page, *names):
    page.evaluate("document.getElementById('columns').open = true")
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).check()


def ticked(page):
    return page.locator("#columns label:has([name=exclude]:checked)").all_inner_texts()


def quick_search(page):
    page.select_option("[name=criterion]", "lda")
    page.select_option("[name=search]", "individual")


def job_shown(page, client):
    page.wait_for_url("**/report")
    return client.job(page.url.split("/")[-2])


def run(page, client):
    page.click("#run")
    return job_shown(page, client)


def uploads_named(service, name):
    return [each["id"] for each in service.client.get("/v1/datasets").json()["items"] if each["name"] == name]


def test_a_file_leads_to_its_report_through_a_refusal_that_keeps_the_choices(front, client, service, folder):
    path = (folder / "wine.csv").rename(folder / "와인 cellar.csv")
    choose_file(front, path)
    assert "178 rows, 13 features, 3 classes in 'class'" in front.inner_text("#job")
    assert "This is a guess" in front.inner_text("#target")
    assert path.name in front.inner_text("#datasets")
    front.select_option("[name=target]", "alcohol")
    settled(front)
    assert "numbers to predict in 'alcohol'" in front.inner_text("#job")
    assert "lda" not in front.locator("[name=criterion] option").all_inner_texts()

    tick(front, "proline")
    front.select_option("[name=criterion]", "linear")
    front.select_option("[name=search]", "sfs")
    front.fill("[name=size]", "99")
    front.click("#run")
    assert front.inner_text("#job [role=alert]").startswith("“How many features”: ")
    kept = [front.input_value(f"[name={name}]") for name in ("target", "size", "criterion", "search")]
    assert kept == ["alcohol", "99", "linear", "sfs"]

    front.fill("[name=size]", "2")
    front.keyboard.press("Enter")
    spec = job_shown(front, client).spec
    assert (spec.size, spec.criterion.name, spec.search.name, spec.exclude) == (2, "linear", "sfs", ["proline"])
    front.wait_for_selector("text=Predicted against true")
    with front.expect_download() as saving:
        front.click("text=Download these columns")
    assert saving.value.suggested_filename == "와인-cellar-chosen.csv"
    assert uploads_named(service, path.name) == [spec.dataset]


def test_a_file_that_is_refused_is_put_right_beside_the_form(front, tmp_path):
    rows = [f"{row},{row % 7}.5,{row % 3},{'양성' if row % 2 else '음성'}" for row in range(1, 41)]
    (tmp_path / "k.csv").write_bytes("\n".join(["id,혈압,나이,진단", *rows]).encode("cp949"))
    (tmp_path / "empty.csv").touch()
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(2**28 + 1)
    choose_file(front, tmp_path / "huge.csv")
    assert "over the limit" in front.eval_on_selector("[name=file]", "field => field.validationMessage")
    choose_file(front, tmp_path / "empty.csv")
    assert front.inner_text("#table [role=alert]") == "The file is empty."
    choose_file(front, tmp_path / "k.csv")
    assert "set encoding" in front.inner_text("#job .notice")
    assert "Set aside\nid" in front.inner_text("#job")
    set_option(front, "encoding", "cp949")
    settled(front)
    tick(front, "혈압")
    set_option(front, "ignore", "나이\nnothing")
    settled(front)
    assert "'nothing', which is not a column" in front.inner_text("#table [role=alert]")
    kept = [front.input_value(f"[name={name}]") for name in ("target", "encoding", "ignore")]
    assert (kept, front.locator("#run").count()) == (["진단", "cp949", "나이\nnothing"], 0)
    set_option(front, "ignore", "나이")
    settled(front)
    assert "40 rows, 1 feature, 2 classes in '진단'" in front.inner_text("#job")
    assert ticked(front) == ["혈압"]
    assert "`" not in front.inner_text("main")


def test_ticks_and_choices_keep_their_names_however_the_file_is_read(front, client, loans):
    choose_file(front, loans)
    tick(front, "recoveries", "age")
    front.select_option("[name=criterion]", "logistic")
    front.select_option("[name=search]", "individual")
    front.select_option("[name=target]", "recoveries")
    settled(front)
    assert ticked(front) == ["age"]
    assert front.inner_text("[name=criterion] :checked") == "logistic (not for this table)"
    front.select_option("[name=target]", "bad")
    settled(front)
    assert ticked(front) == ["recoveries", "age"]

    # The option has not been sent when the button is pressed, and its answer comes before the button is released.
    set_option(front, "row_weight", "weight")
    front.click("#run", delay=400)
    spec = job_shown(front, client).spec
    assert (spec.exclude, spec.criterion.name) == (["recoveries", "age"], "logistic")
    assert client.dataset(spec.dataset).row_weight == "weight"


def test_options_apply_to_the_file_chosen_after_them_and_a_second_file_leaves_the_first(front, service, loans):
    first = loans.rename(loans.with_name("january.csv"))
    second = loans.with_name("february.csv")
    pd.read_csv(first).drop(columns="income").to_csv(second, index=False)
    set_option(front, "ignore", "income\nage")
    choose_file(front, first)
    assert "3 features" in front.inner_text("#job")
    tick(front, "recoveries")
    choose_file(front, second)
    assert (front.input_value("[name=ignore]"), front.locator("[name=exclude]:checked").count()) == ("age", 0)
    assert "How february.csv was read" in front.inner_text("#job")
    assert len(uploads_named(service, first.name)) == len(uploads_named(service, second.name)) == 1


def test_a_finding_leaves_its_columns_out_and_another_job_starts_from_the_last(front, client, loans):
    choose_file(front, loans)
    quick_search(front)
    tick(front, "age")
    first = run(front, client)
    front.dblclick("[data-code=leak] >> text=Leave it out and run again")
    front.wait_for_url(lambda url: first.id not in url)
    second = job_shown(front, client)
    assert (second.spec.exclude, second.spec.search.name) == (["age", "recoveries"], "individual")
    assert len(list(client.jobs(dataset=first.spec.dataset))) == 2

    front.click("text=Start another job on this table")
    front.wait_for_selector("#run")
    assert ticked(front) == ["recoveries", "age"]
    kept = [front.input_value(f"[name={name}]") for name in ("size", "criterion", "search")]
    assert (kept, front.locator("#job .notice").count()) == (["", "lda", "individual"], 0)
    set_option(front, "row_weight", "weight")
    front.click("#run")
    assert "choose the file again" in front.inner_text("#table [role=alert]")
    set_option(front, "row_weight", "")
    set_option(front, "ignore", "Income")
    assert run(front, client).spec.exclude == ["income", "recoveries", "age"]


def test_a_tables_finding_ticks_its_columns(front, loans):
    choose_file(front, loans)
    assert "“Leave out”" in front.inner_text("[data-code=leak]")
    front.click("[data-code=leak] button")
    settled(front)
    assert (ticked(front), front.locator("[data-code=leak]").count()) == (["recoveries"], 0)


def test_the_plain_request_stays_plain_and_lost_settings_are_told(page, client, service, folder):
    dataset = client.upload("wine.csv", "class").id
    client.cancel(client.submit(dataset))
    page.goto(f"{service.url}/?dataset={dataset}")
    assert {page.input_value(f"[name={name}]") for name in ("size", "tolerance", "criterion", "search")} == {""}
    assert page.inner_text("#summary") == ""
    client.cancel(client.submit(dataset, criterion={"name": "knn", "neighbors": 3}, size={"max": 4}, exclude=[0]))
    page.reload()
    assert [page.input_value(f"[name={name}]") for name in ("bound", "size", "criterion")] == ["at most", "4", "knn"]
    assert ticked(page) == ["alcohol"]
    assert "settings that this form does not offer" in page.inner_text("#summary")


def test_any_feature_of_a_wide_table_can_be_ticked(page, client, service):
    names = [f"gene {place}" for place in range(1199)] + ["two\nlines"]
    X = np.random.default_rng(0).normal(size=(20, 1200)).round(2).tolist()
    page.goto(f"{service.url}/?dataset={stored(service, features=names, X=X, y=[0, 1] * 10)}")
    tick(page, "gene 900")
    page.fill("[name=find]", "LINES")
    tick(page, r"two\nlines")
    quick_search(page)
    page.fill("[name=size]", "1")
    assert run(page, client).spec.exclude == ["gene 900", "two\nlines"]


def test_keys_browse_the_targets_without_reading_the_file_for_each(front, loans):
    choose_file(front, loans)
    posts = []
    front.on("request", lambda request: request.method == "POST" and posts.append(request))
    front.focus("[name=target]")
    for _ in range(3):
        front.keyboard.press("ArrowUp", delay=60)
    settled(front)
    expect(front.locator("#run")).to_contain_text("recoveries")
    assert len(posts) == 1


def test_a_built_in_table_starts_one_job_with_what_the_form_offers(page, client, service):
    page.goto(f"{service.url}/?dataset={client.cancel(client.submit('diabetes')).spec.dataset}")
    page.select_option("[name=bound]", "at most")
    for name, text in {"size": "3", "tolerance": "0.02", "seconds": "50"}.items():
        page.fill(f"[name={name}]", text)
    page.click("#columns summary")
    page.locator("#feature-age").get_by_role("checkbox", name="Covariate").check()
    page.select_option("[name=target_scale]", "log")
    page.check("[name=unvalidated]")
    before = len(list(client.jobs(dataset="diabetes")))
    page.dblclick("#run")
    spec = job_shown(page, client).spec
    assert (spec.size.max, spec.tolerance, spec.budget.seconds, spec.include) == (3, 0.02, 50, ["age"])
    assert (spec.target_scale, len(list(client.jobs(dataset="diabetes")))) == ("log", before + 1)
    assert "“Skip the validation” unticked" in page.inner_text("#estimate")
    page.click("text=API docs")
    page.wait_for_selector(".swagger-ui")


def test_the_real_features_of_survival_times_are_asked_for_and_shown(front, client, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 5)).round(3), columns=["marker", "a", "b", "c", "d"])
    time = random.exponential(np.exp(-table.marker))
    table.assign(died=(time < 2).astype(int), years=time.clip(max=2).round(3)).to_csv(tmp_path / "s.csv", index=False)
    choose_file(front, tmp_path / "s.csv")
    front.select_option("[name=event]", "died")
    front.fill("[name=size]", "4")
    front.check("[name=goal][value=real]")
    expect(front.locator("[name=size]")).to_be_hidden()
    front.fill("[name=fdr]", "0.2")
    job = client.wait(run(front, client))
    result = job.result
    assert (job.spec.search.name, job.spec.search.fdr, result.features[0]) == ("stability_selection", 0.2, "marker")
    front.wait_for_selector("#tests")
    assert [row[:3] for row in cells(front, "tests")] == [
        [test.feature, test.decision, q_value_text(test.q_value)] for test in result.tests
    ]
    assert cells(front, "hazard-ratios")[0][::2] == ["marker", f"{result.hazard_ratios[0].ratio:.3g}"]
    assert {"Survival by held-out risk group", "Which features are real"} < set(plot_titles(front))
    front.click("text=Start another job on this table")
    assert [front.input_value(f"[name={name}]") for name in ("event", "fdr")] == ["died", "0.2"]
    assert front.is_checked("[name=goal][value=real]")


def test_the_form_works_without_scripts_and_names_stay_text(chromium, client, service, awkward_csv):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(service.url)
        page.set_input_files("[name=file]", awkward_csv)
        page.click("#read")
        assert page.inner_text("#run").endswith(AWKWARD_TARGET)
        assert AWKWARD_NAMES[0] in page.locator("[name=target] option").all_text_contents()
        assert page.locator("main :is(script, i, b, u)").count() == 0
        assert client.cancel(run(page, client)).spec.search.name == "robust"


def test_reading_a_file_again_never_deletes_a_dataset_that_has_jobs(front, client, loans):
    choose_file(front, loans)
    dataset = front.input_value("[name=dataset]")
    client.wait(client.submit(dataset, criterion="lda", search="individual", size=1))
    set_option(front, "ignore", "age")
    settled(front)
    assert front.input_value("[name=dataset]") != dataset
    assert client.dataset(dataset).id == dataset
