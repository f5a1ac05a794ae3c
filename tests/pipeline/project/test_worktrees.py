"""A worktree has its own code and the repository's conversations."""

import json
import os
from pathlib import Path

import pytest

import amberdex
from projects import finds, hits, hook_says, run, talk
from support import git, write


def branch_off(repository, folder):
    git(repository, "worktree", "add", "--quiet", "-b", "fix", folder)
    return write(folder, {"README.md": "The checkout refunds a gondola payment.\n"})


@pytest.mark.parametrize("place", ["../fix", ".claude/worktrees/fix"])
@pytest.mark.parametrize("first", [None, "refresh", "build", "setup", "status"])
def test_every_command_means_the_worktree(shop, monkeypatch, place, first):
    talk(shop, "kumquat")
    run("setup")
    run("remove", "plans.md")
    tree = branch_off(shop, (shop / place).resolve())
    talk(tree, "pelican")
    monkeypatch.chdir(write(tree / "src", {}))
    with pytest.raises(amberdex.UnusableIndex):
        amberdex.open()
    if first:
        run(first)
    assert finds("gondola", "marzipan", "zanzibar", "kumquat", "pelican") == ["gondola", "kumquat", "pelican"]
    assert {hit["scope"] for word in ("gondola", "kumquat") for hit in hits(word)} == {"project:shop"}
    monkeypatch.chdir(shop)
    run("refresh")
    assert finds("gondola", "marzipan", "pelican") == ["marzipan", "pelican"]
    git(shop, "worktree", "remove", "--force", tree)
    git(shop, "clean", "-xdf")
    run("refresh")
    assert finds("pelican") == ["pelican"]


def test_the_main_checkout_s_hook_answers_from_the_worktree(shop, home):
    run("setup")
    tree = branch_off(shop, home / "fix")
    assert "refunds a gondola" in hook_says(shop, "checkout refunds a gondola payment", tree)
    assert "marzipan" not in hook_says(shop, "checkout retries a marzipan payment", tree)
    assert "marzipan" in hook_says(shop, "checkout retries a marzipan payment", shop)


@pytest.mark.parametrize("command", ["refresh", "build"])
def test_what_is_shared_is_not_embedded_again(shop, home, monkeypatch, command):
    write(shop, {"amberdex.toml": "", "more.md": "Glaze dries."})
    git(shop, "add", "--all")
    git(shop, "commit", "--quiet", "--message", "More")
    talk(shop, "kumquat")
    run("setup")
    run("build")
    monkeypatch.chdir(branch_off(shop, home / "fix"))
    report = run(command, "--format", "json").json
    assert (report["embedded"], report["draft_vectors"]) == (1, 0)


def test_a_config_that_only_the_main_checkout_has_holds_in_the_worktree(shop, home, monkeypatch):
    git(shop, "rm", "--quiet", "--cached", "amberdex.toml")
    git(shop, "commit", "--quiet", "--message", "Mine alone")
    write(shop, {"amberdex.toml": 'model = "none"\n[[sources]]\npath = "."\nexclude = ["plans.md"]\n'})
    run("build")
    monkeypatch.chdir(branch_off(shop, home / "fix"))
    assert finds("gondola", "zanzibar") == ["gondola"]


@pytest.mark.parametrize("layout", ["store.git", "store/.bare", "relative"])
def test_other_layouts_of_worktrees(shop, home, monkeypatch, layout):
    holder = shop if layout == "relative" else home / layout
    if layout != "relative":
        git(home, "clone", "--quiet", "--bare", shop, holder)
    tree, other = branch_off(holder, home / "fix"), home / "other"
    git(holder, "worktree", "add", "--quiet", "-b", "other", other)
    for pointer in shop.glob(".git/worktrees/*/gitdir"):  # as with worktree.useRelativePaths
        link = Path(pointer.read_text().strip())
        pointer.write_text(os.path.relpath(link, pointer.parent))
        link.write_text(f"gitdir: {os.path.relpath(pointer.parent, link.parent)}")
    talk(other, "kumquat")
    other.rename(home / "gone")
    talk(tree, "pelican")
    monkeypatch.chdir(tree)
    run("setup")
    assert finds("gondola", "kumquat", "pelican") == ["gondola", "kumquat", "pelican"]
    ((folder, entry),) = json.loads((home / ".claude.json").read_text())["projects"].items()
    assert Path(folder).is_dir() and Path(entry["mcpServers"]["amberdex"]["args"][4], "manifest.json").exists()
