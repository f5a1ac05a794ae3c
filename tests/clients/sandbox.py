"""Where a client runs: a scratch home, an empty environment, and no network but the loopback with the mock model."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from huggingface_hub.constants import HF_HOME

from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import cache_folder, fetch
from support import AMBERDEX, ROOT, program, write

PREFIX_VARIABLE = "AMBERDEX_TESTS_CLIENTS"
_MOCK = Path(__file__).with_name("mock_model.py")
# With process ids of its own, whatever a client leaves running ends with it.
_NAMESPACES = ("--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc")
_MOST_SECONDS = 240


def installed(path):
    """A file below the prefix that ci/clients/install.sh fills. No client is ever taken from PATH."""
    prefix = os.environ.get(PREFIX_VARIABLE)
    if not prefix or not (ROOT / prefix / path).exists():
        pytest.skip(f"{PREFIX_VARIABLE} names no folder with {path}. Fill one with ci/clients/install.sh")
    return ROOT / prefix / path


class Request(NamedTuple):
    # "turn", "title" or "summary".
    purpose: str
    # The name of the script's step that answered it.
    step: str | None
    body: dict


class Sandbox:
    def __init__(self, folder):
        self.folder, self.project = folder, folder / "kiln"
        self.home, self._programs, temporary = (write(folder / name, {}) for name in ("home", "bin", "tmp"))
        self._runs = 0
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "PATH": f"{self._programs}:/usr/bin:/bin:/usr/sbin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "HF_HOME": HF_HOME,
            "AMBERDEX_MODELS": str(cache_folder()),
            "ORT_DISABLE_TELEMETRY": "1",
        }
        self.link("node", installed("node/bin/node"))
        fetch(DEFAULT)  # while there is a network
        self.link("amberdex", AMBERDEX)
        self.link("python3", os.path.realpath(sys.executable))

    def link(self, name, target):
        (self._programs / name).symlink_to(target)

    def run(self, *command, stdin="", folder=""):
        offline = [program("unshare"), *_NAMESPACES, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
        result = subprocess.run(
            [*offline, *map(str, command)],
            input=stdin,
            cwd=self.project / folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=_MOST_SECONDS,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def run_with_model(self, steps, *command, **options):
        """What the model was asked while the command ran. The logs stay in the folder."""
        self._runs += 1
        script, log, output = (self.folder / f"run-{self._runs}.{end}" for end in ("json", "jsonl", "txt"))
        script.write_text(json.dumps(steps))
        log.touch()
        result = self.run(sys.executable, _MOCK, script, log, *command, **options)
        output.write_text(result.stdout + result.stderr)
        requests = [Request(**json.loads(line)) for line in log.read_text().splitlines()]
        played = [request.step for request in requests if request.step]
        assert played == [step["name"] for step in steps], output.read_text()
        return requests
