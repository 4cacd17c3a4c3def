"""From a file to its report in the browser, the lists, and pages that follow a job."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.reports import cells, plot_titles
from tests.interfaces.samples import AWKWARD_NAMES, AWKWARD_TARGET, ENDLESS


def after_posting(page, action):
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        action()
    page.wait_for_selector("#start:not([inert])")


def choose_file(page, path):
    after_posting(page, lambda: page.set_input_files("[name=file]", path))


def job_shown(page, client):
    page.wait_for_url("**/report")
    return client.job(page.url.split("/")[-2])


def test_a_file_leads_to_its_report_through_a_refusal_that_keeps_the_choices(page, client, service, folder):
    path = (folder / "wine.csv").rename(folder / "와인 cellar.csv")
    page.goto(service.url)
    choose_file(page, path)
    assert "178 rows, 13 features, 3 classes in 'class'" in page.inner_text("#job")
    assert "This is a guess" in page.inner_text("#target")
    after_posting(page, lambda: page.select_option("[name=target]", "alcohol"))
    assert "numbers to predict in 'alcohol'" in page.inner_text("#job")
    assert "lda" not in page.locator("[name=criterion] option").all_inner_texts()

    page.click("#columns summary")
    page.get_by_role("checkbox", name="proline").check()
    page.select_option("[name=criterion]", "linear")
    page.select_option("[name=search]", "sfs")
    page.fill("[name=size]", "99")
    after_posting(page, lambda: page.click("#run"))
    assert "size" in page.inner_text("#job [role=alert]")
    kept = [page.input_value(f"[name={name}]") for name in ("target", "size", "criterion", "search")]
    assert kept == ["alcohol", "99", "linear", "sfs"]

    page.fill("[name=size]", "2")
    page.click("#run")
    spec = job_shown(page, client).spec
    assert (spec.size, spec.criterion.name, spec.search.name, spec.exclude) == (2, "linear", "sfs", [11])
    page.wait_for_selector("text=Predicted against true")
    with page.expect_download() as saving:
        page.click("text=Download these columns")
    assert saving.value.suggested_filename == "와인-cellar-chosen.csv"
    uploads = service.client.get("/v1/datasets").json()["items"]
    assert [each["id"] for each in uploads if each["name"] == path.name] == [spec.dataset]


def test_a_file_that_is_refused_is_put_right_beside_the_form(page, service, tmp_path):
    rows = [f"{row},{row % 7}.5,{row % 3},{'양성' if row % 2 else '음성'}" for row in range(1, 41)]
    (tmp_path / "k.csv").write_bytes("\n".join(["id,혈압,나이,진단", *rows]).encode("cp949"))
    (tmp_path / "empty.csv").touch()
    page.goto(service.url)
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(2**28 + 1)
    page.set_input_files("[name=file]", tmp_path / "huge.csv")
    assert "over the limit" in page.eval_on_selector("[name=file]", "field => field.validationMessage")
    choose_file(page, tmp_path / "empty.csv")
    assert page.inner_text("#table [role=alert]") == "The file is empty."
    choose_file(page, tmp_path / "k.csv")
    assert "set encoding" in page.inner_text("#job .notice")
    assert "Set aside\nid" in page.inner_text("#job")
    page.fill("[name=encoding]", "cp949")
    after_posting(page, lambda: page.keyboard.press("Tab"))
    page.fill("[name=ignore]", "나이\nnothing")
    after_posting(page, lambda: page.keyboard.press("Tab"))
    assert "'nothing', which is not a column" in page.inner_text("#table [role=alert]")
    kept = [page.input_value(f"[name={name}]") for name in ("target", "encoding", "ignore")]
    assert (kept, page.locator("#run").count()) == (["진단", "cp949", "나이\nnothing"], 0)
    page.fill("[name=ignore]", "나이")
    after_posting(page, lambda: page.keyboard.press("Tab"))
    assert "40 rows, 1 feature, 2 classes in '진단'" in page.inner_text("#job")


def test_the_forms_work_without_scripts_and_names_stay_text(chromium, client, service, awkward_csv):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(service.url)
        page.set_input_files("[name=file]", awkward_csv)
        page.click("#read")
        assert page.inner_text("#run").endswith(AWKWARD_TARGET)
        assert AWKWARD_NAMES[0] in page.locator("[name=target] option").all_text_contents()
        assert page.locator("main :is(script, i, b, u)").count() == 0
        page.click("#run")
        assert job_shown(page, client).spec.search.name == "robust"


def test_reading_a_file_again_never_deletes_a_dataset_that_has_jobs(client, service, folder):
    dataset = client.upload("wine.csv", "class")
    client.wait(client.submit(dataset.id, search="individual", size=1))
    files = {"file": (folder / "wine.csv").read_bytes()}
    assert service.client.post("/tables", files=files, data={"replaces": dataset.id}).is_success
    assert client.dataset(dataset.id) == dataset


def test_a_built_in_table_starts_a_job(page, client, service):
    page.goto(f"{service.url}/?tables=wdbc")
    page.click("#datasets >> text=diabetes")
    page.select_option("[name=bound]", "at most")
    page.fill("[name=size]", "3")
    page.check("[name=unvalidated]")
    page.click("#run")
    spec = job_shown(page, client).spec
    assert (spec.dataset, spec.size.max, spec.validation) == ("diabetes", 3, False)
    page.click("text=API docs")
    page.wait_for_selector(".swagger-ui")


def test_the_list_pages_back_and_a_batch_is_one_row_of_it(page, client, service):
    quick = {"criterion": "scatter", "search": "individual", "size": 1}
    made = [client.submit("iris", **quick).id for _ in range(3)]
    batch = client.submit_batch(
        base={"dataset": "wine", **quick}, grid={"seed": list(range(45))}, tags={"<b>": "night"}
    )
    made += [batch.id, *(client.submit("iris", **quick).id for _ in range(19))]
    client.cancel(batch)
    page.goto(service.url)
    assert cells(page, "jobs")[-1][:2] == ["wine <b>: night", "A batch of 45 jobs"]
    listed = page.locator("#jobs tbody tr").evaluate_all("rows => rows.map(row => row.id)")
    page.click("#recent >> text=Older")
    page.wait_for_selector("#recent >> text=Newest")
    listed += page.locator("#jobs tbody tr").evaluate_all("rows => rows.map(row => row.id)")
    assert listed[:23] == made[::-1]


@pytest.fixture
def endless(client):
    job = client.submit("wdbc", **ENDLESS)
    yield job
    client.cancel(job)


def refreshed(page):
    counted = page.inner_text("progress + p")
    page.locator("progress + p", has_not_text=counted).wait_for()


def test_a_live_page_keeps_selection_focus_scroll_and_a_slow_click(page, client, endless):
    page.set_viewport_size({"width": 420, "height": 600})
    page.goto(client.report_url(endless))
    page.wait_for_selector("#so-far")
    page.click("#spec summary")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#job code'))")
    state = (
        "[String(getSelection()), document.activeElement.tagName, scrollY > 0, document.querySelector('#spec').open]"
    )
    refreshed(page)
    assert page.evaluate(state) == [endless.id, "SUMMARY", True, True]
    page.hover("#cancel button")
    page.mouse.down()
    refreshed(page)
    page.mouse.up()
    page.wait_for_selector(".state.cancelled")
    assert page.locator(".names li").all_inner_texts() == client.job(endless.id).result.features
    assert "The job was cancelled, so" in page.inner_text("main")
    assert "The classes in the best two features" in plot_titles(page)
    assert page.locator("[data-live], #cancel").count() == 0


def test_a_live_page_asks_again_soon_after_a_stall(page, client, endless):
    page.clock.install()
    held = []
    page.route(
        "**/report", lambda route: held.append(route) if route.request.resource_type == "fetch" else route.fallback()
    )
    with page.expect_request(lambda request: request.resource_type == "fetch"):
        page.goto(client.report_url(endless))
    page.clock.fast_forward(15_000)
    expect(page.locator("#offline")).to_be_visible()
    page.evaluate("const own = setTimeout; window.setTimeout = (what, delay) => own(what, window.delay = delay); 0")
    held[0].continue_()
    page.wait_for_selector("#offline", state="hidden")
    assert page.evaluate("delay") <= 3000


def test_the_live_list_leaves_the_form_alone_and_a_batch_can_be_cancelled(page, client, service):
    batch = client.submit_batch(base={"dataset": "wdbc", **ENDLESS}, grid={"seed": [0, 1]})
    try:
        page.goto(f"{service.url}/?dataset=iris")
        page.fill("[name=size]", "3")
        later = client.submit("iris", criterion="scatter", size=1)
        page.wait_for_selector(f"#{later.id}")
        assert (page.input_value("[name=size]"), page.evaluate("document.activeElement.name")) == ("3", "size")
        page.click(f"#{batch.id} a")
        page.click("text=Cancel the rest")
        page.wait_for_selector("text=2 cancelled.")
    finally:
        client.cancel(batch)


def test_every_reply_gives_the_reports_address(client, service):
    batch = client.submit_batch(jobs=[{"dataset": "iris", "criterion": "scatter", "size": 1}])
    job = client.submit("iris", criterion="scatter", size=1)
    for work, lists in ((job, ("jobs", "job-summaries")), (batch, ("batches",))):
        listed = [service.client.get(f"/v1/{name}").json()["items"][0]["report_url"] for name in lists]
        replies = [each.report_url for each in (work, client.wait(work), client.cancel(work))]
        assert {*listed, *replies} == {client.report_url(work)}
