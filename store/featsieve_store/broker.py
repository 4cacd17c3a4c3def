"""How featsieve uses Celery: its settings, and the one message that it sends."""

import base64
import json
from urllib.parse import parse_qs, urlsplit

from featsieve.types import Json

QUEUE = "featsieve:celery"
TURN_TASK = "featsieve.take_turn"
TIMEOUT_SECONDS = 3


def turn_message() -> str:
    """The message that wakes a worker, as kombu stores it, with TURN_ID in place of its id.

    Lua pushes it in the call that stores the work, so no crash can come between the two.
    """
    arguments: list[object] = [[], {}, {}]
    return json.dumps(
        {
            "body": base64.b64encode(json.dumps(arguments).encode()).decode(),
            "content-encoding": "utf-8",
            "content-type": "application/json",
            "headers": {"lang": "py", "task": TURN_TASK, "id": "TURN_ID", "argsrepr": "()", "kwargsrepr": "{}"},
            "properties": {
                "body_encoding": "base64",
                "delivery_tag": "TURN_ID",
                "delivery_info": {"exchange": "", "routing_key": QUEUE},
            },
        }
    )


def celery_settings(redis_url: str) -> Json:
    return {
        "broker_url": _kombu_url(redis_url),
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            # Leases recover lost work, sooner than Celery's redelivery and without its duplicates.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "health_check_interval": 5,
        },
        "accept_content": ["json"],
        "task_serializer": "json",
        "task_ignore_result": True,
        "task_default_queue": QUEUE,
        # This touches only tasks that are acknowledged late, and a turn is not. Left unset, Celery warns.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "worker_disable_prefetch": True,
        "worker_enable_prefetch_count_reduction": False,
        "worker_enable_remote_control": False,
        "worker_lost_wait": 0.1,
    }


def _kombu_url(redis_url: str) -> str:
    """kombu spells a Unix socket differently from redis-py, and checks no certificate unless told to."""
    url = urlsplit(redis_url)
    query = parse_qs(url.query)
    if url.scheme == "unix":
        return f"redis+socket://{url.netloc}{url.path}?virtual_host={query.get('db', ['0'])[0]}"
    if url.scheme == "rediss" and "ssl_cert_reqs" not in query:
        return f"{redis_url}{'&' if query else '?'}ssl_cert_reqs=required"
    return redis_url
