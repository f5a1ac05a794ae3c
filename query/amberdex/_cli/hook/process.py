"""The hook's process. It always ends soon and with status 0, since the agent waits for it and 2 would block that."""

import _thread
import os
import sys
import time
from contextlib import suppress
from typing import NoReturn

from amberdex._cli.hook.dialects import hear
from amberdex._cli.hook.flags import deadline_seconds, read_flags
from amberdex._core.console import note, show
from amberdex._core.errors import NO_MODEL, AmberdexError, InvalidRequest, quoted
from amberdex._core.write_side import WriteSide
from amberdex._moments.told import Ledger

_MOST_BYTES = 32 << 20


def run_hook(arguments: list[str], write_side: WriteSide) -> NoReturn:
    try:
        _thread.start_new_thread(_give_up_after, (deadline_seconds(),))  # most events need not import threading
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
    flags, data = read_flags(arguments), sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise InvalidRequest(f"The event on stdin is over {_MOST_BYTES >> 20} MiB, so nothing is added to it.")
    heard = hear(data, flags.agent)
    if not heard.event:
        return
    if heard.agent.dialect.borrows_hooks and not Ledger(heard.event).is_first_to_hear(heard.event, repr(flags)):
        return
    os.environ.update(flags.variables)
    if heard.event.cwd:
        os.chdir(heard.event.cwd)
    from amberdex._cli.hook.answering import answer

    warnings: list[str] = []
    show(heard.reply(answer(heard.event._replace(cwd=os.getcwd()), flags, write_side, warnings.extend)))
    # Whoever built an index without a model knows that.
    if warnings := [warning for warning in warnings if not warning.endswith(NO_MODEL)]:
        _say(f"warning: {' '.join(dict.fromkeys(warnings))}")


def _give_up_after(seconds: float) -> NoReturn:
    time.sleep(seconds)
    _say(f"error: The hook gave up after {seconds:g} s. Run `amberdex search` once, or raise AMBERDEX_HOOK_SECONDS.")
    os._exit(0)


def _say(message: str) -> None:
    if sys.stderr:  # without it, print would write to stdout and so into the prompt
        with suppress(OSError):
            note(message)
