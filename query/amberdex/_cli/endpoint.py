"""Asking `amberdex serve` or the function, in place of reading an index. The key decides what is visible."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any
from urllib.parse import urlsplit

from amberdex import _results as results
from amberdex._core.callers import InContext
from amberdex._core.errors import AccessDenied, AmberdexError, InvalidRequest, NotFound, UnusableIndex, quoted
from amberdex._core.format.zones import machine_offset, machine_zone_name
from amberdex._core.store.connections import connection_pool, is_protected, what_happened
from amberdex._index import Index, Result
from amberdex._needs import NEEDS_ALL, Needs
from amberdex._request import OPERATIONS, validate
from amberdex._search.show.passage import PASSAGES_HEADER, HitInLines, Passage

# A function may have to start first.
_TIMEOUT_SECONDS = 30
_MOST_BYTES = 8 << 20
_MESSAGE_CHARS = 2000
_LISTS: dict[type, dict[str, type]] = {
    results.Response: {"hits": results.Hit},
    results.Document: {"before": results.Document, "after": results.Document, "turns": results.Turn},
    results.Turn: {"messages": results.TurnMessage, "files": results.EditedFile, "commits": results.TurnCommit},
    results.Pack: {"entries": results.PackEntry},
    results.Status: {"by_scope": results.ScopeCounts},
    results.Sessions: {"sessions": results.Session},
    results.Related: {"entries": results.RelatedEntry},
    results.Brief: {"entries": results.BriefEntry},
    results.Memories: {"memories": results.Memory},
    results.Memory: {"cites": results.Citation},
}
_ERRORS: dict[int, type[AmberdexError]] = {400: InvalidRequest, 403: AccessDenied, 404: NotFound, 413: InvalidRequest}


class Endpoint(Index):
    def __init__(self, url: str) -> None:
        self._url = _checked(url)
        self._key = os.environ.get("AMBERDEX_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InvalidRequest("AMBERDEX_KEY has characters that no key has. Set it to the token of `amberdex key`.")
        self._connections = connection_pool(self._url, _TIMEOUT_SECONDS)

    def _call(
        self,
        operation: str,
        given: Mapping[str, object],
        *,
        passages: bool = False,
        in_context: InContext | None = None,
        needs: Needs = NEEDS_ALL,
    ) -> Result:
        validate(operation, given)
        sent = {name: value for name, value in given.items() if value is not None}
        takes_zone = "timezone" in OPERATIONS[operation] and "timezone" not in sent
        status, body = (self._exchange_with_zone if takes_zone else self._exchange)(operation, sent, passages)
        try:
            content = json.loads(body)
            if status != 200:
                raise self._error(status, str(content["error"]["message"])[:_MESSAGE_CHARS])
            result: Result = _rebuilt(results.RESULTS[operation], content)
            if isinstance(result, results.Response) and passages:
                told = content.get("passages") or [None] * len(result.hits)
                result.hits = [_with_passage(*pair) for pair in zip(result.hits, told, strict=True)]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UnusableIndex(
                f"{self._url} gave HTTP {status}, and no answer of amberdex. "
                "Give the URL of `amberdex serve` or of the function."
            ) from None
        return result

    def _exchange_with_zone(self, operation: str, sent: dict[str, object], passages: bool) -> tuple[int, bytes]:
        """The name of this machine's zone may be one that only this system knows."""
        status, body = self._exchange(operation, sent | {"timezone": machine_zone_name()}, passages)
        if status == 400 and b"Unknown timezone" in body:
            return self._exchange(operation, sent | {"timezone": machine_offset()}, passages)
        return status, body

    def _exchange(self, operation: str, sent: dict[str, object], passages: bool) -> tuple[int, bytes]:
        from urllib3.exceptions import HTTPError

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        headers |= {PASSAGES_HEADER: "1"} if passages else {}
        if operation == "status":  # which takes no body
            pairs = [(name, str(item)) for name, value in sent.items() for item in _as_list(value)]
            method, content = "GET", dict[str, Any](fields=pairs)
        else:
            headers["Content-Type"] = "application/json"
            method, content = "POST", dict[str, Any](body=json.dumps(sent).encode())
        try:
            # A redirect is not followed, since the key would go with it.
            response = self._connections.request(
                method,
                f"{self._url}/{operation}",
                headers={**self._connections.headers, **headers},
                redirect=False,
                preload_content=False,
                **content,
            )
            return response.status, response.read(_MOST_BYTES)
        except (HTTPError, OSError) as error:
            cause = what_happened(error)
            raise UnusableIndex(f"{self._url} does not answer ({cause}). Check the URL and the network.") from None

    def _error(self, status: int, message: str) -> AmberdexError:
        if status == 401:
            problem = "does not know the key in AMBERDEX_KEY" if self._key else "needs a key"
            return AccessDenied(f"{self._url} {problem}. Set AMBERDEX_KEY to a token that its operator gives you.")
        return _ERRORS.get(status, UnusableIndex)(message)


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_safe = is_protected(url)
        is_plain = not (parts.username or parts.query or parts.fragment) and parts.port != 0
    except ValueError:
        is_safe = is_plain = False
    if not (is_safe and is_plain):
        shown = quoted(url.partition("?")[0].rpartition("@")[2])
        raise InvalidRequest(
            f"{shown} is no endpoint. Give https://HOST, or http:// on this machine, and nothing more."
        )
    return url.rstrip("/")


def _as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _rebuilt(kind: Any, content: dict[str, Any]) -> Any:
    """A later release's further fields are passed over."""
    values = {field.name: content[field.name] for field in fields(kind) if field.name in content}
    for name, item in _LISTS.get(kind, {}).items():
        if values.get(name) is not None:
            values[name] = [_rebuilt(item, each) for each in values[name]]
    return kind(**values)


def _with_passage(hit: results.Hit, told: dict[str, Any] | None) -> results.Hit:
    """Where the server, or a gateway before it, gives none, the snippet stands in."""
    whole = HitInLines(**results.fields_of(hit))
    snippet = Passage(hit.snippet.split("\n"), 1, 0, 0, False, None)
    whole.passage = Passage(*(told[name] for name in Passage._fields)) if told else snippet
    return whole
