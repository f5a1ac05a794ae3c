"""A live server's opening requests, answered without the SDK. That loads for longer than Codex waits for the tools.

Whatever is not plainly one of them ends the greeting, and is the SDK's to answer or refuse.
"""

import io
import json
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import Any

import amberdex
from amberdex._serve.tools import SERVER_NAME, instructions, tools

# The SDK learns of the client and its revision from the first request. It gets that under this id, and its answer goes.
REPLAYED = "amberdex-replayed"

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# It has no handshake: each request says who sends it.
STATELESS_REVISION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_SERVER = {"name": SERVER_NAME, "version": amberdex.__version__}
_OFFER = {"capabilities": {"tools": {"listChanged": False}}, "instructions": instructions(writes=True)}
_STATELESS = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0, "_meta": {f"{_META}serverInfo": _SERVER}}


class Greeting:
    """It answers in a thread until the tools are listed, and is then the SDK's stdin."""

    def __init__(self, *, compact: bool) -> None:
        self._compact = compact
        self._revision: str | None = None
        self._for_the_sdk: deque[bytes] = deque()
        # Its own descriptor, since the SDK turns stdout aside once it has loaded.
        self._replies = os.fdopen(os.dup(1), "wb")
        self._thread = threading.Thread(target=self._greet, daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def readline(self) -> str:
        self._thread.join()
        line = self._for_the_sdk.popleft() if self._for_the_sdk else sys.stdin.buffer.readline()
        return line.decode(errors="replace")

    def _greet(self) -> None:
        # Unbuffered, so that it takes nothing beyond its last line, and holds no lock if the process exits.
        with suppress(OSError), io.FileIO(0, closefd=False) as requests, self._replies:
            while self._take(requests.readline()):
                pass

    def _take(self, line: bytes) -> bool:
        """Whether the greeting goes on."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"jsonrpc": "2.0", "method": str(method), "id": int() | str() as id} if not isinstance(id, bool):
                is_first = not self._revision
                if result := self._result(method, message.get("params", {})):
                    if is_first:
                        self._for_the_sdk.append(json.dumps(message | {"id": REPLAYED}).encode())
                    self._replies.write(json.dumps({"jsonrpc": "2.0", "id": id, "result": result}).encode() + b"\n")
                    self._replies.flush()
                    return method != "tools/list"
            case {"method": "notifications/initialized"} if "id" not in message:
                self._for_the_sdk.append(line)
                return True
        self._for_the_sdk.append(line)
        return False

    def _result(self, method: str, parameters: object) -> dict[str, Any] | None:
        if not isinstance(parameters, dict) or not isinstance(meta := parameters.get("_meta", {}), dict):
            return None
        asked, is_bare = meta.get(f"{_META}protocolVersion"), parameters.keys() <= {"_meta"}
        if method == "initialize":
            asked = parameters.get("protocolVersion")
            if not self._revision and asked in HANDSHAKE_REVISIONS and _is_a_client(parameters, "capabilities", ""):
                self._revision = asked
                return _OFFER | {"protocolVersion": asked, "serverInfo": _SERVER}
        elif self._revision in HANDSHAKE_REVISIONS:
            if method == "tools/list" and is_bare and f"{_META}protocolVersion" not in meta:
                return {"tools": tools(compact=self._compact, writes=True)}
        elif asked == STATELESS_REVISION and is_bare and _is_a_client(meta, "clientCapabilities", _META):
            self._revision = asked
            if method == "server/discover":
                return _STATELESS | _OFFER | {"supportedVersions": [asked]}
            if method == "tools/list":
                return _STATELESS | {"tools": tools(compact=self._compact, writes=True)}
        return None


def _is_a_client(fields: dict[str, Any], capabilities: str, prefix: str) -> bool:
    match fields.get(prefix + capabilities), fields.get(f"{prefix}clientInfo"):
        case dict(), {"name": str(), "version": str()}:
            return True
    return False
