"""The lists on the front page, and pages that follow a job."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.reports import cells, plot_titles
from tests.interfaces.samples import ENDLESS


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
    counted = page.locator("progress + p", has_text="has scored").inner_text()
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
    assert set(page.locator(".names li").all_inner_texts()) == set(client.job(endless.id).result.features)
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
