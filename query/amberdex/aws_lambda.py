"""The AWS Lambda function, for Function URLs and API Gateway events of versions 1 and 2.

Set it up with AMBERDEX_INDEX, and AMBERDEX_KEYS or AMBERDEX_PUBLIC_SCOPES.
"""

import base64
import os
import threading
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlencode

from amberdex._core.errors import AmberdexError, InvalidRequest, UnusableIndex
from amberdex._core.store.locations import locations_in
from amberdex._index import Index
from amberdex._serve.access import access_from_environment
from amberdex._serve.messages import HttpError, HttpRequest, error_response, log
from amberdex._serve.routes import Routes

__all__ = ["handler"]

# Lambda allows init 10 s, and starts it again within the first request if it takes longer.
_INIT_SECONDS = 6
_SETTINGS = ("AMBERDEX_INDEX", "AMBERDEX_KEYS", "AMBERDEX_PUBLIC_SCOPES", "AMBERDEX_LOG_QUERIES")


def handler(event: dict[str, Any], context: object = None) -> dict[str, Any]:
    try:
        response = _routes(*map(os.environ.get, _SETTINGS)).handle(_request(event))
    except AmberdexError as error:
        log(event="refused", error=error.code, cause=str(error))
        response = error_response(error)
    body = response.body.decode()
    return {"statusCode": response.status, "headers": response.headers, "body": body, "isBase64Encoded": False}


@lru_cache(maxsize=1)
def _routes(location: str | None, *other_settings: str | None) -> Routes:
    """Kept between invocations. A failure is not, so the next one tries again."""
    try:
        access = access_from_environment()
        if not access.keys and not access.public:
            raise InvalidRequest("The function has no keys. Set AMBERDEX_KEYS, or declare AMBERDEX_PUBLIC_SCOPES.")
        if not location:
            raise InvalidRequest("The function has no index. Set AMBERDEX_INDEX.")
    except InvalidRequest as error:
        raise HttpError(503, "not_configured", str(error)) from None

    @cache
    def open_index() -> Index:
        try:
            index = Index(locations_in(location))
        except InvalidRequest as error:  # the operator's mistake, not the caller's
            raise UnusableIndex(str(error)) from None
        for cause in index._builds.current().left_out.values():
            log(event="left_out", cause=cause)
        return index

    return Routes(open_index, access)


def _request(event: dict[str, Any]) -> HttpRequest:
    try:
        headers = {name.lower(): str(value) for name, value in (event.get("headers") or {}).items()}
        if "httpMethod" in event:
            method, path = event["httpMethod"], event["path"]
            headers |= {
                name.lower(): ",".join(values) for name, values in (event.get("multiValueHeaders") or {}).items()
            }
            given = event.get("multiValueQueryStringParameters") or event.get("queryStringParameters") or {}
            query_string = urlencode(given, doseq=True)
        else:
            method, path = event["requestContext"]["http"]["method"], event["rawPath"]
            query_string = event.get("rawQueryString") or urlencode(event.get("queryStringParameters") or {})
        text = event.get("body") or ""
        body = base64.b64decode(text, validate=True) if event.get("isBase64Encoded") else text.encode(errors="replace")
        return HttpRequest(method.upper(), _route(event, path), str(query_string), headers, body)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InvalidRequest("The event is not an HTTP request. Call through a Function URL or API Gateway.") from None


def _route(event: dict[str, Any], path: str) -> str:
    """Without the stage or the base path that API Gateway puts in front."""
    if proxy := (event.get("pathParameters") or {}).get("proxy"):
        return f"/{proxy}"
    stage = (event.get("requestContext") or {}).get("stage")
    return path[len(stage) + 1 :] if stage and path.startswith(f"/{stage}/") else path


def _warm_up() -> None:
    try:
        _routes(*map(os.environ.get, _SETTINGS)).open_index()._warm_up()
        log(event="ready")
    except AmberdexError as error:  # the first request meets it again, and tells its caller
        log(event="not_ready", error=error.code, cause=str(error))


if "AWS_LAMBDA_RUNTIME_API" in os.environ:
    _warming = threading.Thread(target=_warm_up, daemon=True)
    _warming.start()
    _warming.join(_INIT_SECONDS)
