"""The routes under uvicorn, with the search page and a check of the Host header.

It adds limits that uvicorn lacks: on the time that a client may take, and on the connections that it accepts.
"""

import asyncio
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any, cast
from urllib.parse import urlsplit

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from amberdex._core.store.connections import is_loopback
from amberdex._serve.messages import MAX_BODY_BYTES, HttpError, HttpRequest, HttpResponse, error_response
from amberdex._serve.routes import Routes

Message = dict[str, Any]

_MEDIA_TYPES = {"js": "text/javascript", "mjs": "text/javascript", "css": "text/css"}
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

# To take the last response and send the next request in full.
CLIENT_SECONDS = 20.0
# The same, when the server is stopping, or is full and needs room for a new client.
_SECONDS_WHEN_PRESSED = 0.5
_MOST_CONNECTIONS = 1000
_BACKLOG = 2048
_PAUSE_SECONDS = 0.05


def _served_from(folder: Traversable, route: str) -> Iterator[tuple[str, tuple[Traversable, str]]]:
    for file in folder.iterdir():
        if file.is_dir():
            yield from _served_from(file, f"{route}{file.name}/")
        elif file.name == "index.html":
            yield route, (file, "text/html")
        elif media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            yield route + file.name, (file, media_type)


_PAGE = dict(_served_from(resources.files("amberdex._serve") / "page", "/"))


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


def _page(file: Traversable, media_type: str) -> HttpResponse:
    return HttpResponse(
        200, file.read_bytes(), {"content-type": f"{media_type}; charset=utf-8", "content-security-policy": _POLICY}
    )


def run(application: Any, listener: socket.socket) -> None:
    """Until the process is told to stop."""
    config = uvicorn.Config(
        application,
        # A URL holds the query.
        access_log=False,
        # Its warnings are a line for each malformed request, so any client could fill the log.
        log_level="error",
        lifespan="off",
        ws="none",
        server_header=False,
        # Either parser would stop at a URL of 64 KiB, and only h11 can be told to go on.
        http=_Connection,
        h11_max_incomplete_event_size=MAX_BODY_BYTES,
    )
    _Server(config, listener).run(sockets=[])


class _Connection(H11Protocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._clients_turn_since = time.monotonic()

    def on_response_complete(self) -> None:
        self._clients_turn_since = time.monotonic()
        super().on_response_complete()

    def waited_for_client(self) -> float:
        """Zero while a request is being answered, however long that takes."""
        is_answering = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        return 0 if is_answering and not self.flow.write_paused else time.monotonic() - self._clients_turn_since


class _Server(uvicorn.Server):
    """It accepts connections itself, since asyncio would take them until no descriptor is left for the index."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._connections = cast(set[_Connection], self.server_state.connections)

    async def main_loop(self) -> None:
        await _alongside(super().main_loop(), self._accept(), self._drop_clients_slower_than(CLIENT_SECONDS))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await _alongside(super().shutdown([self._listener]), self._drop_clients_slower_than(_SECONDS_WHEN_PRESSED))

    async def _accept(self) -> None:
        loop, room = asyncio.get_running_loop(), _room_for_connections()
        self._listener.setblocking(False)
        self._listener.listen(_BACKLOG)
        while True:
            try:
                client, _ = await loop.sock_accept(self._listener)
            except OSError:  # the client has gone, or the descriptors have run out after all
                await self._make_room()
                continue
            while len(self._connections) >= room:
                await self._make_room()
            with suppress(OSError):
                await loop.connect_accepted_socket(lambda: _Connection(self.config, self.server_state, {}), client)

    async def _make_room(self) -> None:
        slowest = max(self._connections, key=_Connection.waited_for_client, default=None)
        if slowest and slowest.waited_for_client() >= _SECONDS_WHEN_PRESSED:
            slowest.transport.abort()
            await asyncio.sleep(0)
        else:
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _drop_clients_slower_than(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds / 20)
            for connection in list(self._connections):
                if connection.waited_for_client() >= seconds:
                    connection.transport.abort()


async def _alongside(work: Awaitable[None], *endless: Coroutine[Any, Any, None]) -> None:
    async with asyncio.TaskGroup() as group:
        tasks = list(map(group.create_task, endless))
        await work
        for task in tasks:
            task.cancel()


def _room_for_connections() -> int:
    """Half of the process's descriptors. The rest are for the index's files and its origin."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MOST_CONNECTIONS if limit == resource.RLIM_INFINITY else min(limit // 2, _MOST_CONNECTIONS)
