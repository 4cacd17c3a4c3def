"""Running the API under uvicorn."""

import gc
import socket
import sys

import uvicorn

from featsieve_service.app import create_app
from featsieve_service.listening import listen
from featsieve_service.settings import Settings
from featsieve_store.store import Store


def run_api(settings: Settings, host: str, port: int, redis_url: str) -> None:
    """Serves until it is told to stop."""
    store = Store(redis_url, settings.storage, settings.redis_disk)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # uvicorn waits for open requests, and event streams would never finish.
            store.changes.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(settings, store),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # While a thread plans a large batch, the event loop waits this long each time that it needs the GIL.
    sys.setswitchinterval(0.0005)
    # With hundreds of open streams a full collection stalls every request for 100 ms. These make it small and rare.
    gc.freeze()
    gc.set_threshold(50_000)
    Server(config).run([listen(host, port, settings)])
