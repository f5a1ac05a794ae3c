"""Commits as documents, and the files that they name."""

import os
import subprocess

import pytest

from amberdex._core.format.line_marks import marks_of, unpacked
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.live import watch
from file_links import records
from support import cli, contents, git, repository, stored_text, write

RETRY = "def retry_payment(order, attempts):"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    folder = repository(tmp_path / "shop", {"src/pay.py": "def pay(order):\n    pass\n", "README.md": "# Shop\n"})
    monkeypatch.chdir(folder)
    return folder


def commit(folder, message, files=None):
    git(write(folder, files or {}), "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD").strip()


def build(*arguments, out="../index"):
    result = cli("build", *arguments, "--model", "none", "--out", out, "--format", "json")
    assert result.status == 0, result.err
    return result.json


def commits(index="../index"):
    return {row.title: row for row in records(index).values() if row.kind == "commit"}


def test_a_commit_has_its_message_time_and_lines_but_no_secret_or_address(shop):
    message = f"Retry payments\n\nAsk ops@example.com, with {TOKEN}.\n\nSigned-off-by: A B <ab@example.com>"
    secret = f'TOKEN = "{TOKEN}"'
    hash = commit(shop, message, {"src/pay.py": f"{RETRY}\n    pass\n{secret}\n", "src/naïve file.py": "x = 1\n"})
    build("--commits")
    row = commits()["Retry payments"]
    assert (row.id, row.updated_at) == (hash, int(git(shop, "log", "-1", "--format=%at")) * 1000)
    assert list(row.edits) == ["src/naïve file.py", "src/pay.py"]
    assert unpacked(row.edits["src/pay.py"]) & set(marks_of([RETRY, secret])) == set(marks_of([RETRY]))
    stored = stored_text(shop.parent / "index")
    assert "Ask" in stored
    assert not any(text in stored for text in (TOKEN, "example.com", "example.invalid", "Signed-off"))


def test_a_subfolder_has_its_own_commits_under_todays_names(shop):
    commit(shop, "Only the readme", {"README.md": "# The shop\n"})
    git(shop, "mv", "src/pay.py", "src/payments.py")
    commit(shop, "Rename", {"README.md": "# A shop\n"})
    build("src", "--commits")
    assert {title: list(row.edits) for title, row in commits().items()} == {
        "Start": ["src/payments.py"],
        "Rename": ["src/payments.py"],
    }
    assert records("../index")["payments.py"].location == "src/payments.py"


def test_hidden_files_are_not_named_and_their_own_commits_are_left_out(shop):
    hidden = {
        "private/plan.py": "plan = 1\n",
        "old/till.py": "till = 1\n",
        "gone.md": "---\narchived: true\n---\nGone\n",
        "other.md": "---\nscope: project:other\n---\nOther\n",
    }
    config = '[[sources]]\npath = "."\ncommits = true\nexclude = ["private/"]\narchive = ["old/"]\n'
    config += 'allow_scopes = ["project:other"]\n'
    commit(shop, "All of it", hidden | {"src/pay.py": RETRY, ".env": "A=1\n", "amberdex.toml": config})
    for name, text in hidden.items():
        commit(shop, f"Only {name}", {name: text + "\n"})
    build()
    assert {title: list(row.edits) for title, row in commits().items()} == {
        "Start": ["README.md", "src/pay.py"],
        "All of it": ["src/pay.py"],
    }


def test_a_refresh_reads_only_new_commits_and_drops_rewritten_ones(shop):
    for path in shop.rglob("*.*"):
        os.utime(path, (1e9, 1e9))
    build("--commits")
    commit(shop, "First try")
    assert cli("refresh", "--index", "../index", "--format", "json").json["read"] == 1
    git(shop, "commit", "--quiet", "--amend", "--allow-empty", "--message", "Second try")
    git(shop, "mv", "src/pay.py", "src/payments.py")
    commit(shop, "Rename")
    cli("refresh", "--index", "../index")
    build(".", "--commits", out="../clean")
    assert set(commits()) == {"Start", "Second try", "Rename"}
    assert records("../index") == records("../clean")
    build("--no-commits")
    assert not commits()


