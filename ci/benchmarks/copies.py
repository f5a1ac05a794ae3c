"""Copies of a real history, each with a home of its own and one program that runs in it.

A history has a project in `repo/`, its Claude Code transcripts in `home/`, and `questions.jsonl`. It is only read.
"""

import compileall
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import uuid
from contextlib import contextmanager
from typing import NamedTuple

from amberdex._cli.hook.channel import POINTER_PREFIX
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.common.lock import exclusive
from checkout import PACKAGE_FOLDERS, ROOT

DEJA = "deja-vu"
# As pip writes it, and with the source where an installed package lies: after the standard library.
_SCRIPT = """#!{python}
import os, re, sys
at = sys.path.index({packages!r})
sys.path[at:at] = {folders!r}
os.environ["PYTHONPATH"] = os.pathsep.join({folders!r})
from amberdex_pipeline.cli import main
main()
"""
_KEPT_VARIABLES = ("HF_HOME", "AMBERDEX_MODELS")
_WARM_UP_SECONDS = 120
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    has_output: bool


class Copy:
    def __init__(self, history, folder, program):
        self.repo, self.program, home = folder / "repo", program, folder / "home"
        self.index = self.repo / ".amberdex"
        self.variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self.variables |= {"HOME": str(home), "PATH": f"{program.parent}:{os.defpath}", "LANG": "C.UTF-8"}
        self.transcripts = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(self.repo))
        if not home.exists():
            shutil.copytree(history / "repo", self.repo, True, shutil.ignore_patterns(".amberdex", "*.local.json"))
            self.transcripts.mkdir(parents=True)
            for file in history.glob("home/.claude/projects/*/*.jsonl"):
                (self.transcripts / file.name).write_bytes(
                    file.read_bytes().replace(bytes(history / "repo"), bytes(self.repo))
                )

    def prepare(self, *arguments):
        subprocess.run([self.program, *arguments], cwd=self.repo, env=self.variables, stdout=sys.stderr, check=True)

    def start(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.program, *arguments], cwd=self.repo, env=self.variables, process_group=0, **pipes)

    def answer(self, arguments, fields):
        """Each event is of a new conversation, which has been told nothing."""
        session = str(uuid.uuid4())
        event = {"session_id": session, "cwd": "{repo}", "transcript_path": f"{{repo}}/{session}.jsonl"} | fields
        started = time.perf_counter()
        with self.start(*arguments) as process:
            process.stdin.write(json.dumps(event).replace("{repo}", str(self.repo)))
            process.stdin.close()
            output = process.stdout.read()
            cpu_seconds = _cpu_seconds(process)
        return Run(time.perf_counter() - started, cpu_seconds, bool(output))

    def list_tools(self, _):
        started = time.perf_counter()
        with self.start("mcp", "--live", "--compact", "--index", self.index) as server:
            ask(server, id=1, method="initialize", params=HELLO)
            ask(server, method="notifications/initialized")
            tools = ask(server, id=2, method="tools/list")["result"]["tools"]
            seconds = time.perf_counter() - started
            os.killpg(server.pid, signal.SIGKILL)  # with its builder
            return Run(seconds, _cpu_seconds(server), bool(tools))

    @contextmanager
    def served(self):
        """Its builder is kept out, which would slow every contender."""
        with exclusive(self.index / LOCAL_FOLDER), self.start("mcp", "--live", "--index", self.index) as server:
            until = time.monotonic() + _WARM_UP_SECONDS
            while not any((self.index / LOCAL_FOLDER).glob(f"{POINTER_PREFIX}*")):
                if server.poll() is not None or time.monotonic() > until:
                    raise SystemExit("The live server opened no channel.")
                time.sleep(0.1)
            yield


def ask(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline()) if "id" in message else None


def _cpu_seconds(process):
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def installed(folder, source=ROOT):
    """The program, with bytecode, as pip installs it."""
    for name in PACKAGE_FOLDERS:
        compileall.compile_dir(source / name, quiet=1)
    (program := folder / "bin/amberdex").parent.mkdir(parents=True, exist_ok=True)
    folders = [str(source / name) for name in PACKAGE_FOLDERS]
    program.write_text(_SCRIPT.format(python=sys.executable, packages=sysconfig.get_path("purelib"), folders=folders))
    program.chmod(0o755)
    return program


def released(commit, folder):
    if not folder.exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, *PACKAGE_FOLDERS])
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def most_changed(repo):
    """These have the most to recall."""
    changed = subprocess.check_output(["git", "-C", repo, "log", "--name-only", "--format="], text=True).split("\n")
    return sorted((path for path in sorted(set(changed)) if (repo / path).is_file()), key=changed.count, reverse=True)


def questions(history):
    return [json.loads(line)["question"] for line in (history / "questions.jsonl").read_text().splitlines()]
