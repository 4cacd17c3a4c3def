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


def test_the_lighter_names_load_neither_compiler_nor_scikit_learn():
    assert not imported_by("-c", "from featsieve import Result, Spec, SpecError, read_table") & HEAVY


# What Windows lacks. The libraries that choose by platform are loaded first, since they have chosen POSIX's ways.
WITHOUT_POSIX = """
import os, signal, sys
import joblib, psutil, subprocess, sklearn.base, numba, polars, asyncio, matplotlib.figure, typer

for name in ("sysconf", "fork", "getuid", "killpg", "sched_getaffinity", "uname"):
    delattr(os, name)
for name in ("SIGHUP", "SIGKILL", "SIGUSR2", "SIGPIPE", "SIGALRM"):
    delattr(signal, name)
sys.modules.update(dict.fromkeys(("fcntl", "resource", "pwd", "termios")))

from sklearn.datasets import load_iris
from featsieve import SubsetSelector

X, y = load_iris(return_X_y=True, as_frame=True)
assert "<svg" in SubsetSelector("lda", "sfs", 2, verbose=True).fit(X, y).report(X, y)
loaded = {name.partition(".")[0] for name in sys.modules}
assert not loaded & {"featsieve_service", "featsieve_store", "featsieve_worker", "fastapi", "celery", "redis"}, loaded

from featsieve_service.cli import app

app(["submit", "wine.csv", "--target", "class", "--criterion", "lda", "--search", "sfs", "--size", "1"])
"""


def test_the_selector_needs_nothing_of_the_service_and_neither_it_nor_submit_needs_posix(folder):
    done = subprocess.run([sys.executable, "-c", WITHOUT_POSIX], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
