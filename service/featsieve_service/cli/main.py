"""The subcommands. Each imports what it needs, so that `--help` is quick."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from featsieve.machine import make_kernels_writable, usable_cores
from featsieve_service.cli.submit import add_submit
from featsieve_service.folders import find_temporary_folder

if TYPE_CHECKING:
    from featsieve_service.settings import Settings

app = typer.Typer(
    help="Feature subset selection as a REST service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
add_submit(app)


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    find_temporary_folder()
    if context.invoked_subcommand in ("worker", "submit"):
        make_kernels_writable()


def _redis_url(url: str | None) -> str | None:
    if url is None:
        return None
    from featsieve_store.access.address import connection_options

    try:
        connection_options(url)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return url


Host = Annotated[
    str, typer.Option(envvar="FEATSIEVE_HOST", help="The address to listen on. Beyond loopback it needs API keys.")
]
Port = Annotated[int, typer.Option(envvar="FEATSIEVE_PORT", min=1, max=65535, help="The port to listen on.")]
Workers = Annotated[
    int | None,
    typer.Option(envvar="FEATSIEVE_WORKERS", min=1, show_default="one a core", help="How many one-core workers."),
]
_REDIS = typer.Option(envvar="FEATSIEVE_REDIS", metavar="URL", callback=_redis_url, help="Redis 7 or later, or Valkey.")


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            envvar="FEATSIEVE_DATA_DIR",
            file_okay=False,
            show_default="in your user data folder",
            help="Where its own Redis and the tables are kept.",
        ),
    ] = None,
    workers: Workers = None,
    redis: Annotated[str | None, _REDIS] = None,
) -> None:
    """Run the API, the workers and, unless --redis names one, a Redis of its own."""
    with _starting() as settings:
        from featsieve_service.supervisor.serve import serve_all

        serve_all(settings, host, port, data_dir, workers, redis)


@app.command()
def api(redis: Annotated[str, _REDIS], host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API alone."""
    with _starting(redis) as settings:
        from featsieve_service.server import run_api

        run_api(settings, host, port, redis)


@app.command()
def worker(redis: Annotated[str, _REDIS], workers: Workers = None) -> None:
    """Run workers alone, on any machine that reaches Redis."""
    with _starting(redis) as settings:
        from featsieve_worker.app import run_workers

        status = run_workers(
            redis,
            workers or usable_cores(),
            settings.webhook_allow,
            settings.log_level,
            settings.memory_limit,
            storage=settings.storage,
            redis_disk=settings.redis_disk,
        )
        raise typer.Exit(status)


@contextmanager
def _starting(redis_url: str | None = None) -> Iterator["Settings"]:
    # Each process has one core. The libraries read these as they load.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    from featsieve_service.redis_check import why_unreachable
    from featsieve_service.settings import StartError, load_settings
    from featsieve_store.logs import configure_logging

    try:
        settings = load_settings()
        configure_logging(settings.log_level)
        # A Redis that is merely away may come back, so that is no reason not to start.
        if redis_url:
            why_unreachable(redis_url)
        yield settings
    except StartError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
