import pytest

from tests.running import running_service


@pytest.fixture(scope="session")
def service():
    """One keyless `featsieve serve` for all the tests that leave it as they found it."""
    with running_service(webhook_allow="127.0.0.1") as running:
        yield running
