"""The routes as an ASGI application, with the search page and a check of the Host header."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from importlib import resources
from typing import Any
from urllib.parse import urlsplit

from amberdex._core.store.connections import is_loopback
from amberdex._serve.messages import MAX_BODY_BYTES, HttpError, HttpRequest, HttpResponse, error_response
from amberdex._serve.routes import Routes

Message = dict[str, Any]

_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css"}
_PAGE = {"/": ("index.html", "text/html")} | {
    f"/{file.name}": (file.name, media_type)
    for file in (resources.files("amberdex._serve") / "page").iterdir()
    if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
}
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


class Application:
    def __init__(self, routes: Routes, hosts: Iterable[str]) -> None:
        self._routes = routes
        self._hosts = {host.lower() for host in hosts}

    async def __call__(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
    ) -> None:
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
        body, more = bytearray(), True
        while more and len(body) <= MAX_BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more = message.get("more_body", False)
        request = HttpRequest(
            scope["method"], scope["path"], scope["query_string"].decode(errors="replace"), headers, bytes(body)
        )
        if not self._is_known_host(headers.get("host", "")):
            message_text = "This server does not answer to that Host. Start it with --allow-host NAME."
            response = error_response(HttpError(403, "forbidden", message_text))
        elif request.path in _PAGE and request.method == "GET":
            response = _page(*_PAGE[request.path])
        else:
            response = await asyncio.to_thread(self._routes.handle, request)
        lines = [
            (k.encode(), v.encode()) for k, v in {**response.headers, "content-length": str(len(response.body))}.items()
        ]
        await send({"type": "http.response.start", "status": response.status, "headers": lines})
        await send({"type": "http.response.body", "body": response.body})

    def _is_known_host(self, header: str) -> bool:
        """Against DNS rebinding, by which a web page would reach a loopback server under its own name."""
        try:
            host = urlsplit(f"//{header}").hostname
        except ValueError:
            return False
        return is_loopback(host) or host in self._hosts or "*" in self._hosts


def _page(name: str, media_type: str) -> HttpResponse:
    content = (resources.files("amberdex._serve") / "page" / name).read_bytes()
    return HttpResponse(
        200, content, {"content-type": f"{media_type}; charset=utf-8", "content-security-policy": _POLICY}
    )
