"""From one engineer's correction to a teammate's agent, by way of git and the Action's scripts."""

import json
import sys
from pathlib import Path

import pytest
import yaml

import amberdex
from clients import kiln
from clients.launchers import ClaudeCode, Codex, call
from clients.sandbox import Sandbox
from support import ROOT, git, ids, repository, stored_text

CORRECTION = "No, put that back. A longer hold makes our celadon run off the pots. Remember that for the team."
LESSON = "A hold of more than 20 minutes makes the celadon run."


def _named(*steps):
    return [step | {"name": f"step-{number}"} for number, step in enumerate(steps)]


@pytest.mark.xdist_group("team")
def test_a_correction_reaches_another_clone_s_agent(tmp_path):
    ada = ClaudeCode(Sandbox(tmp_path / "ada"))
    origin, published = tmp_path / "kiln.git", tmp_path / "published"
    repository(ada.project, {kiln.FILE: f"{kiln.OLD_LINE}\n", "amberdex.toml": f'team_index = "{published}"\n'})
    git(ada.project, "config", "user.name", "Ada Quill")
    git(tmp_path, "clone", "--quiet", "--bare", ada.project, origin)

    # The teammate's clone is from before the memory, so only the team's index can tell of it.
    ben = Codex(Sandbox(tmp_path / "ben"))
    git(tmp_path, "clone", "--quiet", origin, ben.project)

    ada.sandbox.run("amberdex", "setup", "--agent", ada.name)
    lengthening = ada.read(kiln.FILE), ada.edit(kiln.FILE, kiln.OLD_LINE, kiln.NEW_LINE), {"text": "It holds longer."}
    ada.turn("Make the glaze glossier.", _named(*lengthening))
    remembering = call("mcp__amberdex__remember", {"text": LESSON, "paths": [f"{kiln.FILE}:1"], "shared": True})
    mending = ada.edit(kiln.FILE, kiln.NEW_LINE, kiln.OLD_LINE), remembering, {"text": "Undone, and remembered."}
    requests = ada.turn(CORRECTION, _named(*mending), resume=True)

    (file,) = (ada.project / ".agents/memories").iterdir()
    assert f"Saved as {file.stem}" in json.dumps(requests[-1].body)
    keys = yaml.safe_load(file.read_text().split("\n---\n")[0])
    (transcript,) = (ada.sandbox.home / ".claude/projects").glob("*/*.jsonl")
    assert (keys["author"], keys["agent"], keys["session"]) == ("Ada Quill", ada.name, transcript.stem)
    git(ada.project, "add", "--all")
    git(ada.project, "commit", "--quiet", "--message", "Remember the hold")
    git(ada.project, "push", "--quiet", origin, "HEAD")

    _run_the_action(Sandbox(tmp_path / "runner"), origin, published)
    assert file.stem in ids(amberdex.open(published).search("Why does the celadon run?"))
    assert "glossier" not in stored_text(published) and str(tmp_path) not in stored_text(published)

    ben.approve(ben.sandbox.run("amberdex", "setup", "--agent", ben.name).stdout)
    requests = ben.turn("Have a look around.", _named(ben.read(kiln.FILE), {"text": "Seen."}))
    before, after = (json.dumps(request.body) for request in requests if request.step)
    assert LESSON not in before and LESSON in after


def _run_the_action(runner, origin, destination):
    git(runner.folder, "clone", "--quiet", origin, runner.project)
    (runner.folder / "tmp/amberdex").symlink_to(Path(sys.prefix))
    runner.environment |= {
        "RUNNER_TEMP": str(runner.folder / "tmp"),
        "GITHUB_OUTPUT": str(runner.folder / "output"),
        "DESTINATION": str(destination),
        "INDEX": ".amberdex",
        "CONFIG": "",
        "STRICT": "true",
        "INCLUDE_PRIVATE": "false",
        "REPLACE": "false",
    }
    runner.run("bash", ROOT / "ci/action/build.sh", "build")
    runner.run("bash", ROOT / "ci/action/publish.sh", "publish", "--index", ".amberdex")
