"""The service behind a real nginx, with TLS and a path prefix."""

import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.running import accepted, command, eventually, free_port
from tests.service.specs import ENDLESS, QUICK, events
from tests.service.test_swagger import PATIENCE, execute, try_out

MANUAL = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text()
KEY = {"Authorization": "Bearer key"}


def certify_localhost(folder):
    """Writes cert.pem and key.pem."""
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    words = ["openssl", *certificate.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)


@contextmanager
def nginx(folder, port, locations):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        pytest.skip("nginx is not installed")
    certify_localhost(folder)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    server = f"listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {locations}"
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} "
        f"http {{ access_log off; {scratch} server {{ {server} }} }}"
    )
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        try:
            yield ssl.create_default_context(cafile=folder / "cert.pem")
        finally:
            process.kill()


@pytest.fixture(scope="module", params=["cuts off the prefix", "keeps the prefix"])
def proxied(request, service, tmp_path_factory):
    """A second API on the shared service's Redis, behind the manual's own `location` block."""
    folder, port, inner = tmp_path_factory.mktemp("proxy"), free_port(), free_port()
    url = f"https://localhost:{port}/featsieve"
    upstream = f"127.0.0.1:{inner}{'/' if request.param.startswith('cuts') else ''}"
    locations = re.search(r"location /featsieve/ \{.*?\}", MANUAL, re.DOTALL)[0].replace("127.0.0.1:8000/", upstream)
    settings = {"redis": service.redis_url, "api_keys": "proxied:key", "public_url": url}
    with (
        nginx(folder, port, locations) as certificates,
        command("api", "--port", inner, log=folder / "api.log", **settings),
        httpx.Client(base_url=url, headers=KEY, verify=certificates, trust_env=False, timeout=120) as client,
    ):
        eventually(lambda: client.get("/readyz").is_success)
        yield client


def test_locations_redirects_and_events_lead_back_through_the_proxy(proxied):
    reply = proxied.post("/v1/jobs", json=ENDLESS)
    location = reply.url.join(reply.headers["location"])
    assert location == f"{proxied.base_url}v1/jobs/{reply.json()['id']}"
    assert reply.json()["report_url"] == f"{location}/report"
    with proxied.stream("GET", f"{location}/events") as stream:
        names = (name for name, _, _ in events(stream))
        assert next(names) == "progress"
        proxied.post(f"{location}/cancel")
        assert list(names)[-1] == "done"
    assert proxied.get("/v1/jobs/?limit=1", follow_redirects=True).url == f"{proxied.base_url}v1/jobs?limit=1"


def test_a_browser_signs_in_follows_links_and_uses_swagger(proxied, chromium):
    base, job = str(proxied.base_url), accepted(proxied.post("/v1/jobs", json=QUICK, headers={"Prefer": "wait=60"}))
    report, asked = f"{base}v1/jobs/{job['id']}/report", []
    with chromium.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(report)
        page.get_by_label("API key").fill("key")
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible(timeout=PATIENCE)
        assert page.url == report
        assert {(cookie["secure"], cookie["path"]) for cookie in context.cookies()} == {(True, "/featsieve")}
        for address in (report, base):
            page.goto(address)
            asked += page.eval_on_selector_all("a[href], form", "all => all.map(each => each.href || each.action)")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("API key")).to_be_visible(timeout=PATIENCE)

        page.goto(f"{base}docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill("key")
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux button.btn-done").click()
        assert execute(try_out(page, "submit_job"), 201)["state"] == "succeeded"
    assert [url for url in asked if not url.startswith((base, "data:"))] == []
