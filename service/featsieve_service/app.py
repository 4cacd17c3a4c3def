"""The FastAPI application: the API and the pages together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import featsieve
from featsieve_service.api.dependencies import KNOWN_PARAMETERS_ONLY
from featsieve_service.api.errors import handle_errors
from featsieve_service.api.middleware import BehindProxy, LoopbackOnly, Observed
from featsieve_service.api.openapi import complete_document
from featsieve_service.api.routes import batches, datasets, jobs, operations, swagger
from featsieve_service.api.uploads import start_a_reader
from featsieve_service.folders import own_temporary_folder
from featsieve_service.pages import downloads, home, reports, sessions
from featsieve_service.pages.replies import ErrorsAsPages
from featsieve_service.settings import Settings
from featsieve_store.store import Store

_DESCRIPTION = """
Chooses the features of a labelled table that are worth keeping. To go from a file to a report without writing JSON,
use [the home page](./).

1. Upload a table with **Upload Dataset**, or use the built-in `iris`, `wine`, `wdbc` or, for regression, `diabetes`.
2. Queue a search with **Submit Job**. Its examples run as they stand: press **Try it out**, then **Execute**.
3. Read the subset in `result.features`. While a job runs, **Get Job** shows its progress and **Cancel Job** stops it.

`result.validation.score` estimates future performance. The plain request has it; with a search of your own choice, ask
for it with `"validation": true`. `result.score` is the criterion J on the rows that chose the subset, so it flatters.
"""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with own_temporary_folder(), app.state.store.opened():
        warming = asyncio.create_task(start_a_reader())
        yield
        warming.cancel()


def create_app(settings: Settings, store: Store) -> FastAPI:
    """The store is opened only when the application starts."""
    app = FastAPIOffline(
        title="featsieve",
        version=featsieve.__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.store = store
    app.openapi = partial(complete_document, app)  # type: ignore[method-assign]
    for resource in (jobs, datasets, batches):
        app.include_router(resource.router, dependencies=KNOWN_PARAMETERS_ONLY)
    for part in (operations, swagger, reports, downloads, home, sessions):
        app.include_router(part.router)
    handle_errors(app)
    app.add_middleware(BehindProxy, public_url=settings.public_url)
    if not settings.api_keys:
        app.add_middleware(LoopbackOnly)
    app.add_middleware(Observed)
    app.add_middleware(ErrorsAsPages)
    return app
