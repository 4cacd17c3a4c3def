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
    if app.openapi_schema is None:
        document = FastAPI.openapi(app)
        schemas = document["components"]["schemas"]
        models = [(model, "validation") for model in BODY_MODELS]
        _, found = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
        schemas.update(found["$defs"])
        for schema in schemas.values():
            for field in schema.get("properties", {}).values():
                _drop_object_default(field)
        for calls in document["paths"].values():
            for parameter in calls.get("get", {}).get("parameters", ()):
                # Swagger UI fills in an example, and one who looks at a job's progress does not want to wait.
                if parameter["name"] == "Prefer":
                    del parameter["examples"]
        form = schemas[FileUpload.__name__]
        _leave_blank(form)
        # Swagger UI would otherwise join a list's entries with commas.
        lists = {name: {"explode": True} for name, field in form["properties"].items() if field.get("type") == "array"}
        document["paths"]["/v1/datasets"]["post"]["requestBody"]["content"][MULTIPART]["encoding"] = lists
    return FastAPI.openapi(app)


def _drop_object_default(field: Json) -> None:
    """Generators of clients cannot write an object as a default, and leave out every call that uses its model."""
    if isinstance(field.get("default"), dict) and (name := field.pop("default").get("name")):
        field["description"] = f"{field.get('description', '')} The default is `{name}`.".lstrip()


def _leave_blank(form: Json) -> None:
    """Swagger UI would otherwise fill each optional field of a form with "string", and send that."""
    for name, field in form["properties"].items():
        field.update(field.pop("anyOf", [{}])[0])
        field.pop("default", None)
        if name != "file":
            field["examples"] = [{"array": [], "object": {}}.get(field.get("type"), "")]
