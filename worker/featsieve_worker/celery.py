"""The application that `celery -A featsieve_worker` finds, for `inspect`, `control`, `events` and Flower."""

import os

from featsieve_store.access.address import connection_options
from featsieve_worker.app import create_app
from featsieve_worker.options import Options

_URL = os.environ.get("FEATSIEVE_REDIS", "")
try:
    connection_options(_URL)
except ValueError as error:
    raise SystemExit(f"Set FEATSIEVE_REDIS to the URL of the service's Redis. {error}") from None

app = create_app(
    _URL, Options(os.environ.get("FEATSIEVE_WEBHOOK_ALLOW", ""), storage=os.environ.get("FEATSIEVE_STORAGE") or None)
)
