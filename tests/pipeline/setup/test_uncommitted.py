"""Setup has git ignore no file of the user's, and leaves this machine's paths in none that can be committed."""

import json
from pathlib import Path

import pytest

from support import cli, git, repository, scratch_home, write

SETTINGS, GEMINI = ".claude/settings.local.json", ".gemini/settings.json"
FILES = {
    "claude-code": SETTINGS,
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": GEMINI,
    "qwen": ".qwen/settings.json",
}
every_file = pytest.mark.parametrize(("agent", "name"), FILES.items())


@pytest.fixture
def shop(tmp_path, monkeypatch):
    home = scratch_home(tmp_path, monkeypatch)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.chdir(repository(home / "shop", {"amberdex.toml": 'model = "none"\n', "a.md": "A shop."}))
    return home / "shop"


def setup(agent, *flags):
    result = cli("setup", "--agent", agent, *flags)
    assert result.status == 0, result.err
    return result


def own(name):
    return "# Mine.\n" if name.endswith(".toml") else '{"theme": "mine"}\n'


def addable(checkout):
    """What `git add --all` would take, with its text."""
    names = git(checkout, "ls-files", "--others", "--exclude-standard").splitlines()
    return {name: (checkout / name).read_text() for name in names if (checkout / name).is_file()}


def add_a_setting(file):
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permissions": {"allow": ["Read(/home/me)"]}}))


def rules(checkout):
    return checkout / ".git/info/exclude"


def hide_as_the_last_release_did(checkout, name):
    rules(checkout).write_text(f"# amberdex setup: this file has paths of this machine\n/{name}\n")


@every_file
def test_the_users_file_stays_in_gits_sight_until_they_follow_the_remedy(shop, agent, name):
    write(shop, {name: own(name)})
    assert f"add `/{name}` to ~/shop/.git/info/exclude" in setup(agent).err
    assert addable(shop) == {name: own(name)}
    rules(shop).write_text(f"/{name}\n")
    assert not setup(agent).err and str(shop) in (shop / name).read_text()
    setup(agent, "--remove")
    assert (shop / name).read_text() == own(name) and rules(shop).read_text() == f"/{name}\n"


@every_file
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_file_that_a_gitignore_asks_for_is_not_written(shop, agent, name, is_nested):
    repository(shop, {f"{Path(name).parent}/.gitignore": "!*\n"} if is_nested else {".gitignore": f"!{name}\n"})
    assert "`!` rule" in setup(agent).err
    assert not (shop / name).exists()


@pytest.mark.parametrize("file", [".config/git/ignore", ".gitignore", "shop/.git/info/exclude"])
def test_rules_outside_the_project_are_heeded_or_outranked(shop, file):
    write(shop.parent, {file: f"**/{SETTINGS}\n!{GEMINI}\n", f"shop/{SETTINGS}": own(SETTINGS)})
    if file == ".gitignore":
        git(shop, "config", "core.excludesFile", "~/.gitignore")
    assert not setup("gemini", "--agent", "claude-code").err
    assert all(str(shop) in (shop / name).read_text() for name in (SETTINGS, GEMINI)) and not addable(shop)


@pytest.mark.parametrize("place", ["shop", "dotfiles"])
@pytest.mark.parametrize("link", [GEMINI, ".gemini"])
@pytest.mark.parametrize("state", ["committed", "untracked", "empty"])
def test_a_link_is_judged_by_where_it_leads(shop, place, link, state):
    owner, text = repository(shop.parent / place, {}), "" if state == "empty" else own(GEMINI)
    (repository if state == "committed" else write)(owner, {"conf/settings.json": text})
    (shop / link).parent.mkdir(exist_ok=True)
    (shop / link).symlink_to(owner / ("conf/settings.json" if link == GEMINI else "conf"))
    setup("gemini")
    assert link in git(shop, "ls-files", "--others", "--exclude-standard").splitlines()
    assert (str(shop) in (shop / GEMINI).read_text()) == (state == "empty")
    assert ("conf/settings.json" in addable(owner)) == (state == "untracked")


def test_the_users_file_in_another_worktree_is_not_hidden(shop):
    git(shop, "worktree", "add", "--quiet", tree := shop.parent / "hotfix")
    write(tree, {GEMINI: own(GEMINI)})
    assert "hotfix" in setup("gemini").err
    assert addable(tree) == {GEMINI: own(GEMINI)} and not addable(shop)


def test_a_rule_stays_as_long_as_a_worktree_needs_it_and_no_longer(shop, monkeypatch):
    git(shop, "worktree", "add", "--quiet", tree := shop.parent / "hotfix")
    for flags in ([], ["--no-hook"]):
        for checkout in (shop, tree):
            monkeypatch.chdir(checkout)
            setup("claude-code", *flags)
            assert not addable(shop) and not addable(tree)
    assert "amberdex" not in rules(shop).read_text()


@pytest.mark.parametrize("agent", ["claude-code", "gemini"])
def test_a_file_that_grew_while_hidden_stays_hidden(shop, agent):
    setup(agent)
    add_a_setting(file := shop / FILES[agent])
    assert not setup(agent).err
    assert "Keep ignoring" in setup(agent, "--remove").out
    setup(agent, "--remove")
    assert "permissions" in file.read_text() and "amberdex" not in file.read_text() and not addable(shop)
    assert not setup(agent).err and "amberdex" in file.read_text()


@every_file
@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_a_file_of_the_users_that_an_earlier_setup_hid_is_given_back(shop, agent, name, flags):
    write(shop, {name: own(name), ".git/info/exclude": name})
    setup(agent, *["--no-hook"] * (agent != "claude-code"))
    hide_as_the_last_release_did(shop, name)
    setup(agent, *flags, "--dry-run")
    assert not addable(shop)
    setup(agent, *flags)
    assert addable(shop) == {name: own(name)}


def test_an_earlier_rule_is_no_reason_to_take_the_hook_out_of_a_file_that_is_ignored_anyway(shop):
    write(shop.parent, {".config/git/ignore": f"**/{SETTINGS}\n", f"shop/{SETTINGS}": own(SETTINGS)})
    setup("claude-code")
    hide_as_the_last_release_did(shop, SETTINGS)
    assert not setup("claude-code").err
    assert str(shop) in (shop / SETTINGS).read_text() and not addable(shop)


@pytest.mark.parametrize("is_committed", [False, True])
def test_an_earlier_entry_that_can_be_committed_is_taken_out(shop, is_committed):
    setup("gemini")
    (repository if is_committed else write)(shop, {".gitignore": f"!{GEMINI}\n"})
    assert "Take this machine's paths out" in setup("gemini").out
    assert not (shop / GEMINI).exists() and "amberdex" not in rules(shop).read_text()
