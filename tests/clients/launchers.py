"""How each client is pointed at the mock model and started, and what it calls its tools."""

import json
import shlex

from clients.mock_model import URL
from clients.sandbox import installed
from support import write

WINDOW = 100_000


def call(tool, given):
    return {"tool": tool, "input": given}


class Client:
    """The flags and settings for trust stand in for the user's approval, which setup never gives."""

    # As `--agent` takes it.
    name: str
    program: str
    # Below node_modules.
    executable: str
    search_tool: str | None
    # A count of tokens that, once the model reports it, makes the client compact.
    full = WINDOW - 100
    # Whether it forgets that count when it exits.
    compacts_only_amid_a_turn = False

    def __init__(self, sandbox):
        self.sandbox, self.project = sandbox, sandbox.project
        sandbox.link(self.program, installed(f"npm/node_modules/{self.executable}"))
        self.configure(sandbox.home, sandbox.environment)

    def turn(self, prompt, steps, *, resume=False, folder=""):
        return self.sandbox.run_with_model(steps, self.program, *self.arguments(resume), prompt, folder=folder)

    def approve(self, advice):
        """Follows what setup printed, where no flag stands in for it."""

    def compact(self):
        """For a client that is told to, and does not go by the count of tokens."""
        return []


class ClaudeCode(Client):
    name, program, executable = "claude-code", "claude", "@anthropic-ai/claude-code-linux-x64/claude"
    search_tool = "mcp__amberdex__search"
    full = 100

    def configure(self, home, environment):
        environment |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy"}
        environment["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def arguments(self, resume):
        allowed = ["--permission-mode", "default", "--allowedTools", "mcp__amberdex", "Edit", "Bash(python3:*)"]
        return [*allowed, *["--continue"] * resume, "-p"]

    def compact(self):
        return self.turn("/compact", [], resume=True)

    def search(self, query):
        return call(self.search_tool, {"query": query})

    def read(self, path):
        return call("Read", {"file_path": str(self.project / path)})

    def edit(self, path, old, new):
        return call("Edit", {"file_path": str(self.project / path), "old_string": old, "new_string": new})

    def shell(self, command):
        return call("Bash", {"command": command})


class Codex(Client):
    name, program, executable = "codex", "codex", "@openai/codex/bin/codex.js"
    search_tool = "mcp__amberdex"

    def configure(self, home, environment):
        environment["MOCK_KEY"] = "dummy"
        config = f"""
            model_provider = "mock"
            model_context_window = {WINDOW}
            sandbox_mode = "workspace-write"
            [model_providers.mock]
            name = "mock"
            base_url = "{URL}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
            [projects."{self.project}"]
            trust_level = "trusted"
        """
        write(home, {".codex/config.toml": config})

    def arguments(self, resume):
        return ["exec", "--dangerously-bypass-hook-trust", *["resume", "--last"] * resume]

    def _javascript(self, tool, given):
        return call("functions.exec", f"text(await tools.{tool}({json.dumps(given)}))")

    def search(self, query):
        return self._javascript("mcp__amberdex__search", {"query": query})

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return self._javascript("apply_patch", patch)

    def shell(self, command):
        return self._javascript("exec_command", {"cmd": command})


class Copilot(Client):
    name, program, executable = "copilot", "copilot", "@github/copilot-linux-x64/copilot"
    search_tool = "amberdex-search"
    full = 100

    def configure(self, home, environment):
        environment |= {
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "m",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }
        write(home, {".copilot/config.json": {"trustedFolders": [str(self.project)]}})

    def arguments(self, resume):
        allowed = [f"--allow-tool={tool}" for tool in ("amberdex", "write", "shell(python3:*)")]
        return [*allowed, *["--continue"] * resume, "-p"]

    def compact(self):
        return self.turn("/compact", [], resume=True)

    def search(self, query):
        return call(self.search_tool, {"query": query})

    def read(self, path):
        return call("view", {"path": str(self.project / path)})

    def edit(self, path, old, new):
        return call("edit", {"path": str(self.project / path), "old_str": old, "new_str": new})

    def shell(self, command):
        return call("bash", {"command": command, "description": "Run it"})


class Gemini(Client):
    name, program, executable = "gemini", "gemini", "@google/gemini-cli/bundle/gemini.js"
    search_tool = "mcp_amberdex_search"
    full, compacts_only_amid_a_turn = 900_000, True

    def configure(self, home, environment):
        environment |= {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "dummy"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        write(home / ".gemini", {"settings.json": settings, "trustedFolders.json": {str(self.project): "TRUST_FOLDER"}})

    def arguments(self, resume):
        allowed = ["--allowed-tools", "replace,run_shell_command"]
        return ["-m", "gemini-2.5-pro", *allowed, *["--resume", "latest"] * resume, "-p"]

    def approve(self, advice):
        assert '"trust": true' in advice
        settings = json.loads((self.project / ".gemini/settings.json").read_text())
        assert "trust" not in settings["mcpServers"]["amberdex"]
        settings["mcpServers"]["amberdex"]["trust"] = True
        write(self.project, {".gemini/settings.json": settings})

    def search(self, query):
        return call(self.search_tool, {"query": query})

    def read(self, path):
        return call("read_file", {"file_path": path})

    def edit(self, path, old, new):
        return call("replace", {"file_path": path, "instruction": "Change it", "old_string": old, "new_string": new})

    def shell(self, command):
        return call("run_shell_command", {"command": command})


class OpenCode(Client):
    name, program, executable = "opencode", "opencode", "opencode-linux-x64/bin/opencode"
    search_tool = "amberdex_search"

    def configure(self, home, environment):
        for what in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            environment[f"OPENCODE_DISABLE_{what}"] = "true"
        environment["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": WINDOW, "output": 4000}}},
        }
        write(home, {".config/opencode/opencode.json": {"model": "mock/m", "provider": {"mock": provider}}})

    def turn(self, prompt, steps, *, resume=False, folder=""):
        """As an argument, the prompt would gain quotation marks."""
        command = [self.program, "run", *["--continue"] * resume]
        return self.sandbox.run_with_model(steps, *command, stdin=prompt, folder=folder)

    def search(self, query):
        return call(self.search_tool, {"query": query})

    def read(self, path):
        return call("read", {"filePath": str(self.project / path)})

    def edit(self, path, old, new):
        return call("edit", {"filePath": str(self.project / path), "oldString": old, "newString": new})

    def shell(self, command):
        return call("bash", {"command": command, "description": "Run it"})


