import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import amberdex
from privacy import mark_private
from support import ROOT, build_at, cli, contents, linux_only, program, stored_text, write

ACTION = yaml.safe_load((ROOT / "ci/action/action.yml").read_text())
TEMPLATE = ROOT / "ci/lambda/template.yaml"
CACHING = ["Look for private documents", "Save the embeddings and the models"]
ROLE = {"role-to-assume": "publisher", "aws-region": "eu-west-1"}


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
    passes(program("shellcheck"), *ROOT.glob("ci/*/*.sh"))


def test_the_template_passes_cfn_lint():
    passes(program("cfn-lint"), TEMPLATE)


@pytest.fixture(scope="module")
def template():
    from cfnlint.decode import cfn_yaml

    return cfn_yaml.load(TEMPLATE)


def resolved(node, values):
    """The node, with the CloudFormation functions that the template uses applied."""
    if isinstance(node, list):
        return [value for item in node if (value := resolved(item, values)) is not None]
    if not isinstance(node, dict):
        return node
    match next(iter(node.items())):
        case "Ref", name:
            return values.get(name)
        case "Fn::If", [_, with_others, without]:
            return resolved(with_others if values["OtherIndexes"] else without, values)
        case "Fn::Split", [separator, text]:
            return resolved(text, values).split(separator)
        case "Fn::Join", [separator, items]:
            return separator.join(resolved(items, values))
        case "Fn::Sub", given:
            text, own = (given, {}) if isinstance(given, str) else (given[0], resolved(given[1], values))
            return re.sub(r"\$\{(.+?)\}", lambda name: (values | own)[name[1]], text)
    return {key: resolved(value, values) for key, value in node.items()}


@pytest.mark.parametrize("others", [[], ["team/blog"], ["team/blog", "other.bucket/a/b", "whole"]])
def test_the_function_is_given_its_indexes_and_may_read_only_those(template, others):
    values = {"Bucket": "team", "Prefix": "shop", "AWS::Partition": "*"}
    values["OtherIndexes"] = ",".join(f"s3://{place}" for place in others)
    assert re.fullmatch(template["Parameters"]["OtherIndexes"]["AllowedPattern"], values["OtherIndexes"])
    resources, places = resolved(template["Resources"], values), ["team/shop", *others]
    variables = resources["Search"]["Properties"]["Environment"]["Variables"]
    assert variables["AMBERDEX_INDEX"].split(",") == [f"s3://{place}" for place in places]
    statements = resources["Role"]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
    readable = {arn for statement in statements if "s3:" in statement["Action"] for arn in statement["Resource"]}
    assert readable == {f"arn:*:s3:::{place}/{part}" for place in places for part in ("manifest.json", "data/*")}


def test_the_template_refuses_mangled_parameters(template):
    def allowed(name, *values):
        return [value for value in values if re.fullmatch(template["Parameters"][name]["AllowedPattern"], value)]

    entry = cli("key", "--scope", "project:shop", "--name", "the team", "--format", "json").json["entry"]
    keys = json.dumps([entry], separators=(",", ":"))
    whole = [keys, json.dumps([entry, entry], indent=1, sort_keys=True), "[]"]
    mangled = ["[{", "", keys[:-1], keys[1:-1], keys.replace('"', ""), keys.replace('"', '\\"'), keys.split()[0]]
    assert allowed("Keys", *whole, *mangled) == whole
    assert allowed("OtherIndexes", "s3://a/*", "s3://a/b/", "s3://a/b,", "s3://a/b, s3://a/c", "a/b", "s3://") == []


def run_action(failing=None, skipping=(), **given):
    """Runs the shell steps as a runner would, and returns the names of all steps that ran, and the job's context.

    Steps that use another action do nothing, and nor does Install, which test_install.py runs.
    """
    shutil.rmtree("runner", ignore_errors=True)
    runner = write(Path("runner").resolve(), {})
    (runner / "amberdex").symlink_to(sys.prefix)
    inputs = {name: value["default"] for name, value in ACTION["inputs"].items()} | given
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    environment = os.environ | {"RUNNER_TEMP": str(runner), "GITHUB_ACTION_PATH": str(ROOT / "ci/action")}
    environment |= {"GITHUB_OUTPUT": str(runner / "outputs"), "GITHUB_STEP_SUMMARY": str(runner / "summary")}
    ran, failed = [], False
    for step in ACTION["runs"]["steps"]:
        condition = step.get("if", "True")
        filled = re.sub(r"(inputs|steps)\.[\w.-]+", lambda name: repr(context.get(name[0], "")), condition)
        holds = eval(filled.replace("always()", "True").replace("&&", "and").replace("||", "or"))
        if not holds or (failed and "always()" not in condition):
            continue
        ran.append(step["name"])
        (runner / "outputs").write_text("")
        status = int(step["name"] == failing)
        if "run" in step and step["name"] not in ("Install", failing, *skipping):
            own = {name: context[value.strip("${} ")] for name, value in step.get("env", {}).items()}
            status = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=environment | own).returncode
        failed |= bool(status)
        context[f"steps.{step.get('id')}.outcome"] = "failure" if status else "success"
        for name, value in re.findall("(.+?)=(.*)", (runner / "outputs").read_text()):
            context[f"steps.{step.get('id')}.outputs.{name}"] = value
    return ran, context | {"failed": failed, "summary": (runner / "summary").read_text()}


