import json

import pytest
from playwright.sync_api import expect

from tests.service.specs import every_page
from tests.service.test_datasets import TABLE

PATIENCE = 120_000


@pytest.fixture
def swagger(chromium):
    """Opens a service's Swagger UI, which must ask no other host for anything."""
    browser = chromium.new_context()
    page = browser.new_page()
    strays = []
    page.set_default_timeout(PATIENCE)

    def open_at(url):
        page.route(lambda asked: not asked.startswith(url), lambda route: strays.append(route.request.url))
        page.goto(f"{url}/docs")
        return page

    yield open_at
    browser.close()
    assert strays == []


def try_out(page, operation):
    block = page.locator(f"[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute(block, status):
    block.get_by_role("button", name="Execute").click()
    reply = block.locator(".live-responses-table tbody")
    expect(reply.locator(".response-col_status")).to_contain_text(str(status), timeout=PATIENCE)
    return json.loads(reply.locator("pre").first.inner_text())


def authorize(page):
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill("key-a")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()


def test_try_it_out_gives_a_finished_result(service, swagger):
    page = swagger(service.url)
    home = page.get_by_role("link", name="the home page")
    assert home.evaluate("link => link.href") == f"{service.url}/"
    job = execute(try_out(page, "submit_job"), 201)
    assert (job["state"], job["spec"]["search"]["name"]) == ("succeeded", "robust")
    assert job["result"]["validation"]["score"] > 0.9


def test_the_job_whose_id_was_typed_is_the_one_looked_at_and_cancelled(bare, swagger):
    page = swagger(bare.url)
    submit = try_out(page, "submit_job")
    submit.locator("tr[data-param-name=Prefer] input").fill("wait=0")
    assert "press Authorize" in execute(submit, 401)["detail"]
    authorize(page)
    job = execute(submit, 202)
    link = submit.get_by_role("link", name="Follow it live, or cancel it")
    assert link.evaluate("link => link.href") == f"{bare.url}/v1/jobs/{job['id']}/report"
    assert submit.locator(".next-step code").inner_text() == job["id"]
    look, cancel = try_out(page, "get_job"), try_out(page, "cancel_job")
    for block in (look, cancel):
        typed = block.locator("tr[data-param-name=job_id] input")
        expect(typed).to_have_value("")
        typed.fill(job["id"])
    submit.get_by_role("button", name="Clear").click()
    newer = execute(submit, 202)
    assert execute(look, 200)["id"] == job["id"]
    assert "Prefer" not in look.locator(".curl").inner_text()
    assert execute(cancel, 200)["id"] == job["id"]
    listed = execute(try_out(page, "list_job_summaries"), 200)["items"]
    assert [(each["id"], each["state"]) for each in listed] == [(newer["id"], "queued"), (job["id"], "cancelled")]

    follow = page.locator("[id$='-follow_job']")
    follow.locator(".opblock-summary-control").click()
    expect(follow).to_contain_text("cannot show a stream", timeout=PATIENCE)
    expect(follow.get_by_role("button", name="Try it out")).to_have_count(0)

    submit.get_by_role("tab", name="Schema").first.click()
    expect(submit).to_contain_text("knn | lda | linear", timeout=PATIENCE)
    expect(submit).not_to_contain_text("object | object")


def test_a_file_and_then_json_are_uploaded_with_a_key_that_outlasts_a_reload(bare, swagger):
    page = swagger(bare.url)
    authorize(page)
    page.reload()
    block = try_out(page, "upload_dataset")
    assert "attach the table as a file" in execute(block, 422)["detail"]
    block.locator("input[type=file]").set_input_files(
        {"name": "t.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
    )
    block.locator("tr[data-property-name=target] input[type=text]").fill("kind")
    ignore = block.locator("tr[data-property-name=ignore]")
    for place, column in enumerate(["spare", "height"]):
        ignore.get_by_role("button", name="Add string item").click()
        ignore.locator("input[type=text]").nth(place).fill(column)
    dataset = execute(block, 201)
    assert [feature["name"] for feature in dataset["features"]] == ["width"]
    assert (dataset["name"], dataset["rows"], dataset["expires_at"]) == ("t.csv", 20, None)
    assert (list(dataset)[:3], list(dataset)[-1]) == (["id", "name", "warnings"], "features")
    assert block.locator(".live-responses-table pre").first.locator("span").count() == 0

    block.locator("select.content-type").first.select_option("application/json")
    assert execute(block, 201)["name"] == "fruit"


def test_a_double_click_starts_one_job_and_so_does_a_click_during_the_wait(bare, swagger):
    page = swagger(bare.url)
    authorize(page)
    submit = try_out(page, "submit_job")
    button = submit.get_by_role("button", name="Execute")
    for started, (wait, pause) in enumerate([("wait=0", 150), ("wait=2", 0)], 1):
        submit.locator("tr[data-param-name=Prefer] input").fill(wait)
        expect(button).to_be_enabled()
        button.dblclick(delay=pause)
        if wait == "wait=2":
            expect(button).to_be_disabled()
            expect(submit.locator(".next-step")).to_be_hidden()
        expect(submit.locator(".next-step")).to_be_visible(timeout=PATIENCE)
        assert len(every_page(bare.ann, "/v1/jobs")) == started


def test_logout_signs_the_pages_out_too(bare, swagger):
    bare.ann.post("/v1/datasets", files={"file": ("secret.csv", TABLE)}, data={"target": "kind"})
    page = swagger(bare.url)
    authorize(page)
    execute(try_out(page, "list_datasets"), 200)
    home = page.context.new_page()
    home.request.post(f"{bare.url}/sign-in", form={"key": "key-a"}, headers={"Origin": bare.url})
    home.goto(bare.url)
    expect(home.locator("body")).to_contain_text("secret.csv")

    page.get_by_role("button", name="Authorize", exact=True).click()
    with page.expect_event("load"):
        page.locator(".modal-ux").get_by_text("Logout").click()
    expect(page.locator("body")).not_to_contain_text("secret.csv")
    expect(home.locator("body")).not_to_contain_text("secret.csv", timeout=PATIENCE)
    assert "secret.csv" not in home.request.get(bare.url).text()
    assert "key-a" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_results_warnings_stand_above_its_scores(service, swagger):
    rows = [f"{row % 7},{row % 2 + row / 1000},{'ab'[row % 2]}" for row in range(60)]
    leaky = service.client.post("/v1/datasets", files={"file": "\n".join(["x,leak,y", *rows])}, data={"target": "y"})
    submit = try_out(swagger(service.url), "submit_job")
    submit.locator("textarea").fill(json.dumps({"dataset": leaky.json()["id"], "criterion": "lda", "search": "sfs"}))
    result = execute(submit, 201)["result"]
    assert result["warnings"]
    assert submit.locator(".next-step li").all_inner_texts() == result["warnings"]
    assert list(result).index("warnings") < list(result).index("score")
