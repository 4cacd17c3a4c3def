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
from featsieve_service.api.routes import batches, datasets, jobs, operations
from featsieve_service.api.uploads import start_a_reader
from featsieve_service.pages import routes as pages
from featsieve_service.pages import sessions
from featsieve_service.pages.replies import ErrorsAsPages
from featsieve_service.settings import Settings
from featsieve_store.store import Store

_DESCRIPTION = """
Finds the subset S of a labelled table's features that scores best under a criterion J.

1. Upload a table with `POST /v1/datasets`, or use the built-in `iris`, `wine` or `wdbc`.
2. Queue a search with `POST /v1/jobs`. Its examples run as they stand: press **Try it out**, then **Execute**.
3. Read the subset in `result.features`, and J(S) in `result.score`.

The search maximises J(S), which therefore flatters the subset. `result.validation.score` estimates future performance.
"""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with app.state.store.opened():
        warming = asyncio.create_task(start_a_reader())
        yield
        warming.cancel()


def create_app(settings: Settings, store: Store) -> FastAPI:
    app = FastAPIOffline(
        title="featsieve",
        version=featsieve.__version__,
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=_lifespan,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        # The validator would be a request to swagger.io.
        swagger_ui_parameters={"validatorUrl": None, "displayRequestDuration": True, "defaultModelsExpandDepth": 0},
    )
    app.state.settings, app.state.store = settings, store
    app.openapi = partial(complete_document, app)  # type: ignore[method-assign]
    for resource in (jobs, datasets, batches):
        app.include_router(resource.router, dependencies=KNOWN_PARAMETERS_ONLY)
    app.include_router(operations.router)
    app.include_router(pages.router)
    app.include_router(sessions.router)
    handle_errors(app)
    app.add_middleware(BehindProxy, public_url=settings.public_url)
    if not settings.api_keys:
        app.add_middleware(LoopbackOnly)
    app.add_middleware(Observed)
    app.add_middleware(ErrorsAsPages)
    return app
