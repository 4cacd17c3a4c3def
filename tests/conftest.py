import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.running import running_service
from tests.s3 import running_s3


@pytest.fixture(scope="session")
def service():
    """One keyless `featsieve serve` for all the tests that leave it as they found it."""
    with running_service(webhook_allow="127.0.0.1") as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with running_s3() as running:
        yield running


@pytest.fixture(scope="module")
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
