import subprocess
import sys
from pathlib import Path

import pytest

HEAVY = {"numba", "llvmlite", "matplotlib", "sklearn"}


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    "arguments",
    [
        ("-c", "import featsieve"),
        ("-m", "featsieve_service", "--help"),
        ("-m", "featsieve_service", "submit", "--help"),
    ],
)
def test_help_and_the_package_load_nothing_heavy(arguments):
    assert not imported_by(*arguments) & {*HEAVY, "numpy"}


def test_submitting_to_a_service_loads_neither_compiler_nor_store(service, folder):
    arguments = ("submit", "wine.csv", "--target", "class", "--size", "1", "--report", "r.html", "--url", service.url)
    assert not imported_by("-m", "featsieve_service", *arguments) & {*HEAVY, "featsieve_store"}


def test_a_search_in_this_process_loads_no_server_and_no_plots(folder):
    imported = imported_by("-m", "featsieve_service", "submit", "wine.csv", "--target", "class", "--size", "1")
    assert not imported & {"matplotlib", "fastapi", "redis", "httpx", "featsieve_store"}


def test_the_api_process_loads_neither_compiler_nor_plots(service, client):
    maps = Path(f"/proc/{service.part('api').pid}/maps")
    if not maps.exists():
        pytest.skip("there is no /proc")
    job = client.wait(client.submit("iris"))
    assert "<svg" in client.report(job)
    assert client.data(job)
    assert [name for name in HEAVY if f"/{name}/" in maps.read_text()] == []
