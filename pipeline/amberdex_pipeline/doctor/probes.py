"""Runs a registered command as its agent would. Each probe returns what went wrong, or None."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from amberdex._core.agents.spec import VARIABLES_BY_FLAG, Agent
from amberdex._core.console import one_line

_MOST_SECONDS = 60
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}}
# Agents set these for a hook, and an entry of the user's may find the program by one.
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR", "QWEN_PROJECT_DIR")
_TOO_SLOW = f"It gave no answer in {_MOST_SECONDS} s."


def probe_server(command: tuple[str, ...], variables: Iterable[tuple[str, str]], folder: Path) -> str | None:
    # An agent passes on few variables, so the entry must do without this shell's.
    environment = {k: v for k, v in os.environ.items() if k not in VARIABLES_BY_FLAG.values()} | dict(variables)
    with tempfile.TemporaryFile() as errors:
        try:
            server = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, cwd=folder, env=environment
            )
        except (OSError, ValueError) as error:
            return _not_started(command[0], error)
        (timer := threading.Timer(_MOST_SECONDS, server.kill)).start()
        try:
            assert server.stdin and server.stdout
            return _converse(server.stdin, server.stdout)
        except (OSError, ValueError, LookupError, TypeError):
            if timer.finished.is_set():
                return _TOO_SLOW
            with suppress(subprocess.TimeoutExpired):
                server.wait(1)
            errors.seek(0)
            return f"It does not answer as an MCP server. {_last_line(errors.read())}".rstrip()
        finally:
            server.communicate()  # closing stdin ends it, or else the timer does
            timer.cancel()


def _converse(requests: IO[bytes], replies: IO[bytes]) -> str | None:
    def send(method: str, **more: object) -> None:
        requests.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}).encode() + b"\n")
        requests.flush()

    def ask(method: str, parameters: object) -> Any:
        send(method, id=method, params=parameters)
        while (reply := dict(json.loads(replies.readline()))).get("id") != method:
            pass
        return reply["result"]

    ask("initialize", _HELLO)
    send("notifications/initialized")
    if "search" not in [tool["name"] for tool in ask("tools/list", {})["tools"]]:
        return "It offers no search."
    # The tools are listed before the index is opened.
    result = ask("tools/call", {"name": "status", "arguments": {}})
    return f"Its tools fail: {one_line(result['content'][0]['text'])}" if result.get("isError") else None


def probe_hook(command: str | list[str], agent: Agent, folder: Path) -> str | None:
    """A string is for the shell. The prompt is of no conversation, so nothing is noted as told."""
    name = next(name for name, happening in agent.dialect.events.items() if happening == "prompt")
    event = {"hook_event_name": name, "cwd": str(folder), "prompt": "why does the build script retry twice"}
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=json.dumps(event).encode(),
            capture_output=True,
            cwd=folder,
            env=os.environ | dict.fromkeys(_PROJECT_VARIABLES, str(folder)),
            timeout=_MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return _TOO_SLOW
    except (OSError, ValueError) as error:
        return _not_started(command[0], error)
    if done.returncode:
        return f"It exits with {done.returncode}. {_last_line(done.stderr)}".rstrip()
    return f"It fails: {said.removeprefix('error: ')}" if (said := _last_line(done.stderr))[:6] == "error:" else None


def _not_started(program: str, error: Exception) -> str:
    return f"{program} cannot be started ({getattr(error, 'strerror', None) or error})."


def _last_line(output: bytes) -> str:
    return one_line(output.decode(errors="replace").strip().rpartition("\n")[2])
