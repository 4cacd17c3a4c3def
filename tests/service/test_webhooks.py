"""Deliveries go only to a receiver that these tests start. The guard is tested on addresses alone."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from featsieve_store.deliveries import DueWebhook, fresh_secret
from featsieve_worker.allow_list import AllowList, RefusedHostError
from featsieve_worker.webhooks import deliver
from tests.running import accepted, eventually, running_service
from tests.service.specs import ENDLESS, QUICK


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.statuses = [], []
        server.webhook = {"url": f"http://127.0.0.1:{server.server_port}/hook?a=1"}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def verified(client, call):
    _, headers, body = call
    return Webhook(client.get("/v1/webhook-secret").json()["secret"]).verify(body, headers)


def settled(client, job):
    return eventually(lambda: (state := client.job(job["id"])["webhook"]) and state["state"] != "pending" and state)


def test_the_end_of_a_job_is_signed_and_retried_but_not_redirected(client, receiver):
    receiver.statuses = [307]
    job = client.run(**QUICK, webhook=receiver.webhook)
    assert settled(client, job) == {"state": "delivered", "attempts": 2, "error": None}
    assert [path for path, _, _ in receiver.calls] == ["/hook?a=1"] * 2
    assert len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 1
    event = verified(client, receiver.calls[-1])
    assert (event["type"], event["data"]["id"], event["data"]["result"]) == ("job.succeeded", job["id"], job["result"])


def test_a_cancel_is_reported_and_gone_means_stop(client, receiver):
    receiver.statuses = [410]
    job = client.submit(**ENDLESS, webhook=receiver.webhook)
    client.post(f"/v1/jobs/{job['id']}/cancel")
    assert settled(client, job) == {"state": "failed", "attempts": 1, "error": "The receiver answered 410."}
    assert verified(client, receiver.calls[0])["type"] == "job.cancelled"


def test_a_batch_is_reported_once_before_it_expires(client, receiver):
    receiver.statuses = [500]
    body = {"jobs": [QUICK | {"ttl": 1}] * 3, "webhook": receiver.webhook}
    batch = accepted(client.post("/v1/batches", json=body))
    eventually(lambda: client.get(f"/v1/batches/{batch['id']}").status_code == 404)
    assert len(receiver.calls) == 2
    event = verified(client, receiver.calls[-1])
    assert (event["type"], event["data"]["counts"]["succeeded"]) == ("batch.finished", 3)


def test_by_default_loopback_is_refused(receiver):
    with running_service(workers=1) as service:
        delivery = settled(service.client, service.client.run(**QUICK, webhook=receiver.webhook))
    assert (delivery["state"], receiver.calls) == ("failed", [])
    assert "FEATSIEVE_WEBHOOK_ALLOW" in delivery["error"]


def test_a_name_is_resolved_once_and_that_address_is_checked_and_used(receiver):
    asked = []

    async def resolve(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    host = f"hooks.invalid:{receiver.server_port}"
    due = DueWebhook("job", "job_1", f"http://{host}/", fresh_secret(), "{}", 0)
    assert not asyncio.run(deliver(due, AllowList(), resolve)).worth_retrying
    assert receiver.calls == []
    assert asyncio.run(deliver(due, AllowList("hooks.invalid"), resolve)) is None
    assert asked == ["hooks.invalid"] * 2
    assert [headers["host"] for _, headers, _ in receiver.calls] == [host]


NOT_PUBLIC = """127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1
255.255.255.255 ::1 :: fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1
64:ff9b:1::1 2002:a00:1::"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_the_guard_refuses(address):
    with pytest.raises(RefusedHostError):
        AllowList().permitted("hooks.invalid", 443, [address])


def test_the_guard_keeps_public_and_listed_addresses():
    addresses = ["10.0.0.1", "10.9.0.1", "93.184.216.34", "2606:2800:220:1::1", "::1"]
    assert AllowList().permitted("hooks.invalid", 443, addresses) == addresses[2:4]
    assert AllowList("10.9.0.0/16, ::1, other.invalid").permitted("hooks.invalid", 443, addresses) == addresses[1:]
    assert AllowList("Hooks.invalid:443").permitted("hooks.invalid", 443, addresses) == addresses
