import re
from urllib.parse import quote

import httpx
import pytest
import redis

from featsieve_service.client import Client
from tests.interfaces.samples import ENDLESS, KEYS
from tests.running import command, eventually, free_port


@pytest.fixture
def acme(keyed_service):
    with Client(keyed_service.url, KEYS["acme"]) as client:
        yield client


@pytest.fixture
def visitor(keyed_service):
    with httpx.Client(base_url=keyed_service.url, timeout=120, trust_env=False) as client:
        yield client


def sign_in(page, key):
    page.fill("[name=key]", key)
    with page.expect_navigation():
        page.click("main button")


def test_a_link_to_a_report_leads_through_signing_in_and_leaks_no_key(page, acme, keyed_service):
    job, urls = acme.submit("wdbc", **ENDLESS), []
    page.on("request", lambda request: urls.append(request.url))
    try:
        assert page.goto(acme.report_url(job)).status == 401
        sign_in(page, "a wrong key")
        assert "not known" in page.inner_text("[role=alert]")
        sign_in(page, KEYS["acme"])
        assert page.url == acme.report_url(job)
        page.wait_for_selector("text=so far")
    finally:
        acme.cancel(job)
    with page.expect_download() as saving:
        page.click("text=Download these columns")
    assert saving.value.path().read_bytes() == acme.data(job)

    seen = "\n".join([*urls, keyed_service.log, page.content(), str(page.context.cookies())])
    assert not [form for form in (KEYS["acme"], quote(KEYS["acme"], safe=""), "wrong key") if form in seen]
    assert page.evaluate("document.cookie") == ""
    with page.expect_navigation():
        page.click("text=Sign out")
    assert page.goto(acme.report_url(job)).status == 401


def test_signing_out_clears_the_other_tabs(page, acme, keyed_service):
    job = acme.wait(acme.submit("iris", criterion="scatter", size=1))
    page.goto(keyed_service.url)
    sign_in(page, KEYS["acme"])
    tabs = [page.context.new_page() for _ in range(2)]
    for tab, url in zip(tabs, (keyed_service.url, acme.report_url(job)), strict=True):
        tab.goto(url)
        assert "acme" in tab.inner_text("header")
    page.evaluate("localStorage.authorized = 'the key that Swagger UI keeps'")
    page.click("text=Sign out")
    for tab in tabs:
        tab.wait_for_selector("[name=key]")
        assert not re.search("acme|iris", tab.inner_text("body"))
        assert tab.evaluate("localStorage.length") == 0


def test_another_tenant_sees_nothing(page, acme, keyed_service):
    batch = acme.wait(acme.submit_batch(jobs=[{"dataset": "iris", "criterion": "scatter", "size": 1}]))
    page.goto(keyed_service.url)
    assert batch.jobs[0] not in page.content()
    sign_in(page, KEYS["other"])
    assert "There are no jobs yet" in page.inner_text("main")
    for path in (
        f"jobs/{batch.jobs[0]}/report",
        f"jobs/{batch.jobs[0]}/data.csv",
        f"batches/{batch.id}/report",
        f"batches/{batch.id}/results.csv",
    ):
        assert page.goto(f"{keyed_service.url}/v1/{path}").status == 404
    for path in (f"jobs/{batch.jobs[0]}/cancel", f"jobs/{batch.jobs[0]}/leave-out", f"batches/{batch.id}/cancel"):
        assert page.request.post(f"{keyed_service.url}/{path}").status == 404


def test_a_browser_that_has_signed_in_downloads_a_batchs_results(page, acme):
    batch = acme.wait(acme.submit_batch(jobs=[{"dataset": "iris", "criterion": "scatter", "size": 1}]))
    page.goto(acme.report_url(batch))
    sign_in(page, KEYS["acme"])
    with page.expect_download() as saving:
        page.click("text=Download every job's result")
    assert saving.value.suggested_filename == "iris-results.csv"
    assert batch.jobs[0] in saving.value.path().read_text()


def test_the_cookie_opens_the_pages_and_nothing_else(acme, visitor):
    job = acme.wait(acme.submit("iris", criterion="scatter", size=1))
    refusal = visitor.get(f"/v1/jobs/{job.id}/report")
    assert (refusal.status_code, refusal.headers["content-type"]) == (401, "application/problem+json")
    visitor.post("/sign-in", data={"key": KEYS["acme"]})
    report = visitor.get(f"/v1/jobs/{job.id}/report")
    assert (report.status_code, report.headers["cache-control"]) == (200, "no-store")
    assert visitor.delete(f"/v1/jobs/{job.id}").status_code == visitor.get("/v1/jobs").status_code == 401


def status_with(visitor, token):
    return visitor.get("/v1/jobs/job_0/data.csv", headers={"Cookie": f"featsieve_session={token}"}).status_code


def test_signing_out_or_in_again_ends_that_session_for_every_copy_of_its_cookie(visitor):
    def new_token():
        return visitor.post("/sign-in", data={"key": KEYS["acme"]}).cookies["featsieve_session"]

    other_browser = new_token()
    visitor.cookies.clear()
    first, second = new_token(), new_token()
    assert [status_with(visitor, token) for token in (first, second, "acme", "...")] == [401, 404, 401, 401]
    visitor.post("/sign-out")
    assert [status_with(visitor, token) for token in (second, other_browser)] == [401, 404]


def test_a_session_holds_for_every_api_process_that_has_its_key(keyed_service, visitor, tmp_path):
    tokens = []
    for key in KEYS.values():
        tokens.append(visitor.post("/sign-in", data={"key": key}).cookies["featsieve_session"])
        visitor.cookies.clear()
    port, keys = free_port(), f"acme:{KEYS['acme']},other:a-new-key"
    with command("api", "--port", port, log=tmp_path / "log", redis=keyed_service.redis_url, api_keys=keys):
        visitor.base_url = f"http://127.0.0.1:{port}"
        eventually(lambda: visitor.get("/healthz").is_success)
        assert [status_with(visitor, token) for token in tokens] == [404, 401]
    with redis.Redis.from_url(keyed_service.redis_url) as store:
        stored = {name: store.get(name) for name in store.keys("*session*")}
        assert {0 < store.ttl(name) <= 12 * 3600 for name in stored} == {True}
    assert not [secret for secret in (*tokens, *KEYS.values()) if secret in str(stored)]


def test_signing_in_stays_on_this_site(visitor):
    form = {"key": KEYS["acme"], "destination": "//elsewhere.invalid/"}
    assert visitor.post("/sign-in", data=form).headers["location"] == "/"
    for headers in ({"Origin": "http://elsewhere.invalid"}, {"Sec-Fetch-Site": "cross-site"}):
        refusal = visitor.post("/sign-in", data=form, headers=headers)
        assert (refusal.status_code, "set-cookie" in refusal.headers) == (403, False)


@pytest.mark.parametrize(
    "path",
    [
        "/tables",
        "/jobs",
        "/jobs/job_0/cancel",
        "/jobs/job_0/leave-out",
        "/batches/batch_0/cancel",
        "/sign-out",
    ],
)
def test_a_form_needs_a_session_and_this_sites_own_page(visitor, path):
    assert visitor.post(path, data={"dataset": "iris"}).status_code == (303 if path == "/sign-out" else 401)
    visitor.post("/sign-in", data={"key": KEYS["acme"]})
    for headers in ({"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert visitor.post(path, data={"dataset": "iris"}, headers=headers).status_code == 403
