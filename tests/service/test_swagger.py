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


def test_try_it_out_gives_a_finished_result(service, swagger):
    job = execute(try_out(swagger(service.url), "submit_job"), 201)
    assert job["state"] == "succeeded"
    assert len(job["result"]["features"]) == 5


def test_a_file_is_uploaded_with_most_fields_left_blank_after_authorizing(bare, swagger):
    page = swagger(bare.url)
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill("key-a")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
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
