"""What FastAPI cannot see for the OpenAPI document: typed errors, the key, and bodies read by hand."""

import json
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.errors import NO_DATABASE, Problem
from app.web.access import is_public
from app.web.problems import MEDIA_TYPE

_REFERENCE = "#/components/schemas/{model}"
_INHERITABLE = ("TrainRequest", "Params")


def _content(media_type: str, model: type[BaseModel], **more: object) -> dict[str, Any]:
    return {media_type: {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}, **more}}


def _error(description: str, example: Problem) -> dict[str, Any]:
    return {
        "description": description,
        "content": _content(MEDIA_TYPE, Problem, example=example.model_dump()),
    }


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": _error(
        "The request is refused. `code` is stable, and `detail` says what to do.",
        Problem.of(422, "invalid_request", "`dataset_id` is required."),
    ),
    "5XX": _error("The service cannot do it just now.", NO_DATABASE),
}


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """A route's `openapi_extra`. The model must also be given to `complete`."""
    return {"requestBody": {"required": True, "content": _content("application/json", model)}}


def query_of(model: type[BaseModel]) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    schema = model.model_json_schema()
    return {
        "parameters": [
            {"name": name, "in": "query", "required": name in schema["required"], "schema": field}
            for name, field in schema["properties"].items()
        ]
    }


def complete(app: FastAPI, *bodies: type[BaseModel]) -> None:
    generate, models = app.openapi, list(bodies)
    models.append(Problem)

    def document() -> dict[str, Any]:
        paper = generate()  # FastAPI keeps it, so the additions below must bear repeating
        _, more = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
        paper["components"]["schemas"] |= more["$defs"]
        for name in _INHERITABLE:
            _put_defaults_in_words(paper["components"]["schemas"][name])
        paper["components"]["securitySchemes"] = {
            "key": {
                "type": "http",
                "scheme": "bearer",
                "description": "PNPE_API_KEY, if the service has one.",
            }
        }
        for path, operations in paper["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if is_public(path) else [{"key": []}, {}]
        return paper

    app.openapi = document  # type: ignore[method-assign]


def _put_defaults_in_words(schema: dict[str, Any]) -> None:
    """A generated client sends every `default`, which would override what `from_model` passes on."""
    for field in schema["properties"].values():
        if (default := field.pop("default", None)) not in (None, []) and not isinstance(default, dict):
            field["description"] = f"{field.get('description', '')} By default {json.dumps(default)}.".strip()
