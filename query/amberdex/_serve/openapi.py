"""The OpenAPI description, derived from the validator's table and the result classes."""

import types
from dataclasses import is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import amberdex
from amberdex._request import json_schema
from amberdex._results import RESULTS
from amberdex._serve.messages import ROUTES

_ABOUT_MCP = "MCP is at POST /mcp. It answers in short text, or with ?structured=true also in JSON."
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_ERROR_STATUSES = {
    "400": "A wrong call",
    "401": "No key, or an unknown one",
    "403": "Not granted",
    "404": "No such document",
    "413": "Too large",
    "414": "The URL is too long; use POST",
    "503": "The index cannot be used",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
        }
    },
}


def result_schema(kind: Any, within: tuple[type, ...] = ()) -> dict[str, Any]:
    arguments = get_args(kind)
    if kind in _SCALARS:
        return {"type": _SCALARS[kind]}
    if isinstance(kind, types.UnionType):
        return {"anyOf": [result_schema(option, within) for option in arguments]}
    if get_origin(kind) is list:
        return {"type": "array", "items": result_schema(arguments[0], within)}
    if not (isinstance(kind, type) and is_dataclass(kind)) or kind in within:
        return {"type": "object"}
    hints = {name: hint for name, hint in get_type_hints(kind).items() if name != "schema"}
    properties = {name: result_schema(hint, (*within, kind)) for name, hint in hints.items()}
    if name := getattr(kind, "schema", None):
        properties = {"schema": {"type": "string", "const": name}, **properties}
    return {"type": "object", "properties": properties, "required": list(properties)}


@cache
def description() -> dict[str, Any]:
    paths: dict[str, Any] = {
        f"/{name}": {method.lower(): _operation(name, method) for method in ROUTES[f"/{name}"]} for name in RESULTS
    }
    healthy = {"200": _content("The index opens", {"type": "object"}), "503": _content("It does not", _ERROR)}
    paths["/healthz"] = {"get": {"operationId": "healthz", "security": [], "responses": healthy}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "amberdex", "version": amberdex.__version__, "description": _ABOUT_MCP},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(name: str, method: str) -> dict[str, Any]:
    schema = json_schema(name)
    responses = {status: _content(meaning, _ERROR) for status, meaning in _ERROR_STATUSES.items()}
    operation = {
        "operationId": f"{name}_{method.lower()}",
        "summary": getattr(amberdex.Index, name).__doc__,
        "responses": {"200": _content("Done", result_schema(RESULTS[name])), **responses},
    }
    if method == "POST":
        return operation | {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    parameters = [
        {"name": key, "in": "query", "required": key in schema.get("required", ()), "schema": value}
        for key, value in schema["properties"].items()
    ]
    return operation | {"parameters": parameters}


def _content(meaning: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}
