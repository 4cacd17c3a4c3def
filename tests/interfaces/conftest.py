import csv

import numpy as np
import pytest

from featsieve_service.client import Client
from tests.interfaces.samples import AWKWARD_LABELS, AWKWARD_NAMES, AWKWARD_TARGET, KEYS, write_wine
from tests.running import running_service


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with wine.csv."""
    monkeypatch.chdir(tmp_path)
    write_wine(tmp_path)
    return tmp_path


@pytest.fixture
def awkward_csv(tmp_path):
    """A table whose names and labels are markup, formulas and terminal codes. Every feature helps."""
    labels = np.arange(90) % len(AWKWARD_LABELS)
    values = np.random.default_rng(0).normal(size=(90, len(AWKWARD_NAMES))) + labels[:, None]
    rows = [[*row, AWKWARD_LABELS[label]] for row, label in zip(values.round(3).tolist(), labels, strict=True)]
    path = tmp_path / "<i>[bold]é.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*AWKWARD_NAMES, AWKWARD_TARGET], *rows])
    return path


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture(scope="package")
def keyed_service():
    with running_service(workers=1, api_keys=",".join(f"{tenant}:{key}" for tenant, key in KEYS.items())) as running:
        yield running


@pytest.fixture
def page(chromium):
    """A page with no cookies, on which a script's error or a breach of the content policy fails the test."""
    context, faults = chromium.new_context(), []
    context.set_default_timeout(90_000)
    opened = context.new_page()
    opened.on("pageerror", faults.append)
    opened.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield opened
    context.close()
    assert not faults
