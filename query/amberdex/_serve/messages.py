"""What the servers take in and give out, free of any server's own types: routes, requests, responses and the log."""

import json
import sys
from dataclasses import dataclass, field
from typing import Any

from amberdex._core.errors import AmberdexError

ROUTES = {
    "/search": ("GET", "POST"),
    "/get": ("GET", "POST"),
    "/pack": ("GET", "POST"),
    "/sessions": ("GET", "POST"),
    "/related": ("GET", "POST"),
    "/brief": ("GET", "POST"),
    "/memories": ("GET", "POST"),
    "/status": ("GET",),
    "/healthz": ("GET", "HEAD"),
    "/openapi.json": ("GET",),
    "/mcp": ("POST",),
}
# A character takes up to 12 bytes once it is escaped. A body holds the longest query and its variants, a URL one.
MAX_BODY_BYTES = 4 << 20
MAX_URL_BYTES = 1 << 20
# Lambda allows 6 MB, and escapes the body once more.
MAX_RESPONSE_BYTES = 2_900_000

# Details name buckets and folders, so they go to the log alone.
UNAVAILABLE = "The index cannot be used now. Try again later; the server's log has the cause."


class HttpError(AmberdexError):
    def __init__(self, http_status: int, code: str, message: str, **headers: str) -> None:
        super().__init__(message)
        self.http_status, self.code, self.headers = http_status, code, headers


@dataclass
class HttpRequest:
    """Header names are in lower case. An adapter may stop reading a body once it is over the limit."""

    method: str
    path: str
    query_string: str
    headers: dict[str, str]
    body: bytes


@dataclass
class HttpResponse:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        defaults = {
            "content-type": "application/json",
            "cache-control": "no-store",
            "x-content-type-options": "nosniff",
        }
        self.headers = defaults | self.headers


def json_response(value: Any, status: int = 200, **headers: str) -> HttpResponse:
    return HttpResponse(status, json.dumps(value, separators=(",", ":")).encode(), headers)


def error_response(error: AmberdexError) -> HttpResponse:
    headers = {"www-authenticate": "Bearer"} if error.http_status == 401 else getattr(error, "headers", {})
    return json_response({"error": {"code": error.code, "message": str(error)}}, error.http_status, **headers)


def log(**fields: Any) -> None:
    sys.stderr.write(json.dumps(fields) + "\n")
    sys.stderr.flush()
