"""Helpers that the tests share."""

import contextlib
import http.client
import io
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple
from unittest import mock
from urllib.parse import urlsplit

import pytest

import amberdex
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.cli import main
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project.project import Project

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))
AMBERDEX = str(SCRIPTS / "amberdex")
MODES = ("hybrid", "lexical", "semantic")
SHOP = {"scopes": ["project:shop"]}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

# How the names start of the variables that move agents' folders out of a scratch home.
AGENTS_VARIABLES = tuple("CLAUDE_ CODEX_ PI_ GEMINI_ CURSOR_ QWEN_ COPILOT_ OPENCODE_ XDG_DATA_HOME APPDATA".split())


def program(*names):
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path=SCRIPTS):
            return path
    return pytest.skip(f"{names[0]} is not installed")


def jsonl(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def write(folder, files):
    """A list is written as JSON Lines, a dict as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = jsonl(content) if isinstance(content, list) else content
        text = json.dumps(text, indent=1) if isinstance(text, dict) else text
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def scratch_home(tmp_path, monkeypatch):
    """An empty home folder, with none of the agents' variables, and no program but git."""
    for name in list(os.environ):
        if name.startswith(AGENTS_VARIABLES):
            monkeypatch.delenv(name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(program("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "me"))
    return write(tmp_path / "me", {})


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    command = [program("git"), "-C", folder, *identity, *arguments]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def repository(folder, files):
    """With the files committed, as far as git takes them."""
    git(write(folder, files), "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Start")
    return folder


def build_at(source, out, model="none", strict=False, rules=None, **settings):
    config = Config((Source(source, **rules or {}),), model, **settings)
    return build(config, out, Options(strict=strict), Project(out) if config.keep_history else None)


def notes(**texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def ids(response):
    return [hit.id for hit in response.hits]


def everything(index, **parameters):
    """Every visible document, in order of id."""
    hits = index.search("", all_scopes=True, limit=100, **parameters).hits
    archived = parameters.get("include_archived", False)
    return sorted((index.get(h.id, scopes=[h.scope], include_archived=archived) for h in hits), key=lambda d: d.id)


def placed(location=None):
    """Each document's text, with its scope and whether it is archived."""
    found = everything(amberdex.open(location), include_archived=True)
    return sorted((document.text.strip(), document.scope, document.archived) for document in found)


def contents(folder):
    """Without what an index remembers about this machine."""
    files = (path for path in folder.rglob("*") if path.is_file() and LOCAL_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def stored_text(folder):
    """Every value of every table, and the raw bytes of all else."""
    import pyarrow.parquet as pq

    files = [path for path in folder.rglob("*") if path.is_file() and ".model." not in path.name]
    return " ".join(
        str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_bytes().decode("latin-1")
        for path in files
    )


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """The console script's entry point, in this process."""
    out, err = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["amberdex", *map(str, arguments)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main()
    return Result(stop.value.code or 0, out.getvalue(), err.getvalue())


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextlib.contextmanager
def served(index, *flags, **environment):
    """Yields the URL of a real `amberdex serve`, and its process."""
    log = Path(index).parent / f"serve-{os.urandom(4).hex()}.log"
    with log.open("w") as stream:
        command = [AMBERDEX, "serve", "--index", str(index), "--port", "0", *flags]
        process = subprocess.Popen(command, stderr=stream, env=os.environ | environment)
    process.log = log
    try:
        yield wait_for(lambda: re.search(r"http://[\d.:]+", log.read_text()))[0], process
    finally:
        process.terminate()
        process.wait(30)


def wait_for(condition, seconds=90):
    import time

    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def fetch(url, body=None, method=None, **headers):
    """The status and the JSON of a response."""
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("POST" if body else "GET"), f"{parts.path}?{parts.query}", data, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def url_event(path, body=None, token=None, query="", **headers):
    """A Function URL's event."""
    return {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {"host": "function.example", **({"authorization": f"Bearer {token}"} if token else {}), **headers},
        "requestContext": {"stage": "$default", "http": {"method": "POST" if body else "GET"}},
        "body": json.dumps(body) if body else None,
        "isBase64Encoded": False,
    }


def mcp_event(tool, arguments, token=None, *, structured=False):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    event = url_event("/mcp", call, token, **headers, **{"mcp-protocol-version": "2025-11-25"})
    return event | {"rawQueryString": "structured=true" * structured}


def flags_by_command():
    """As --help shows them."""
    commands = re.findall(r"^  ([a-z]+) ", cli("--help").out.partition("Commands:")[2], re.MULTILINE)
    return {name: re.findall(r"^  (--[a-z-]+)", cli(name, "--help").out, re.MULTILINE) for name in commands}
