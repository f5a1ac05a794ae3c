import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from support import ROOT, linux_only, program, write

PARTS = ("pyproject.toml", "README.md", "LICENSE", "query", "models", "pipeline", "ci")


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def builds_and_searches(scripts, **options):
    run(scripts / "amberdex", "build", write(Path("notes"), {"a.md": "The kiln cools overnight."}), **options)
    assert "a.md:1" in run(scripts / "amberdex", "search", "how long until the oven is cold", **options)
    where = run(scripts / "python", "-c", "import amberdex; print(amberdex.__path__[0])", **options).strip()
    assert not Path(where).is_relative_to(ROOT)
    assert Path(where, "_serve/page/index.html").exists()
    for library in ("markdown-it/markdown-it.esm.min.mjs", "highlight/highlight.min.js", "highlight/LICENSE"):
        assert Path(where, "_serve/page/vendor", library).exists()


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, form):
    """The dependencies are borrowed from this environment; the next test installs them too."""
    source = write(tmp_path / "source", {})
    for part in PARTS:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, source / part)
    if form == "git":
        git = [program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add all"]):
            run(*git, *arguments)
        package = f"git+{source.as_uri()}"
    else:
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", source)
        (package,) = source.glob("dist/*.whl")
    venv.create("env")
    paths = sysconfig.get_paths("venv", {"base": str(tmp_path / "env"), "platbase": str(tmp_path / "env")})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    scripts = Path(paths["scripts"])
    run(scripts / "python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package)
    builds_and_searches(scripts)


@linux_only
def test_the_action_installs_all_that_the_product_needs(tmp_path):
    steps = yaml.safe_load((ROOT / "ci/action/action.yml").read_text())["runs"]["steps"]
    install = next(step["run"] for step in steps if step["name"] == "Install")
    own = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(ROOT / "ci/action"), "PIP_NO_COMPILE": "0"}
    run("bash", "-ec", install, env=os.environ | own | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"})
    builds_and_searches(tmp_path / "amberdex/bin")