class Pi(Client):
    name, program, executable = "pi", "pi", "@mariozechner/pi-coding-agent/dist/cli.js"
    # This version takes no MCP server.
    search_tool = None

    def configure(self, home, environment):
        environment["PI_OFFLINE"] = "1"
        provider = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": "dummy"}
        provider["models"] = [{"id": "m", "contextWindow": WINDOW}]
        settings = {"compaction": {"keepRecentTokens": 1}}
        write(home / ".pi/agent", {"models.json": {"providers": {"mock": provider}}, "settings.json": settings})

    def arguments(self, resume):
        return ["--provider", "mock", "--model", "m", *["--continue"] * resume, "-p"]

    def search(self, query):
        return self.shell(f"amberdex search {shlex.quote(query)}")

    def read(self, path):
        return call("read", {"path": path})

    def edit(self, path, old, new):
        return call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})

    def shell(self, command):
        return call("bash", {"command": command})


class Qwen(Client):
    name, program, executable = "qwen", "qwen", "@qwen-code/qwen-code/cli-entry.js"
    search_tool = "mcp__amberdex__search"
    # It refuses a summary that is longer than what it would replace.
    full = 60_000

    def configure(self, home, environment):
        environment |= {"OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "m"}
        settings = {"security": {"auth": {"selectedType": "openai"}}, "privacy": {"usageStatisticsEnabled": False}}
        # Its own memory would ask the model too.
        write(home, {".qwen/settings.json": settings | {"memory": {"enableManagedAutoMemory": False}}})

    def arguments(self, resume):
        allowed = ["--approval-mode", "default", "--allowed-tools", f"{self.search_tool},edit,run_shell_command"]
        return [*allowed, *["--continue"] * resume, "-p"]

    def approve(self, advice):
        assert "qwen mcp approve amberdex" in advice
        self.sandbox.run(self.program, "mcp", "approve", "amberdex")

    def compact(self):
        return self.turn("/compress", [], resume=True)

    def search(self, query):
        return call(self.search_tool, {"query": query})

    def read(self, path):
        return call("read_file", {"file_path": str(self.project / path)})

    def edit(self, path, old, new):
        return call("edit", {"file_path": str(self.project / path), "old_string": old, "new_string": new})

    def shell(self, command):
        return call("run_shell_command", {"command": command})


CLIENTS = (ClaudeCode, Codex, Copilot, Gemini, OpenCode, Pi, Qwen)
