import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.common.lock import exclusive
from support import AMBERDEX, cli, ids, linux_only, manifest, repository, wait_for, write


class Agent:
    """A client of `mcp --live`, over its pipes."""

    def __init__(self, process):
        self.process = process
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.ask("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, parameters):
        self.send({"id": 1, "method": method, "params": parameters})
        return json.loads(self.process.stdout.readline())["result"]

    def search(self, query):
        return self.ask("tools/call", {"name": "search", "arguments": {"query": query}})

    def text(self, query):
        return self.search(query)["content"][0]["text"]

    def ids(self, query):
        return [hit["id"] for hit in self.search(query).get("structuredContent", {}).get("hits", ())]

    def builders(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(child) for task in tasks for child in task.read_text().split()]


@pytest.fixture
def agent():
    with contextlib.ExitStack() as stack:

        def start(folder, *flags):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(
                subprocess.Popen([AMBERDEX, "mcp", "--live", "--structured", *flags], cwd=folder, **pipes)
            )
            stack.callback(process.terminate)
            return Agent(process)

        yield start


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", {"docs/kiln.md": "The kiln fires to cone six."})


def test_with_no_index_it_builds_one_says_so_meanwhile_and_finishes_the_drafts(agent, shop):
    (shop / ".amberdex").mkdir()
    with exclusive(shop / ".amberdex"):
        live = agent(shop / "docs")
        assert "is building" in live.text("kiln")
    wait_for(lambda: live.ids("kiln") == ["docs/kiln.md"])
    write(shop, {"glaze.md": "The celadon glaze crazed."})
    (shop / "docs/kiln.md").unlink()
    wait_for(lambda: live.ids("celadon") == ["glaze.md"] and "docs/kiln.md" not in live.ids("kiln"))
    wait_for(lambda: live.search("celadon")["structuredContent"]["draft_vectors"] == 0, 180)


@linux_only
def test_agents_share_one_builder_and_another_takes_over(agent, shop):
    cli("build", shop, "--out", shop / ".amberdex", "--model", "none")
    first = agent(shop)
    (builder,) = wait_for(first.builders)
    second = agent(shop)
    write(shop, {"a.md": "Order feldspar."})
    wait_for(lambda: second.ids("feldspar"))
    assert second.builders() == []
    first.process.kill()
    write(shop, {"b.md": "Order silica."})
    wait_for(lambda: second.ids("silica") and second.builders())
    wait_for(lambda: not Path(f"/proc/{builder}/exe").exists())
    os.kill(second.builders()[0], signal.SIGKILL)
    write(shop, {"c.md": "Order kaolin."})
    wait_for(lambda: second.ids("kaolin"))


@linux_only
def test_a_quiet_builder_gives_way_to_one_without_the_build_s_libraries(agent, shop, tmp_path, monkeypatch):
    cli("build", shop, "--out", shop / ".amberdex", "--model", "none")
    impatient = "from amberdex_pipeline.live import idling\nidling.QUIET_SECONDS = 1\n"
    write(tmp_path / "site", {"sitecustomize.py": impatient})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    live = agent(shop)
    for mineral in ("feldspar", "silica"):
        (worker,) = wait_for(live.builders)
        write(shop, {f"{mineral}.md": f"Order {mineral}."})
        wait_for(lambda: live.ids(mineral))  # noqa: B023
        (rested,) = wait_for(lambda: set(live.builders()) - {worker})  # noqa: B023
        wait_for(lambda: "notify" in Path(f"/proc/{rested}/maps").read_text())  # noqa: B023
        assert "pyarrow" not in Path(f"/proc/{rested}/maps").read_text()
    live.process.kill()
    wait_for(lambda: not Path(f"/proc/{rested}/exe").exists())


def test_what_is_missing_or_wrong_is_an_answer(agent, shop, tmp_path):
    assert "in no git repository" in agent(write(tmp_path / "empty", {})).text("kiln")
    assert os.listdir(tmp_path / "empty") == []
    cli("build", shop, "--out", shop / ".amberdex", "--model", "none")
    live = agent(shop, "--scope", "project:wiki")
    assert "project:wiki" in live.text("feldspar")
    wiki = write(tmp_path / "wiki", {"a.md": "Order feldspar."})
    assert cli("build", shop, wiki, "--out", shop / ".amberdex", "--model", "none").status == 0
    assert live.ids("feldspar") == ["a.md"]
    write(tmp_path / "wiki", {"b.md": "Order silica."})
    wait_for(lambda: live.ids("silica"))
    shutil.rmtree(tmp_path / "wiki")
    wait_for(lambda: "cannot be refreshed" in live.text("silica"))


@contextlib.contextmanager
def watching(source, log):
    with log.open("w") as stream:
        command = [AMBERDEX, "build", source, "--out", "index", "--model", "none", "--watch"]
        process = subprocess.Popen(command, stdout=stream, stderr=stream, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    try:
        wait_for(lambda: "Watching" in log.read_text())
        yield lambda query: ids(amberdex.open("index").search(query))
    finally:
        process.kill()
        process.wait()


def test_a_watch_outlives_its_folder_and_waits_for_another_build(tmp_path):
    source = write(tmp_path / "src", {"a.md": "Order feldspar."})
    with watching(source, tmp_path / "log") as found:
        shutil.rmtree(source)
        write(source, {"b.md": "Order silica."})
        wait_for(lambda: found("silica") and not found("feldspar"))
        with exclusive(tmp_path / "index", wait_seconds=30):
            write(source, {"c.md": "Order kaolin."})
            time.sleep(4)
        wait_for(lambda: found("kaolin"), 30)


def test_a_watch_rests_though_its_log_lies_in_the_source(tmp_path):
    source = write(tmp_path / "src", {"a.md": "Order feldspar."})

    def has_rested():
        before = manifest(tmp_path / "index")
        time.sleep(2)
        return manifest(tmp_path / "index") == before

    with watching(source, source / "log.md") as found:
        write(source, {"b.md": "Order silica."})
        wait_for(lambda: found("silica"))
        wait_for(has_rested, 20)
