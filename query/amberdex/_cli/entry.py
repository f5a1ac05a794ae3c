"""The command line's frame: one place where errors become messages and exit statuses."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable
from typing import NoReturn

from amberdex._cli.output import note
from amberdex._cli.search import plain_search, run_search
from amberdex._errors import AmberdexError

Commands = Iterable[tuple[str, Callable[..., None]]]


def run(more_commands: Callable[[], Commands] = tuple) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would get a legacy code page
            stream.reconfigure(errors="replace", encoding=None if stream.isatty() else "utf-8")
    try:
        if (given := plain_search(sys.argv[1:])) is not None:
            atexit.register(gc.freeze)  # collecting the libraries' objects at exit would take a tenth of the run
            run_search(**given)
        else:
            from amberdex._cli.app import dispatch

            dispatch(more_commands)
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
