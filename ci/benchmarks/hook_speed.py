"""Times the hook's whole process, and a live server's start, beside the bare interpreter, a release and deja-vu.

The history has a project in `repo/`, its Claude Code transcripts in `home/`, and `questions.jsonl`. It is only read.
Each contender gets a copy in the work folder, which the next run uses again. It needs Linux or macOS.
"""

import argparse
import compileall
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import sysconfig
import time
import uuid
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amberdex._cli.hook.channel import POINTER_PREFIX
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.common.lock import exclusive
from checkout import OURS, PACKAGE_FOLDERS, ROOT
from measure import in_turns

BARE, DEJA = "python -c pass", "deja-vu"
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
_FILES, _PROMPTS, _STARTS = 30, 10, 4
_WARM_UP_SECONDS = 120
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    has_output: bool


class Copy:
    """Of the history, with a home of its own, and one program that runs in it."""

    def __init__(self, history, folder, program):
        self.repo, self.program, home = folder / "repo", program, folder / "home"
        self.index = self.repo / ".amberdex"
        self.variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self.variables |= {"HOME": str(home), "PATH": f"{program.parent}:{os.defpath}", "LANG": "C.UTF-8"}
        if not home.exists():
            shutil.copytree(history / "repo", self.repo, True, shutil.ignore_patterns(".amberdex", "*.local.json"))
            transcripts = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(self.repo))
            transcripts.mkdir(parents=True)
            for file in history.glob("home/.claude/projects/*/*.jsonl"):
                (transcripts / file.name).write_bytes(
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
            _ask(server, id=1, method="initialize", params=_HELLO)
            _ask(server, method="notifications/initialized")
            tools = _ask(server, id=2, method="tools/list")["result"]["tools"]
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


def _ask(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline()) if "id" in message else None


def _cpu_seconds(process):
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def installed(history, folder, source, *, drafts):
    """With bytecode, as pip installs it."""
    for name in PACKAGE_FOLDERS:
        compileall.compile_dir(source / name, quiet=1)
    (program := folder / "bin/amberdex").parent.mkdir(parents=True, exist_ok=True)
    folders = [str(source / name) for name in PACKAGE_FOLDERS]
    program.write_text(_SCRIPT.format(python=sys.executable, packages=sysconfig.get_path("purelib"), folders=folders))
    program.chmod(0o755)
    copy = Copy(history, folder, program)
    if not drafts or source == ROOT or not copy.index.exists():
        copy.prepare("setup")
    if not drafts:
        copy.prepare("build")
    return copy


def released(commit, folder):
    if not folder.exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, *PACKAGE_FOLDERS])
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def compare(title, calls, inputs, base):
    """The first round is not counted: it brings the files into the page cache."""
    runs = {name: each[1:] for name, each in in_turns(calls, inputs).items()}
    medians = {name: Run(*map(statistics.median, zip(*each, strict=True))) for name, each in runs.items()}
    for name, (seconds, cpu_seconds, _) in medians.items():
        times = f"{seconds * 1000:.0f} | {cpu_seconds * 1000:.0f}"
        ratios = f"{seconds / medians[base].seconds:.2f} | {cpu_seconds / medians[base].cpu_seconds:.2f}"
        answered = f"{sum(run.has_output for run in runs[name])} of {len(runs[name])}"
        print(f"| {title} | {name} | {times} | {ratios} | {answered} |", flush=True)


def most_changed(repo):
    """These have the most to recall."""
    changed = subprocess.check_output(["git", "-C", repo, "log", "--name-only", "--format="], text=True).split("\n")
    return sorted((path for path in sorted(set(changed)) if (repo / path).is_file()), key=changed.count, reverse=True)


def after_a_tool(name, **arguments):
    return {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": arguments, "tool_response": {}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=lambda path: Path(path).resolve())
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("--release", default="6f31e1b", help="The commit to compare with.")
    parser.add_argument("--deja", type=lambda path: Path(path).resolve(), help="deja-vu's program.")
    parser.add_argument("--drafts", action="store_true", help="Do not wait for final vectors.")
    given = parser.parse_args()
    history, work, release = given.history, given.work, given.release

    ours = installed(history, work / OURS, ROOT, drafts=given.drafts)
    earlier = installed(history, work / release, released(release, work / release / "source"), drafts=given.drafts)
    bare = {BARE: partial(Copy(history, work / OURS, Path(sys.executable)).answer, ["-c", "pass"])}
    our_hook = {OURS: partial(ours.answer, ["hook", "--index", ours.index])}
    hooks = {release: partial(earlier.answer, ["hook", "--index", earlier.index])} | our_hook
    at_a_tool, at_a_prompt = {}, {}
    if given.deja:
        (deja := Copy(history, work / DEJA, given.deja)).prepare("index")
        at_a_tool[DEJA] = lambda fields: deja.answer(["hook-tool"], fields | {"hook_event_name": "PreToolUse"})
        at_a_prompt[DEJA] = partial(deja.answer, ["hook-prompt"])

    # deja-vu speaks only of an edit.
    edit = partial(after_a_tool, "Edit", old_string="x", new_string="y")
    edits = [edit(file_path=f"{{repo}}/{path}") for path in most_changed(ours.repo)[: _FILES + 1]]
    by_size = sorted(history.glob("home/.claude/projects/*/*.jsonl"), key=lambda file: file.stat().st_size)
    transcript = by_size[len(by_size) // 2]
    later_edits = [fields | {"transcript_path": str(transcript)} for fields in edits]
    commands = [after_a_tool("Bash", command="git status")] * (_FILES + 1)
    questions = [json.loads(line)["question"] for line in (history / "questions.jsonl").read_text().splitlines()]
    prompts = [{"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in questions[: _PROMPTS + 1]]

    print("| Event | Program | Median, ms | CPU, ms | Ratio | Of CPU | With output |\n" + "|---" * 7 + "|")
    compare("A file is edited", bare | our_hook | at_a_tool, edits, BARE)
    size = f"{transcript.stat().st_size / 1e6:.1f} MB"
    compare(f"The same, with a transcript of {size}", bare | our_hook | at_a_tool, later_edits, BARE)
    compare("A command succeeds", bare | our_hook | at_a_tool, commands, BARE)
    compare("A prompt", bare | hooks | at_a_prompt, prompts, release)
    with ours.served():
        compare("A prompt, with a live server", bare | hooks | at_a_prompt, prompts, release)
    compare(
        "`mcp --live` lists its tools",
        {release: earlier.list_tools, OURS: ours.list_tools},
        range(_STARTS + 1),
        release,
    )


if __name__ == "__main__":
    main()
