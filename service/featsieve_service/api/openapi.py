"""What FastAPI cannot work out for the OpenAPI document by itself."""

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from featsieve.types import Json
from featsieve.wire.batches import BatchRequest
from featsieve_service.api.errors import ProblemDetails
from featsieve_service.api.uploads import MULTIPART, FileUpload, JsonUpload

# Routes read these bodies themselves, so FastAPI does not find their schemas.
BODY_MODELS = (BatchRequest, FileUpload, JsonUpload, ProblemDetails)


def complete_document(app: FastAPI) -> Json:
    if app.openapi_schema is None:
        document = FastAPI.openapi(app)
        schemas = document["components"]["schemas"]
        models = [(model, "validation") for model in BODY_MODELS]
        _, found = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
        schemas.update(found["$defs"])
        form = schemas[FileUpload.__name__]
        _leave_blank(form)
        # Swagger UI would otherwise join a list's entries with commas.
        lists = {name: {"explode": True} for name, field in form["properties"].items() if field.get("type") == "array"}
        document["paths"]["/v1/datasets"]["post"]["requestBody"]["content"][MULTIPART]["encoding"] = lists
    return FastAPI.openapi(app)


def _leave_blank(form: Json) -> None:
    """Swagger UI would otherwise fill each optional field of a form with "string", and send that."""
    for name, field in form["properties"].items():
        field.update(field.pop("anyOf", [{}])[0])
        field.pop("default", None)
        if name != "file":
            field["examples"] = [[] if field.get("type") == "array" else ""]
