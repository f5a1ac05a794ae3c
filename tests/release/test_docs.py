import re
import shlex
import shutil
from pathlib import Path

import pytest

from amberdex._request import OPERATIONS
from amberdex_pipeline.config import load
from support import ROOT, cli, flags_by_command, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "artifacts/format.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def steady(line):
    """Without the times and cosines, which differ between machines."""
    return re.sub(r"\d+\.\d+", "N", line)


@each_page
def test_the_examples_run_and_print_what_they_show(page, example, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs", ignore=shutil.ignore_patterns(".amberdex"))
    if page.name != "README.md":
        monkeypatch.chdir(shutil.copytree(example, tmp_path / "docs/example/.amberdex").parent)
        assert cli("build").status == 0
    for session in blocks(page, "console"):
        for command, *shown in (step.splitlines() for step in f"\n{session}".split("\n$ ")[1:]):
            program, *arguments = shlex.split(command)
            if program == "cd":
                monkeypatch.chdir(*arguments)
                continue
            result = cli(*arguments)
            assert result.status == ("No match" in "".join(shown)), (command, result.err)
            printed = steady(result.out + result.err).splitlines()
            assert [line for line in map(steady, shown) if line not in printed] == [], result.out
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
