"""`remember` and `forget` as an agent calls them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from amberdex_pipeline.project.record import data_folder
from projects import LEXICAL, hits, hook_says, run
from support import AMBERDEX, write


class Client:
    def __init__(self, process):
        self.process = process
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "codex", "version": "1"}}
        self.instructions = self.ask("initialize", hello)["result"]["instructions"]
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=process.stdin, flush=True)
        self.tools = {tool["name"]: tool for tool in self.ask("tools/list", {})["result"]["tools"]}

    def ask(self, method, parameters):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        reply = self.ask("tools/call", {"name": tool, "arguments": arguments, "_meta": {"threadId": "thread-7"}})
        return reply["result"]["content"][0]["text"] if "result" in reply else reply["error"]["message"]


@contextmanager
def server(*flags):
    with subprocess.Popen([AMBERDEX, "mcp", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as own:
        try:
            yield Client(own)
        finally:
            own.terminate()


def test_a_live_server_remembers_and_forgets_and_no_other_does(shop):
    with server("--live") as agent:
        assert "`remember`" in agent.instructions
        assert [n for n, tool in agent.tools.items() if not tool["annotations"]["readOnlyHint"]] == [
            "remember",
            "forget",
        ]
        said = agent.call("remember", text="A quokka gets 3 figs.", paths="plans.md:1")
        (file,) = data_folder().rglob("mem-*.md")
        assert said == f"Saved as {file.stem}." and file.stem in agent.call("search", query="quokka")
        keys = yaml.safe_load(file.read_text().split("\n---\n")[0])
        assert (keys["agent"], keys["session"]) == ("codex", "thread-7")
        assert f"contradict `{file.stem}`, which says `A quokka gets 3 figs.`" in agent.call(
            "remember", text="A quokka gets 5 figs."
        )
        assert agent.call("forget", ids=[file.stem]) == f"Archived {file.stem}."
        assert file.stem not in agent.call("search", query="quokka")
        assert "needs text" in agent.call("remember") and "must be true" in agent.call("remember", text="a", shared=1)
        assert "Both shared and global" in agent.call("remember", text="A wombat.", shared=True, **{"global": True})
        if sys.platform == "linux":
            assert "pyarrow" not in Path(f"/proc/{agent.process.pid}/maps").read_text()
    with server() as reader:
        assert "remember" not in reader.instructions + json.dumps(reader.tools)
        assert "Unknown tool" in reader.call("remember", text="A wombat.")


def test_an_agent_changes_and_hears_of_only_what_it_may_read(shop):
    sources = '[[sources]]\npath = "."\n[[sources]]\npath = "hr"\nscope = "team:hr"\n'
    write(shop, {"hr/memory/pay.md": "A keeper earns 40 figs.\n", "amberdex.toml": LEXICAL["amberdex.toml"] + sources})
    run("build")
    with server("--live", "--scope", "project:shop") as agent:
        assert "pay.md" not in agent.call("remember", text="A keeper earns 50 figs.")
        assert "Archived" not in agent.call("forget", ids=["memory/pay.md"])
    assert "40 figs" in run("get", "memory/pay.md", "--scope", "team:hr").out


def test_a_global_memory_reaches_the_agents_that_were_set_up(shop):
    rule, other = "Write every changelog in British spelling.", "My diary says which spelling a changelog gets."
    write(shop.parent / "diary", {"diary.md": other})
    config = '[[sources]]\npath = "."\n[[sources]]\npath = "../diary"\nscope = "user:default"\n'
    write(shop, {"amberdex.toml": f'model = "none"\n{config}'})
    run("setup", "--agent", "claude-code")
    assert hits("diary", "--include-global")
    with server("--live") as agent:
        assert rule not in agent.call("search", query="changelog spelling")
        agent.call("remember", text=rule, **{"global": True})
        assert rule in agent.call("search", query="changelog spelling") and rule in agent.call("brief")
        told = hook_says(shop, "Which spelling do we write the changelog in?", shop)
        asked = agent.call("search", query="changelog spelling diary", scopes=["user:default"])
        assert rule in told and rule in asked and other not in told + asked + agent.call("brief")
    with server("--live", "--include-global") as agent:
        assert other in agent.call("search", query="changelog spelling")
    start = json.dumps({"hook_event_name": "SessionStart", "source": "startup", "session_id": "s", "cwd": str(shop)})
    assert rule in subprocess.check_output([AMBERDEX, "hook"], input=start, text=True)