def test_only_merges_with_a_message_are_kept(shop):
    for branch, message in (("a", ["--no-edit"]), ("b", ["-m", "Merge pull request #1 from x/b\n\nAdd the till"])):
        git(shop, "checkout", "--quiet", "-b", branch)
        commit(shop, f"Work on {branch}", {f"{branch}.py": "x = 1\n"})
        git(shop, "checkout", "--quiet", "-")
        git(shop, "merge", "--quiet", "--no-ff", *message, branch)
    build("--commits")
    assert set(commits()) == {"Start", "Work on a", "Work on b", "Merge pull request #1 from x/b"}


def test_the_users_git_settings_change_nothing(shop):
    commit(shop, "Café", {"src/café.py": f"{RETRY}\n\n    pass\n", ".gitattributes": "*.py diff=shout\n"})
    build(".", "--commits")
    settings = {"diff.external": "false", "diff.shout.textconv": "false", "color.ui": "always", "diff.noprefix": "true"}
    settings |= {"core.quotepath": "false", "log.showSignature": "true", "i18n.logOutputEncoding": "latin1"}
    for setting in (settings | {"core.abbrev": "5", "diff.renames": "copies", "log.showRoot": "false"}).items():
        git(shop, "config", *setting)
    build(".", "--commits", out="../again")
    assert contents(shop.parent / "index") == contents(shop.parent / "again")


def test_limits_and_incomplete_clones_are_reported(shop):
    commit(shop, "Many", {f"many/{n}.py": f"{RETRY} # {n}\n" for n in range(251)})
    write(shop, {"amberdex.toml": '[[sources]]\npath = "."\ncommits = true\nmax_commits = 1\n'})
    assert "Only the newest 1 commits" in " ".join(build()["warnings"])
    assert [(len(row.edits), set(row.edits.values())) for row in commits().values()] == [(251, {""})]
    (shop / "amberdex.toml").unlink()

    git(shop.parent, "clone", "--quiet", "--depth", "1", shop.as_uri(), "shallow")
    assert "shallow clone" in " ".join(build("../shallow", "--commits")["warnings"])
    assert not commits()["Many"].edits
    git(shop.parent / "shallow", "fetch", "--quiet", "--unshallow")
    cli("refresh", "--index", "../index")
    assert len(commits()["Many"].edits) == 251

    git(shop, "config", "uploadpack.allowFilter", "true")
    commit(shop, "Change", {"src/pay.py": RETRY})
    git(shop.parent, "clone", "--quiet", "--filter=blob:none", shop.as_uri(), "partial")
    assert "partial clone" in " ".join(build("../partial", "--commits")["warnings"])
    assert commits()["Start"].edits == {"README.md": "", "src/pay.py": ""}


def test_commits_need_a_repository_and_git(shop, monkeypatch):
    notes = write(shop.parent / "notes", {"a.md": "A note\n"})
    result = cli("build", notes, "--commits", "--model", "none")
    assert result.status and "no git repository" in result.err
    build(notes, "src", "README.md", "--commits", "--scope", "project:shop")
    assert list(commits()["Start"].edits) == ["README.md", "src/pay.py"]
    subprocess.run(["git", "init", "--quiet", notes], check=True)
    assert build(notes, "--commits")["documents"] == 1
    monkeypatch.setenv("PATH", str(notes))
    result = cli("build", ".", "--commits", "--model", "none")
    assert result.status and "git cannot be run" in result.err


def test_the_watch_of_a_subfolder_covers_the_log_of_its_head(shop):
    log = shop.resolve() / ".git/logs/HEAD"
    before = log.read_text()
    commit(shop, "Empty")
    assert log in watch._roots(Config((Source(shop / "src", commits=True),)))
    assert log.read_text() != before
