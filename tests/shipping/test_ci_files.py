import os
import shutil
import subprocess
import sys

import pytest
import yaml

import amberdex
from support import ROOT, linux_only, program, write

ACTION = yaml.safe_load((ROOT / "ci/action/action.yml").read_text())
SHELL_STEPS = [step for step in ACTION["runs"]["steps"] if "run" in step]


def passes(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_workflows_pass_actionlint(tmp_path):
    """It does not look into a composite action, so the action's steps are also checked as a workflow's."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows = write(
        tmp_path / ".github/workflows",
        {"steps.yml": yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})},
    )
    (tmp_path / ".git").mkdir()
    shutil.copytree(ROOT / "ci/action", tmp_path / ".github/.amberdex/ci/action")
    for path in (ROOT / "ci/example-workflow.yml", ROOT / ".github/workflows/test.yml"):
        shutil.copy(path, workflows)
    passes(program("actionlint"), "-shellcheck", program("shellcheck"))


def test_the_template_passes_cfn_lint():
    passes(program("cfn-lint"), str(ROOT / "ci/lambda/template.yaml"))


@linux_only
@pytest.mark.parametrize("threshold", ["top1=1 quiet=1", "p50_ms=0"])
def test_the_action_s_shell_steps(tmp_path, threshold):
    """All but Install, which test_install.py runs; here its outcome is this environment."""
    shutil.copytree(ROOT / "docs/example", tmp_path, dirs_exist_ok=True)
    write(tmp_path, {"shop/`<b>.png": b"\0\1\2\3"})
    runner = write(tmp_path / "runner", {})
    (runner / "amberdex").symlink_to(sys.prefix)
    inputs = {name: value["default"] for name, value in ACTION["inputs"].items()}
    inputs |= {"cases": str(ROOT / "docs/example-queries.jsonl"), "thresholds": threshold, "publish": "the site"}
    environment = os.environ | {"RUNNER_TEMP": str(runner), "GITHUB_ACTION_PATH": str(ROOT / "ci/action")}
    environment |= {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary"}
    failed = False
    for step in SHELL_STEPS[1:]:
        if not failed or step.get("if") == "always()":
            own = {
                name: inputs[value.strip("${} ").removeprefix("inputs.")] for name, value in step.get("env", {}).items()
            }
            failed |= bool(
                subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=environment | own).returncode
            )
    summary, should_fail = (tmp_path / "summary").read_text(), threshold == "p50_ms=0"
    assert (failed, "The gate failed" in summary, not (tmp_path / "the site").exists()) == (should_fail,) * 3
    assert "`'<b>.png: binary`" in summary
    assert (tmp_path / "outputs").read_text() == f"build-id={amberdex.open('.amberdex').build_id}\n"
