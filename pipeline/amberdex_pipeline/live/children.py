"""A live server's processes. None outlasts both its task and the one that started it, however that ends."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amberdex._core.errors import AmberdexError


def start(module: str, index: Path) -> subprocess.Popen[bytes]:
    """The parent's stdout may carry MCP."""
    return subprocess.Popen(_command(module, index), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)


def end_with_parent() -> None:
    """Ending at any moment leaves a whole index."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def ask(module: str, index: Path, *arguments: object) -> Any:
    """What the module's process gives to `answer`. Its error is raised here."""
    done = subprocess.run(_command(module, index), input=pickle.dumps(arguments), stdout=subprocess.PIPE)
    if done.returncode:
        raise AmberdexError(
            f"The process for this call ended with status {done.returncode}. The server's log may say why. Call again."
        )
    result, error = pickle.loads(done.stdout)
    if error:
        raise AmberdexError(error)
    return result


def answer(function: Callable[..., object]) -> None:
    """With its result for the index and the arguments of `ask`."""
    try:
        reply = function(Path(sys.argv[1]), *pickle.load(sys.stdin.buffer)), ""
    except AmberdexError as error:
        reply = None, str(error)
    pickle.dump(reply, sys.stdout.buffer)


def _command(module: str, index: Path) -> list[str]:
    # -P, or a file in the project could stand in for one of our modules.
    return [sys.executable, "-P", "-m", f"{__package__}.{module}", str(index)]
