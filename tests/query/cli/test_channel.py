"""The hook and a live server. A hook that imported numpy did the work itself."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from amberdex._cli.hook import channel
from amberdex._moments.event import Event, Opened
from amberdex._moments.told import Told
from support import AMBERDEX, cli, git, notes, repository, wait_for, write

pytestmark = pytest.mark.skipif(not channel.HAS_CHANNEL, reason="needs Unix sockets")

PORT = "The staging database listens on port 5433, because the proxy has taken 5432."
OTHERS = notes(
    fonts="Invoices are set in a narrow serif font.",
    mail="Receipts go out by mail within a minute.",
    tax="Tax is rounded down for each line of an order.",
)


@pytest.fixture
def temporary(monkeypatch, tmp_path):
    """pytest's own folders are too deep for a socket's path."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
        yield Path(folder)


@pytest.fixture
def shop(tmp_path):
    shop = repository(tmp_path / "shop", {"memories.jsonl": [{"id": "port", "text": PORT}, *OTHERS]})
    blog = write(tmp_path / "blog", {"a.jsonl": [{"id": "port", "text": PORT.replace("5433", "2222")}, *OTHERS]})
    assert cli("build", shop, blog, "--out", shop / ".amberdex", "--model", "none").status == 0
    return shop


@pytest.fixture
def server(temporary):
    with ExitStack() as stack:

        def start(folder):
            before = pointers(folder)
            process = stack.enter_context(
                subprocess.Popen([AMBERDEX, "mcp", "--live"], cwd=folder, stdin=subprocess.PIPE)
            )
            stack.callback(process.kill)
            wait_for(lambda: pointers(folder) - before)
            return process

        yield start


def pointers(project):
    return set(project.glob(f".amberdex/.amberdex-local/{channel.POINTER_PREFIX}*"))


def hook(cwd, *flags, **variables):
    """Who answered, and what the hook printed and said."""
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "staging database listens", "cwd": str(cwd)}
    command = [sys.executable, "-X", "importtime", AMBERDEX, "hook", *map(str, flags)]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, env=os.environ | variables)
    said = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    return "hook" if " numpy\n" in done.stderr else "server", done.stdout, said


def by_a_server(*arguments):
    """On a busy machine, a server may greet too late."""
    return wait_for(lambda: (answer := hook(*arguments))[0] == "server" and answer)[1:]


def test_a_server_gives_the_text_that_the_hook_would_and_leaves_nothing_behind(shop, server, temporary):
    index = ["--index", shop / ".amberdex"]
    ways = [[shop], [shop.with_name("blog"), *index], [shop, "--scope", "project:blog"]]
    alone = [hook(*way) for way in ways]
    assert [(who, "5433" in text, "2222" in text) for who, text, _ in alone] == [
        ("hook", True, False),
        *[("hook", False, True)] * 2,
    ]
    live = server(shop)
    assert [by_a_server(*way) for way in ways] == [answer[1:] for answer in alone]
    assert "--scope" in hook(shop.parent, *index)[2][0]
    assert hook(shop, TZ="Pacific/Chatham") == alone[0]
    assert hook(shop, *index, "--index", shutil.copytree(shop / ".amberdex", "copy"))[0] == "hook"
    assert hook(shop, "--index", Path("copy").resolve(), "--scope", "project:shop")[0] == "hook"

    (folder,) = temporary.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o755)
    assert hook(shop) == alone[0]
    folder.chmod(0o700)

    shutil.rmtree(folder)
    assert by_a_server(shop) == alone[0][1:]
    git(shop, "clean", "-xfdq")
    write(shop, {"memories.jsonl": [{"id": "port", "text": PORT.replace("5433", "6000")}, *OTHERS]})
    wait_for(lambda: pointers(shop) and "6000" in by_a_server(shop)[0])
    live.stdin.close()
    assert (live.wait(60), pointers(shop), list(temporary.iterdir())) == (0, set(), [])


def test_a_stopped_or_killed_server_is_passed_over(shop, server, temporary):
    first, second = server(shop), server(shop)
    for stopped in (first, second):
        stopped.send_signal(signal.SIGSTOP)
        assert PORT in by_a_server(shop)[0]
        stopped.send_signal(signal.SIGCONT)
    first.terminate()
    assert first.wait(60) == -signal.SIGTERM and len(pointers(shop)) == len(list(temporary.iterdir())) == 1
    for end in (signal.SIGSTOP, signal.SIGKILL):
        second.send_signal(end)
        os.waitpid(second.pid, os.WUNTRACED)
        who, text, said = hook(shop)
        assert (who, PORT in text, said) == ("hook", True, [])
    assert (pointers(shop), list(temporary.iterdir())) == (set(), [])


@pytest.mark.parametrize("target", ["", "\0", "amberdex-hook-relative", "{}/other", "{}/amberdex-hook-link"])
def test_a_pointer_to_anything_but_a_servers_folder_is_not_followed(temporary, tmp_path, target):
    for folder in (temporary / "other", tmp_path / "amberdex-hook-relative"):
        write(folder, {channel.SOCKET: "kept"}).chmod(0o700)
    (temporary / "amberdex-hook-link").symlink_to("other")
    write(tmp_path, {".amberdex-local/server-1": target.format(temporary)})
    assert list(channel.connections(tmp_path)) == []
    assert (temporary / "other/socket").exists() and (tmp_path / "amberdex-hook-relative/socket").exists()


def test_a_request_arrives_as_it_was_sent():
    files = (Opened("a\n.py", 2, 9, "old \ud800"), Opened("b.py"))
    request = channel.Request(Event("file", "codex", files=files), ["a"], Told(frozenset({"0a", "1b"}), 7, "start"))
    assert channel.Request.from_line(request.to_line()) == request
