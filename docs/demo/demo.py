"""Shows what an agent is told in a small project with a past. It works in a temporary folder, with a home of its own.

The two conversations were held with Claude Code and a scripted model. Only their messages are kept, with other times.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from amberdex_models.fetch import cache_folder

HERE = Path(__file__).parent
RECORDED_IN = "/home/me/shop"
# The model is downloaded once, to where it will be needed later. No variable that leads to an agent is passed on.
_PASSED_ON = re.compile(r"PATH|LANG|SYSTEMROOT|HF_\w+|\w+_PROXY|SSL_\w+|REQUESTS_CA_BUNDLE", re.IGNORECASE)
_FAILURE = "Exit code 1\nsqlite3.OperationalError: no such table: refunds"
MOMENTS = {
    "It starts:": {"hook_event_name": "SessionStart", "source": "startup"},
    "It opens payments.py:": {
        "hook_event_name": "PostToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": "payments.py"},
    },
    "Its tests fail with `no such table: refunds`:": {
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_input": {"command": "python3 -m unittest"},
        "error": _FAILURE,
    },
    "You ask how to roll back a release:": {
        "hook_event_name": "UserPromptSubmit",
        "prompt": "How do we roll back a release?",
    },
    "You ask about something that the project never met:": {
        "hook_event_name": "UserPromptSubmit",
        "prompt": "How do we deploy to Kubernetes?",
    },
}


def variables(home):
    passed_on = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    folders = dict.fromkeys(("HOME", "USERPROFILE"), str(home)) | {"AMBERDEX_DATA": str(home / ".local/share/amberdex")}
    return passed_on | folders | {"HF_HOME": HF_HOME, "AMBERDEX_MODELS": str(cache_folder()), "TZ": "UTC"}


def lay_out(home):
    """The project as its conversations left it, with their commits, and a home with their transcripts."""
    shop = shutil.copytree(HERE / "shop", home / "shop")
    transcripts = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(shop))
    transcripts.mkdir(parents=True)
    lines = []
    for file in (HERE / "conversations").iterdir():
        text = file.read_text("utf-8").replace(RECORDED_IN, shop.as_posix())
        (transcripts / file.name).write_text(text, "utf-8")
        lines += map(json.loads, text.splitlines())

    def git(*arguments, at="2026-02-20T12:00:00Z"):
        dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
        subprocess.run(["git", *arguments], cwd=shop, env=variables(home) | dates, check=True, capture_output=True)

    def commit(subject, **when):
        git("add", "--all")
        git("commit", "--message", subject, **when)

    (home / ".gitconfig").write_text("[user]\nname = Me\nemail = me@example.com\n")
    git("init", "--initial-branch", "main")
    commit("Open the shop")
    for line in sorted(lines, key=lambda line: line["timestamp"]):
        match line["message"]["content"]:
            case [{"name": "Write", "input": {"file_path": path, "content": content}}]:
                Path(path).write_text(content)
            case [{"name": "Edit", "input": {"file_path": path, "old_string": old, "new_string": new}}]:
                Path(path).write_text(Path(path).read_text().replace(old, new))
            case [{"name": "Bash", "input": {"command": command}}] if "git commit" in command:
                commit(command.split('"')[1], at=line["timestamp"])
    return shop


def amberdex(shop, *arguments, stdin=""):
    command = [Path(sys.executable).with_name("amberdex"), *arguments]
    result = subprocess.run(command, input=stdin, cwd=shop, env=variables(shop.parent), capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return result.stdout


def told(shop, event):
    conversation = {"session_id": "today", "cwd": str(shop), "transcript_path": str(shop.parent / "today.jsonl")}
    reply = amberdex(shop, "hook", stdin=json.dumps(conversation | event))
    text = json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply.startswith("{") else reply
    return text.strip() or "(Nothing.)"


def main():
    with tempfile.TemporaryDirectory() as home:
        shop = lay_out(Path(home).resolve())
        amberdex(shop, "setup", "--agent", "claude-code")
        print("In March, you said to your agent:\n")
        print("> No, never retry a declined card. The bank locks it after three declines.\n")
        print("Today, a new conversation is told this, without asking.")
        for moment, event in MOMENTS.items():
            print(f"\n=== {moment}\n\n{told(shop, event)}")


if __name__ == "__main__":
    main()