@pytest.fixture
def checkout(tmp_path):
    """The example project, with the labelled queries as the gate's input."""
    shutil.copytree(ROOT / "docs/example", tmp_path, dirs_exist_ok=True)
    return {"cases": str(ROOT / "docs/example-queries.jsonl"), "publish": "the site"}


def publish_another_repository():
    write(Path("other"), {"a.md": "Kilns cool slowly."})
    cli("build", "other", "--out", "other-index", "--model", "none", "--scope", "project:other")
    return cli("publish", "the site", "--index", "other-index", "--format", "json").json["build_id"]


@linux_only
@pytest.mark.parametrize("threshold", ["top1=1 quiet=1", "p50_ms=0"])
def test_the_action_publishes_only_what_passes_the_gate(checkout, threshold):
    write(Path(), {"shop/`<b>\x1b[2J.png": b"\0\1\2\3"})
    ran, job = run_action(**checkout, **ROLE, thresholds=threshold)
    should_fail = threshold == "p50_ms=0"
    assert (job["failed"], "The gate failed" in job["summary"], not Path("the site").exists()) == (should_fail,) * 3
    assert "`'<b>\ufffd[2J.png: binary`" in job["summary"]
    assert job["steps.build.outputs.build-id"] == amberdex.open(".amberdex").build_id
    publishing = [] if should_fail else ["Take credentials", "Publish"]
    assert ran[3:-1] == ["Build and verify", *CACHING, "Gate", *publishing]


@linux_only
@pytest.mark.parametrize("threshold", ["top1=1", "p50_ms=0"])
def test_a_draft_is_replaced_or_withdrawn(checkout, threshold):
    earlier = publish_another_repository()
    ran, job = run_action(**checkout, **ROLE, thresholds=threshold, draft="true", replace="true")
    draft, final = job["steps.draft.outputs.build-id"], job["steps.build.outputs.build-id"]
    kept = cli("publish", "the site", "--list").out.splitlines()
    assert "drops scopes that the destination had: project:other." in job["summary"]
    assert ran[-3] == "Take credentials"
    if threshold == "top1=1":
        assert [(line[:16], "(draft)" in line) for line in kept] == [(final, False), (draft, True), (earlier, False)]
    else:
        assert (job["failed"], kept[0][:16], "was withdrawn" in job["summary"]) == (True, earlier, True)


@linux_only
@pytest.mark.parametrize("failing", ["Gate", "Build and verify"])
def test_a_first_draft_is_withdrawn_unless_the_gate_is_passed(checkout, failing):
    ran, job = run_action(**checkout, **ROLE, draft="true", failing=failing)
    assert (job["failed"], "withdrawn, and nothing is served" in job["summary"]) == (True, True)
    assert (ran[-3], contents(Path("the site"))) == ("Take credentials", {})


@linux_only
def test_the_action_does_not_replace_another_repository(checkout):
    publish_another_repository()
    before = contents(Path("the site"))
    _, job = run_action(**checkout, draft="true")
    assert (job["failed"], contents(Path("the site"))) == (True, before)


@linux_only
@pytest.mark.parametrize("included", ["false", "true"])
def test_private_documents_reach_neither_the_cache_nor_by_default_the_site(included, monkeypatch):
    mark_private(monkeypatch)
    build_at(write(Path("src"), {"a.md": "Kilns cool slowly.", "private/b.md": "Payroll is due."}), Path(".amberdex"))
    ran, job = run_action(publish="site", skipping=("Build and verify", "Gate"), **{"include-private": included})
    assert (job["failed"], [step for step in ran if step in CACHING]) == (False, CACHING[:1])
    assert ("Payroll" in stored_text(Path("site"))) == (included == "true")
    assert ("Private documents left out: 1." in job["summary"]) == (included == "false")


def test_the_image_is_built_as_lambda_takes_it():
    command = re.search(r"docker .*", (ROOT / "ci/lambda/Dockerfile").read_text())[0]
    assert "--platform linux/amd64 --provenance=false" in command


@linux_only
def test_a_failed_build_still_saves_the_cache(checkout):
    write(Path(), {"shop/broken.jsonl": '{"id": "a", "text": "x"}\n{"id'})
    ran, job = run_action(**checkout, **ROLE, draft="true")
    assert ran[3:] == ["Build a draft", *CACHING, "Summarise"]
    assert (job["failed"], "broken.jsonl" in job["summary"]) == (True, True)
