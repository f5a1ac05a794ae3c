"""The hook's process. It always ends soon and with status 0, since the prompt waits for it and 2 would block that."""

import argparse
import gc
import json
import os
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NoReturn

from amberdex._cli.hook.markers import added_in
from amberdex._cli.hook.recall import query_of, recall
from amberdex._cli.opening import endpoint_meant, open_to_ask
from amberdex._core.console import note, show
from amberdex._core.errors import AmberdexError, InvalidRequest, quoted
from amberdex._core.write_side import EVENT_NAME, WriteSide

_DEADLINE_SECONDS = "5"

_MOST_BYTES = 32 << 20
_REMEDY = f"Register `amberdex hook` for Claude Code's {EVENT_NAME}, as `amberdex setup` does."


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidRequest(f"{message}. See `amberdex hook --help`.")


def run_hook(arguments: list[str], write_side: WriteSide) -> NoReturn:
    gc.disable()
    try:
        seconds = _deadline()
        threading.Timer(seconds, _give_up, [seconds]).start()
        _answer(arguments, write_side)
    except AmberdexError as error:
        _say(f"error: {error}")
    except BrokenPipeError:
        _say("error: Nothing reads the hook's output any more.")
    except OSError as error:
        _say(f"error: {error.filename or 'I/O'}: {error.strerror or error}. Check the path and its permissions.")
    except BaseException as error:
        _say(f"error: The hook failed with {quoted(error)}. Run `amberdex verify`.")
    finally:
        os._exit(0)  # an ordinary exit would wait for threads that still load the model or fetch a file


def _answer(arguments: list[str], write_side: WriteSide) -> None:
    parser = _Flags(add_help=False, allow_abbrev=False)
    parser.add_argument("--index", action="append")
    parser.add_argument("--endpoint")
    parser.add_argument("--scope", action="append", default=[])
    flags = parser.parse_args(arguments)
    event = read_event(sys.stdin.buffer)
    if not query_of(event.prompt):
        return
    if event.cwd:
        os.chdir(event.cwd)
    locations = flags.index or []
    if not endpoint_meant(locations, flags.endpoint):
        locations = write_side.prepare(locations, is_agent_s=True)
    index = open_to_ask(locations, flags.endpoint)
    added = added_in(event.transcript) if event.transcript else set()
    warnings: list[str] = []
    show(recall(index, event.prompt, scopes=flags.scope, sessions=event.sessions, added=added, warn=warnings.extend))
    if warnings:
        _say(f"warning: {' '.join(warnings)}")


def _deadline() -> float:
    seconds = os.environ.get("AMBERDEX_HOOK_SECONDS") or _DEADLINE_SECONDS
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", seconds):
        raise InvalidRequest(f"AMBERDEX_HOOK_SECONDS is {quoted(seconds)}. Give a number of seconds, such as 5.")
    return float(seconds)


def _give_up(seconds: float) -> NoReturn:
    _say(f"error: The hook gave up after {seconds:g} s. Run `amberdex search` once, or raise AMBERDEX_HOOK_SECONDS.")
    os._exit(0)


def _say(message: str) -> None:
    if sys.stderr:  # without it, print would write to stdout and so into the prompt
        with suppress(OSError):
            note(message)


class Event(NamedTuple):
    prompt: str
    cwd: str
    transcript: Path | None
    # The ids under which the index may hold the current conversation.
    sessions: list[str]


def read_event(stream: BinaryIO) -> Event:
    data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise InvalidRequest(f"The event on stdin is over {_MOST_BYTES >> 20} MiB, so nothing is added to this prompt.")
    try:
        fields = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise InvalidRequest(f"The event on stdin is not JSON. {_REMEDY}") from None
    if not isinstance(fields, dict) or "prompt" not in fields:
        raise InvalidRequest(f"The event on stdin has no prompt. {_REMEDY}")
    if (name := _text(fields, "hook_event_name")) not in ("", EVENT_NAME):
        raise InvalidRequest(f"The event on stdin is {quoted(name)}. {_REMEDY}")
    path = _text(fields, "transcript_path")
    transcript = Path(path).expanduser() if path else None
    session = _text(fields, "session_id") or (transcript.stem if transcript else "")
    return Event(_text(fields, "prompt"), _text(fields, "cwd"), transcript, [session] if session else [])


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if value is None:
        return ""
    if not isinstance(value, str) or (name != "prompt" and "\0" in value):
        raise InvalidRequest(f"The event on stdin has {quoted(value)} as its {name}. {_REMEDY}")
    return value
