"""What FastAPI cannot work out for the OpenAPI document by itself."""

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from featsieve.types import Json
from featsieve.wire.batches import BatchRequest
from featsieve_service.api.errors import ProblemDetails
from featsieve_service.api.upload_forms import FileUpload, JsonUpload
from featsieve_service.api.uploads import MULTIPART

# Routes read these bodies themselves, so FastAPI does not find their schemas.
BODY_MODELS = (BatchRequest, FileUpload, JsonUpload, ProblemDetails)


def complete_document(app: FastAPI) -> Json:
    """FastAPI keeps the document that it makes, so that is completed in place, once."""
    if app.openapi_schema is None:
        document = FastAPI.openapi(app)
        schemas = document["components"]["schemas"]
        models = [(model, "validation") for model in BODY_MODELS]
        _, found = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
        schemas.update(found["$defs"])
        for schema in schemas.values():
            for field in schema.get("properties", {}).values():
                _drop_object_default(field)
        _drop_waiting_from_gets(document["paths"])
        form = schemas[FileUpload.__name__]
        _leave_blank(form)
        _repeat_list_fields(form, document["paths"]["/v1/datasets"]["post"]["requestBody"]["content"][MULTIPART])
    return FastAPI.openapi(app)


def _drop_object_default(field: Json) -> None:
    """Generators of clients cannot write an object as a default, and leave out every call that uses its model."""
    if not isinstance(field.get("default"), dict):
        return
    default = field.pop("default")
    if "name" in default:
        field["description"] = f"{field.get('description', '')} The default is `{default['name']}`.".lstrip()


def _drop_waiting_from_gets(paths: Json) -> None:
    """Swagger UI fills in an example, and one who looks at a job's progress does not want to wait."""
    for calls in paths.values():
        for parameter in calls.get("get", {}).get("parameters", ()):
            if parameter["name"] == "Prefer":
                del parameter["examples"]


def _repeat_list_fields(form: Json, body: Json) -> None:
    """Swagger UI would otherwise join a list's entries with commas."""
    lists = (name for name, field in form["properties"].items() if field.get("type") == "array")
    body["encoding"] = {name: {"explode": True} for name in lists}


def _leave_blank(form: Json) -> None:
    """Swagger UI would otherwise fill each optional field of a form with "string", and send that."""
    for name, field in form["properties"].items():
        field.update(field.pop("anyOf", [{}])[0])
        field.pop("default", None)
        if name != "file":
            field["examples"] = [{"array": [], "object": {}}.get(field.get("type"), "")]
