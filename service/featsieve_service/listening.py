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
    public_host = (settings.public_url.host or "").strip("[]") if settings.public_url else host
    for reachable, advice in ((host, "listen on 127.0.0.1"), (public_host, "unset FEATSIEVE_PUBLIC_URL")):
        if not settings.api_keys and not is_loopback(reachable):
            raise StartError(
                f"Without API keys, anyone who can reach {reachable or 'this machine'} could read and delete every "
                f"dataset. Set FEATSIEVE_API_KEYS to tenant:key,tenant:key, or {advice}."
            )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise StartError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from None
