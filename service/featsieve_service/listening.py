"""Where the API may listen."""

import ipaddress
import socket

from featsieve_service.settings import Settings, StartError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """A socket for the API. Without API keys, an address beyond this machine is refused."""
    if not settings.api_keys:
        _require_loopback(host, "listen on 127.0.0.1")
        if settings.public_url:
            _require_loopback((settings.public_url.host or "").strip("[]"), "unset FEATSIEVE_PUBLIC_URL")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise StartError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from None


def _require_loopback(host: str, advice: str) -> None:
    if not is_loopback(host):
        raise StartError(
            f"Without API keys, anyone who can reach {host or 'this machine'} could read and delete every "
            f"dataset. Set FEATSIEVE_API_KEYS to tenant:key,tenant:key, or {advice}."
        )
