import re
import runpy
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from amberdex._request import OPERATIONS
from amberdex_pipeline.config import load
from support import ROOT, cli, flags_by_command, scratch_home, write

GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "artifacts/format.md",
    *sorted((ROOT / "docs").glob("*.md")),
    *GUIDE,
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def steady(line):
    """Without the times and the random ids, which differ from run to run."""
    return re.sub(r"\d+\.\d+|(?<=mem-)\w+|\b[0-9a-f]{40}\b", "N", line)


@pytest.fixture
def demo():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "docs/demo/demo.py")))


@pytest.mark.parametrize("page", GUIDE, ids=lambda page: page.name)
def test_the_guide_s_examples_print_what_they_show(page, demo, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    monkeypatch.setenv("HF_HOME", demo.HF_HOME)
    monkeypatch.setenv("AMBERDEX_MODELS", str(demo.cache_folder()))
    monkeypatch.chdir(demo.lay_out(scratch_home(tmp_path, monkeypatch)))
    steps = [step.splitlines() for session in blocks(page, "console") for step in f"\n{session}".split("\n$ ")[1:]]
    if not steps[0][0].startswith("amberdex setup"):
        assert cli("setup", "--agent", "claude-code").status == 0
    for command, *shown in steps:
        result = cli(*shlex.split(command)[1:])
        assert result.status == ("No match" in "".join(shown)), (command, result.err)
        printed = steady(result.out + result.err).splitlines()
        assert [line for line in map(steady, shown) if line not in printed] == [], result.out + result.err


def test_the_demo_shows_what_the_readme_does(demo, capsys):
    demo.main()
    introduction, *moments = capsys.readouterr().out.split("\n=== ")
    (said,) = re.findall(r"^> (.+)", text(ROOT / "README.md"), re.MULTILINE)
    assert said in introduction and any(said in text(file) for file in (ROOT / "docs/demo/conversations").iterdir())
    assert blocks(ROOT / "README.md", "text")[0] in moments[1]
    assert ["(Nothing.)" in moment for moment in moments] == [False, False, False, False, True]


def test_the_programs_run_and_the_configs_load(example, tmp_path):
    shutil.copytree(example, tmp_path / ".amberdex")
    for page in PAGES:
        for code in blocks(page, "python"):
            exec(code, {})
        for config in blocks(page, "toml"):
            assert load(write(Path("config"), {"amberdex.toml": config}) / "amberdex.toml").sources


@each_page
def test_links_and_flags_exist(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", text(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    known = flags_by_command()
    for command, rest in re.findall(
        r"(?:^|`|\$ |-- |&& )amberdex ([a-z]+)\b(?!=)([^`\n&#]*)", text(page), re.MULTILINE
    ):
        if command in known:
            assert set(re.findall(r" (--[a-z-]+)", rest)) <= set(known[command]), rest


def test_every_command_flag_and_parameter_is_in_the_manual():
    manual = "".join(map(text, PAGES))
    parameters = {name for operation in OPERATIONS.values() for name in operation}
    assert [name for name in parameters if f"`{name}`" not in manual] == []
    for command, flags in flags_by_command().items():
        assert f"amberdex {command}" in manual
        own = [flag for flag in flags if not {flag[2:].replace("-", "_"), f"{flag[2:]}s"} & parameters]
        assert [flag for flag in own if flag not in manual] == []
