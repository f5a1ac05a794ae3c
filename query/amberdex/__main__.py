"""The command line's frame: where errors become messages and exit statuses, for all but the hook."""

import gc
import io
import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

from amberdex._core.console import note
from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._core.write_side import WriteSide

_TAKE_ONE_INDEX = ("refresh", "add", "remove", "publish", "bundle")
_READ = ("search", "get", "pack", "sessions", "related", "brief", "status", "verify", "serve", "mcp", "eval", "publish")


def _search_once(given: dict[str, Any]) -> None:
    """Collecting garbage, while importing and at exit, would be a good part of the run."""
    from amberdex._cli.search import run_search

    gc.disable()
    try:
        run_search(**given)
    finally:
        gc.freeze()
        gc.enable()


def _search_shortcut(arguments: list[str]) -> Callable[[], None] | None:
    if arguments[:1] != ["search"]:
        return None
    from amberdex._cli.search import plain_search

    given = plain_search(arguments)
    return None if given is None else partial(_search_once, given)


def _mcp_shortcut(arguments: list[str], write_side: WriteSide) -> Callable[[], None] | None:
    if arguments[:1] != ["mcp"]:
        return None
    from amberdex._cli.mcp import plain_mcp, run_mcp

    given = plain_mcp(arguments[1:])
    return None if given is None else partial(run_mcp, write_side, **given)


def _refuse_a_second_index(arguments: list[str]) -> None:
    """Of a flag that takes one value, typer would silently keep the last."""
    if (
        arguments[:1]
        and arguments[0] in _TAKE_ONE_INDEX
        and sum(a.partition("=")[0] == "--index" for a in arguments) > 1
    ):
        raise InvalidRequest(f"{arguments[0]} works on one index. Give --index once.")


def _prepare_to_read(arguments: list[str], write_side: WriteSide) -> None:
    from amberdex._cli.opening import endpoint_meant

    flags = [
        word for argument in arguments for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
    named = [value for flag, value in pairwise(flags) if flag == "--index"]
    asks_elsewhere = "--endpoint" in flags or endpoint_meant(named, None)
    if arguments[:1] and arguments[0] in _READ and not asks_elsewhere and {"--help", "-h", "--live"}.isdisjoint(flags):
        write_side.prepare(named, is_agent_s=False)


def run(write_side: WriteSide) -> NoReturn:
    if sys.argv[1:2] != ["serve"]:  # starting BLAS's threads takes longer than they save one request
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would get a legacy code page
            stream.reconfigure(errors="replace", encoding=None if stream.isatty() else "utf-8")
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        gc.disable()
        from amberdex._cli.hook.process import run_hook

        run_hook(sys.argv[2:], write_side)
    try:
        _refuse_a_second_index(sys.argv[1:])
        _prepare_to_read(sys.argv[1:], write_side)
        arguments = sys.argv[1:]
        if (
            shortcut := _search_shortcut(arguments)
            or _mcp_shortcut(arguments, write_side)
            or write_side.shortcut(arguments)
        ):
            shortcut()
        else:
            from amberdex._cli.app import dispatch

            dispatch(write_side)
    except AmberdexError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except BrokenPipeError:  # as in `amberdex search x | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        note(f"error: {error.filename or 'I/O'}: {error.strerror or error}. Check the path and its permissions.")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


if __name__ == "__main__":
    run(WriteSide())
