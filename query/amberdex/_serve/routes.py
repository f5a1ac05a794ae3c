"""The HTTP routes, shared by `amberdex serve` and the function."""

import json
import os
import time
import traceback
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from amberdex._core.errors import AmberdexError, InvalidRequest, UnusableIndex, public_part, quoted
from amberdex._core.format.zones import UTC_ZONE, zone_named
from amberdex._index import Index
from amberdex._quoting import echoed
from amberdex._request import from_query_string
from amberdex._search.show.passage import PASSAGES_HEADER
from amberdex._serve.access import Access
from amberdex._serve.messages import (
    MAX_BODY_BYTES,
    MAX_RESPONSE_BYTES,
    MAX_URL_BYTES,
    ROUTES,
    UNAVAILABLE,
    HttpError,
    HttpRequest,
    HttpResponse,
    error_response,
    json_response,
    log,
)

_MAX_FIELDS = 300


class Routes:
    def __init__(self, open_index: Callable[[], Index], access: Access) -> None:
        self.open_index = open_index
        self._access = access
        self._logs_queries = os.environ.get("AMBERDEX_LOG_QUERIES") == "1"

    def handle(self, request: HttpRequest) -> HttpResponse:
        started, path = time.perf_counter(), request.path.rstrip("/")
        entry: dict[str, Any] = {"route": path if path in ROUTES else None}
        try:
            response = self._route(request, path, entry)
            if len(response.body) > MAX_RESPONSE_BYTES:
                raise HttpError(413, "too_large", "The response would be too large. Lower limit or max_chars.")
        except UnusableIndex as error:
            entry |= {"error": error.code, "cause": str(error)}
            response = error_response(UnusableIndex(public_part(str(error)) or UNAVAILABLE))
        except AmberdexError as error:
            entry["error"] = error.code
            response = error_response(error)
        except Exception as error:  # a bug; its message could quote the query
            entry |= {"error": type(error).__name__, "trace": traceback.format_tb(error.__traceback__)}
            response = error_response(HttpError(503, "internal", "The request failed; the server's log says where."))
        log(event="request", **entry, status=response.status, ms=round((time.perf_counter() - started) * 1000, 1))
        return response

    def _route(self, request: HttpRequest, path: str, entry: dict[str, Any]) -> HttpResponse:
        _check(request, path)
        entry["method"] = request.method
        if path == "/openapi.json":
            from amberdex._serve.openapi import description

            return json_response(description())
        if path == "/healthz":
            self.open_index()
            return json_response({"status": "ok"})
        grant, entry["key"] = self._access.authorize(request.headers.get("authorization"))
        if path == "/mcp":
            from amberdex._serve.mcp import answer_http

            index = self.open_index()._restricted(grant, zone_named(_mcp_setting(request, "timezone", "UTC")))
            return answer_http(index, request, compact=not _wants_structured(request))
        index = self.open_index()._restricted(grant, UTC_ZONE)  # the server's own zone is nobody's
        given = _parameters(request, path[1:])
        with_passages = path == "/search" and PASSAGES_HEADER in request.headers
        result: Any = index._call(path[1:], given, passages=with_passages)
        entry |= {"build_id": result.build_id, "warnings": len(result.warnings)}
        if self._logs_queries:
            query = given.get("query")
            entry["query"] = echoed(query) if isinstance(query, str) else None
        passages = {"passages": [hit.passage._asdict() for hit in result.hits]} if with_passages else {}
        response = json_response(result.to_dict() | passages)
        if path == "/status" and self._access.keys:  # HTTP's way to say that a key may change the answer
            response.headers["www-authenticate"] = "Bearer"
        return response


def _check(request: HttpRequest, path: str) -> None:
    origin = request.headers.get("origin")
    if origin and origin.partition("://")[2].lower() != request.headers.get("host", "").lower():
        raise HttpError(403, "forbidden", "Pages of another origin may not call this server. Call it directly.")
    if path not in ROUTES:
        raise HttpError(404, "not_found", f"There is no such route. The routes are: {', '.join(ROUTES)}.")
    if request.method not in ROUTES[path]:
        allowed = ", ".join(ROUTES[path])
        raise HttpError(405, "method_not_allowed", f"{path} takes {allowed}.", allow=allowed)
    if len(request.query_string) > MAX_URL_BYTES:
        raise HttpError(414, "too_large", f"The URL is over {MAX_URL_BYTES} bytes. POST the parameters as JSON.")
    if len(request.body) > MAX_BODY_BYTES:
        raise HttpError(413, "too_large", f"The request is over the limit of {MAX_BODY_BYTES} bytes. Shorten it.")


def _pairs(request: HttpRequest) -> list[tuple[str, str]]:
    try:
        return parse_qsl(request.query_string, keep_blank_values=True, max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise InvalidRequest(f"The URL has over {_MAX_FIELDS} parameters. Give fewer.") from None


def _mcp_setting(request: HttpRequest, name: str, default: str) -> str:
    """Other parameters are let through, since clients and gateways add their own to an MCP server's URL."""
    values = [value for given, value in _pairs(request) if given == name] or [default]
    if len(values) > 1:
        raise InvalidRequest(f"{name} is given twice. Give it once.")
    return values[0]


def _wants_structured(request: HttpRequest) -> bool:
    value = _mcp_setting(request, "structured", "false")
    if value.lower() not in ("true", "1", "false", "0"):
        raise InvalidRequest(f"structured must be true or false, not {quoted(value)}. Use /mcp?structured=true.")
    return value.lower() in ("true", "1")


def _parameters(request: HttpRequest, operation: str) -> dict[str, object]:
    """From the URL and, for a POST, the JSON body. Nothing that is given is ignored."""
    given = from_query_string(operation, _pairs(request))
    if request.method == "POST" and request.body:
        try:
            body = json.loads(request.body)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InvalidRequest('The body is not a JSON object. Send one such as {"query": "rotate keys"}.')
        if given.keys() & body.keys():
            raise InvalidRequest("A parameter is in both the URL and the body. Give it once.")
        given |= body
    return given
