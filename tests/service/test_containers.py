"""What can be checked of the image and the compose file without a Docker engine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from featsieve_service.settings import Settings
from tests.running import environment_with, free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_api_is_published_on_loopback_and_with_keys():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["api"]
    assert SERVICES["api"]["ports"][0].startswith("${FEATSIEVE_HOST:-127.0.0.1}:")
    assert SERVICES["api"]["environment"]["FEATSIEVE_API_KEYS"].startswith("${FEATSIEVE_API_KEYS:?")


def test_redis_keeps_what_it_accepts():
    words = SERVICES["redis"]["command"]
    options = dict(zip(words[1::2], words[2::2], strict=True))
    assert (options["--appendonly"], options["--appendfsync"]) == ("yes", "always")
    assert options["--maxmemory-policy"] == "noeviction"
    assert SERVICES["redis"]["volumes"] == ["redis:/data"]


def test_the_api_and_the_workers_share_a_volume_that_the_images_user_owns():
    for name in ("api", "worker"):
        assert SERVICES[name]["volumes"] == ["cells:/var/lib/featsieve"]
        assert SERVICES[name]["environment"]["FEATSIEVE_STORAGE"] == "${FEATSIEVE_STORAGE:-/var/lib/featsieve/cells}"
    assert re.search(r"install -d -o featsieve .*/var/lib/featsieve", (ROOT / "Dockerfile").read_text())


def test_the_image_does_not_run_as_root():
    users = [line.split()[1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("USER ")]
    assert users and users[-1] not in ("0", "root")


@pytest.mark.parametrize("size", ["2GiB", "4gb", "500MB", "1.5 GiB", "3g", "1TiB", "123456789", "1000b", "lots"])
def test_composes_redis_reads_a_size_as_serve_does(size, tmp_path):
    (tmp_path / "docker-entrypoint.sh").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "docker-entrypoint.sh").chmod(0o755)
    words = [word.replace("$$", "$") for word in SERVICES["redis"]["entrypoint"]]
    environment = {"MEMORY": size, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*words, "redis-server"], env=environment, capture_output=True, text=True)
    if size == "lots":
        assert (done.returncode, "FEATSIEVE_REDIS_MEMORY" in done.stderr) == (1, True)
    else:
        assert done.stdout == f"redis-server --maxmemory {int(Settings(redis_memory=size).redis_memory)}\n"


def test_the_health_check_asks_the_api_and_no_proxy(service):
    _, *check = json.loads(re.search(r"HEALTHCHECK .*\n +CMD (.*)", (ROOT / "Dockerfile").read_text())[1])

    def is_healthy(port, proxy):
        environment = environment_with({"port": port}) | {"http_proxy": proxy, "no_proxy": ""}
        return subprocess.run([sys.executable, *check], env=environment, capture_output=True).returncode == 0

    nowhere = free_port()
    assert is_healthy(service.client.base_url.port, f"http://127.0.0.1:{nowhere}")
    assert not is_healthy(nowhere, service.url)


def test_a_cache_folder_that_cannot_be_written_does_not_stop_the_kernels(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "t.csv").write_text("a,b,y\n" + "".join(f"{i % 7}.5,{i % 2}.{i},{'ab'[i % 2]}\n" for i in range(20)))
    words = "-m featsieve_service submit t.csv --target y --criterion scatter --search individual --size 1 --json"
    environment = environment_with({"cache_dir": tmp_path / "file" / "cache"}) | {"TMPDIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, *words.split()], cwd=tmp_path, env=environment)
    assert json.loads(output)["result"]["features"] == ["b"]
    assert {path.name for path in tmp_path.iterdir()} == {"file", "t.csv"}
