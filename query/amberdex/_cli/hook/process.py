"""The hook's process. It always ends soon and with status 0, since the prompt waits for it and 2 would block that."""

import argparse
import gc
import os
import re
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from amberdex._cli.hook.event import read_event
from amberdex._cli.hook.prompts import query_of
from amberdex._cli.hook.recall import recall
from amberdex._cli.hook.transcript import added_in
from amberdex._cli.opening import endpoint_meant, open_to_ask
from amberdex._core.console import note, show
from amberdex._core.errors import AmberdexError, InvalidRequest, quoted
from amberdex._core.write_side import WriteSide

_DEADLINE_SECONDS = "5"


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
