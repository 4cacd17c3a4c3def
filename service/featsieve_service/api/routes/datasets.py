"""/v1/datasets"""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from featsieve.wire.models import Dataset, DatasetSummary, Page
from featsieve_service.api import examples
from featsieve_service.api.bodies import JSON, described
from featsieve_service.api.dependencies import Calling, Cursor, IdempotencyKey, Limit, TagFilters
from featsieve_service.api.errors import documented_errors
from featsieve_service.api.upload_forms import FileUpload, JsonUpload
from featsieve_service.api.uploads import MULTIPART, store_upload

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"], responses=documented_errors(401, 403, 422, 503))
DatasetId = Annotated[str, Path(description="The dataset's id. `iris`, `wine`, `wdbc` and `diabetes` are built in.")]


@router.post(
    "",
    status_code=201,
    responses=documented_errors(400, 413, 415, 507),
    openapi_extra=described({MULTIPART: (FileUpload, {}), JSON: (JsonUpload, examples.TABLES)}),
)
async def upload_dataset(caller: Calling, response: Response, idempotency_key: IdempotencyKey = None) -> Dataset:
    """Store a table: a file, JSON, or a `source` for the service to read.

    The reply shows how it was read: check `features`, `classes`, `ignored` and `warnings`.
    """
    dataset = await store_upload(caller, idempotency_key)
    response.headers["Location"] = caller.location("dataset", dataset.id)
    return dataset


@router.get("")
async def list_datasets(
    caller: Calling, tag: TagFilters, limit: Limit = 50, cursor: Cursor = None
) -> Page[DatasetSummary]:
    """Your uploads, newest first, and then the built-in datasets."""
    return await caller.store.datasets.page(caller.tenant, limit, cursor, tag)


@router.get("/{dataset_id}", responses=documented_errors(404))
async def get_dataset(caller: Calling, dataset_id: DatasetId) -> Dataset:
    """A dataset's features and classes, and how it was read."""
    return await caller.store.datasets.get(caller.tenant, dataset_id)


@router.delete("/{dataset_id}", status_code=204, responses=documented_errors(404, 409))
async def delete_dataset(caller: Calling, dataset_id: DatasetId) -> None:
    """Delete an upload that no queued or running job uses. Jobs that have ended keep their results."""
    await caller.store.datasets.delete(caller.tenant, dataset_id)
