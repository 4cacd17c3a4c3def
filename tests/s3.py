"""A real S3 server on loopback, for tests and benchmarks: SeaweedFS, from PATH or else from conda-forge."""

import json
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from obstore.exceptions import BaseError
from obstore.store import S3Store

from featsieve_service.supervisor.conda_forge import installed
from tests.running import eventually

BUCKET = "tables"
KEY_ID = "test-key-id"
SECRET = "test-secret-that-no-reply-may-show"
REGION = "us-east-1"
_LISTENERS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@dataclass
class S3:
    endpoint: str
    filer: str
    process: psutil.Popen

    @property
    def environment(self):
        """All that a client needs, so that none goes looking for credentials or a host elsewhere."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_ALLOW_HTTP": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def folder(self, name):
        """A client of s3://tables/NAME. In the server's first 15 seconds, writes wait."""
        return S3Store(
            BUCKET,
            prefix=name,
            endpoint=self.endpoint,
            access_key_id=KEY_ID,
            secret_access_key=SECRET,
            region=REGION,
            client_options={"allow_http": True},
        )

    def has_its_bucket(self):
        httpx.post(f"{self.filer}/buckets/{BUCKET}/", trust_env=False)
        with suppress(BaseError, FileNotFoundError):
            return self.folder("started").list().collect() == []


def _program():
    # Installing runs an event loop, and Playwright may have left one running in this thread.
    with ThreadPoolExecutor(1) as thread:
        return shutil.which("weed") or thread.submit(installed, "seaweedfs", "seaweedfs>=4.18").result() / "bin/weed"


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running_s3():
    with tempfile.TemporaryDirectory(prefix="s3-") as scratch:
        folder = Path(scratch)
        user = {"name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        ports = dict(zip(_LISTENERS, _free_ports(len(_LISTENERS)), strict=True))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 4000,
            "volume.max": 500,
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.config": folder / "users.json",
            "s3.localSocket": folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        words = [_program(), "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())]
        with psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                server = S3(f"http://127.0.0.1:{ports['s3.port']}", f"http://127.0.0.1:{ports['filer.port']}", process)
                eventually(server.has_its_bucket)
                yield server
            finally:
                process.kill()
                for port in ports.values():
                    # It has no option for where these go.
                    for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                        leftover.unlink()
