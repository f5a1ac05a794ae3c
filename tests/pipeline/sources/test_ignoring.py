"""Which files there are: git's list in a repository, and the same list from its patterns elsewhere."""

import random
import shutil

import pytest

import amberdex
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.sources.decision import Outcome
from amberdex_pipeline.sources.declared import Sources
from amberdex_pipeline.sources.walk import decisions
from support import build_at, cli, everything, git, repository, write

FOLDERS = ("", "a/", "b/", "a/a/", "a/b/", "a/b/c d/", "b/x.md/")
NAMES = ("x.md", "y.csv", "b", "#z", "é.py")
SEGMENTS = ("a", "b", "c d", "*", "*", "**", "*.md", "*.csv", "x.*", "?.md", "[ab]", "[!a]*", "\\#z", "é.py")


def found(root, **rules):
    report = Report()
    every = decisions(Sources(Config((Source(root, **rules),)), report), root / "index", report)
    return {decision.relative for decision in every if decision.outcome is Outcome.READ}


def listed(root):
    names = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return {name for name in names if name and not name.endswith(".gitignore")}


def indexed(tmp_path):
    return {document.id for document in everything(amberdex.open(tmp_path / "index"))}


def pattern(chance):
    body = "/".join(chance.choices(SEGMENTS, k=chance.choice([1, 1, 2, 3])))
    return chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]) + body + chance.choice(["", "", "/", " "])


@pytest.mark.parametrize("seed", range(4))
def test_our_matching_is_git_s(tmp_path, seed):
    chance = random.Random(seed)
    paths = [folder + name for folder in FOLDERS for name in NAMES if f"{folder}{name}/" not in FOLDERS]
    plain, checkout = (write(tmp_path / name, dict.fromkeys(paths, "x")) for name in ("plain", "checkout"))
    git(checkout, "init", "--quiet")
    outcomes = set()
    for _ in range(60):
        rules = {folder: [pattern(chance) for _ in range(chance.randrange(5))] for folder in ("", "a/")}
        for root in (plain, checkout):
            write(root, {f"{folder}.gitignore": "\n".join(lines) for folder, lines in rules.items()})
        expected = listed(checkout)
        assert found(plain) == found(checkout) == expected, rules
        write(plain, {".gitignore": "", "a/.gitignore": ""})
        write(checkout, {"a/.gitignore": ""})
        assert found(plain, exclude=tuple(rules[""])) == listed(checkout), rules
        outcomes.add(len(expected))
    assert len(outcomes) > 10


def test_every_ignore_file_of_git_counts_and_a_tracked_file_stays(tmp_path):
    source = repository(tmp_path / "src", {"tracked.log": "x", "a.md": "x", "gone.md": "x"})
    write(tmp_path, {".config/git/ignore": "mine.md"})
    write(source, {".gitignore": "*.log", ".git/info/exclude": "local/", ".amberdexignore": "!*.log"})
    write(source, dict.fromkeys(["new.log", "mine.md", "local/b.md", "new.md"], "x"))
    (source / "gone.md").unlink()
    (source / "empty").mkdir()
    assert build_at(source, tmp_path / "index").ignored == 3
    assert indexed(tmp_path) == {"a.md", "new.md", "tracked.log"}


def test_a_submodule_is_read_and_other_checkouts_are_reported(tmp_path):
    source = repository(tmp_path / "src", {"a.md": "x"})
    library = repository(tmp_path / "library", {"b.md": "x", ".gitignore": "*.log"})
    git(source, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(source, "worktree", "add", "trees/x")
    repository(source / "clone", {"c.md": "x"})
    write(source, {"lib/a.log": "x"})
    report = build_at(source, tmp_path / "index")
    assert indexed(tmp_path) == {".gitmodules", "a.md", "lib/b.md"}
    assert [entry["path"] for entry in report.skipped] == ["clone", "trees/x"]


def test_repositories_in_a_plain_folder_are_listed_by_git_and_read_once(tmp_path):
    shop = repository(tmp_path / "src/shop", {"a.md": "x"})
    write(shop, {".git/info/exclude": "b.md", "b.md": "x"})
    git(shop, "worktree", "add", "../shop-fix")
    build_at(tmp_path / "src", tmp_path / "index")
    assert indexed(tmp_path) == {"shop/a.md"}


def test_a_subfolder_has_git_s_list_unless_it_is_itself_ignored(tmp_path):
    rules = "docs/**\n!docs/a.md\nscratch/\n"
    source = repository(tmp_path / "src", {".gitignore": rules} | dict.fromkeys(["docs/a.md", "docs/b.md"], "x"))
    write(source, {"scratch/c.md": "x", "scratch/d.md": "x", "scratch/.gitignore": "d.md"})
    assert (found(source / "docs"), found(source / "scratch")) == ({"a.md"}, {"c.md"})


def test_a_hook_s_variables_do_not_point_git_elsewhere(tmp_path, monkeypatch):
    source, other = (repository(tmp_path / name, {f"{name}.md": "x"}) for name in ("src", "other"))
    write(source, {".git/info/exclude": "b.md", "b.md": "x"})
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert found(source) == {"src.md"}


def test_without_git_the_ignore_files_still_hold_and_the_build_says_so(tmp_path, monkeypatch):
    source = repository(tmp_path / "src", {".gitignore": "b.md", "a.md": "x", "b.md": "x"})
    write(source, {".git/info/exclude": "c.md", "c.md": "x"})
    monkeypatch.setenv("PATH", "")
    assert "git cannot be run" in build_at(source, tmp_path / "index").warnings[0]
    assert indexed(tmp_path) == {"a.md"}


def test_git_takes_nothing_of_the_default_index(tmp_path, monkeypatch):
    monkeypatch.chdir(source := repository(tmp_path / "src", {"a.md": "x"}))
    assert cli("build", "--model", "none").status == 0
    assert git(source, "status", "--porcelain") == ""
    shutil.rmtree(".amberdex")
    cli("build", "--model", "none", "--out", "site")
    added = git(source, "status", "--porcelain", "--untracked-files")
    assert ("site/manifest.json" in added, "local" in added) == (True, False)
