"""Processes that end with the one that started them, however that ends."""

import os
import subprocess
import sys
import threading
from pathlib import Path


def start(module: str, index: Path) -> subprocess.Popen[bytes]:
    # -P, or a file in the project could stand in for one of our modules. The parent's stdout may carry MCP.
    command = [sys.executable, "-P", "-m", f"{__package__}.{module}", str(index)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)


def end_with_parent() -> None:
    """Ending at any moment leaves a whole index."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
