"""The `featsieve` command."""

from featsieve_service.cli.main import app

__all__ = ["app"]
