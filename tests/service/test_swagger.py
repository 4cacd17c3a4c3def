import json

import pytest
from playwright.sync_api import expect

from tests.service.test_datasets import TABLE

PATIENCE = 120_000


@pytest.fixture
def swagger(chromium):
    """Opens a service's Swagger UI, which must ask no other host for anything."""
    page, strays = chromium.new_page(), []
    page.set_default_timeout(PATIENCE)

    def open_at(url):
        page.route(lambda asked: not asked.startswith(url), lambda route: strays.append(route.request.url))
        page.goto(f"{url}/docs")
        return page

    yield open_at
    page.close()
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


def test_a_job_is_found_looked_at_and_cancelled_without_waiting_or_pasting(bare, swagger):
    page = swagger(bare.url)
    submit = try_out(page, "submit_job")
    submit.locator("tr[data-param-name=Prefer] input").fill("wait=0")
    assert "press Authorize" in execute(submit, 401)["detail"]
    authorize(page)
    job = execute(submit, 202)
    link = submit.get_by_role("link", name="Follow it live, or cancel it")
    assert link.evaluate("link => link.href") == f"{bare.url}/v1/jobs/{job['id']}/report"
    look = try_out(page, "get_job")
    assert execute(look, 200)["state"] == "queued"
    assert "Prefer" not in look.locator(".curl").inner_text()
    assert execute(try_out(page, "cancel_job"), 200)["state"] == "cancelled"
    [listed] = execute(try_out(page, "list_job_summaries"), 200)["items"]
    assert (listed["id"], listed["state"], listed["method"]) == (job["id"], "cancelled", "robust by knn")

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
