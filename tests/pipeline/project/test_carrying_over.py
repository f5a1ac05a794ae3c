"""What release 1.1 stored is carried over on first use."""

import pytest

import frozen_setup as frozen
from projects import all_that_is_stored, finds, hits, run
from support import git, stored_text


@pytest.fixture
def old_shop(tmp_path, monkeypatch):
    monkeypatch.chdir(shop := frozen.lay_out(tmp_path, monkeypatch))
    return shop


@pytest.mark.parametrize("first", [["search", "marzipan"], ["refresh"], ["build", "."], ["setup"], ["status"]])
def test_it_all_outlives_the_old_index(old_shop, first):
    run(*first)
    assert not (old_shop / ".amberdex/history").exists()
    git(old_shop, "clean", "-xdf")
    run("refresh")
    assert finds(*frozen.FINDABLE, *frozen.REMOVED) == list(frozen.FINDABLE)
    assert [len(hits(word)) for word in (frozen.KEPT, frozen.PRESENT, frozen.CODEX)] == [1, 1, 1]
    assert not any(word in all_that_is_stored(old_shop) for word in frozen.REMOVED)
    entries = run("related", frozen.EDITED_LINE, "--format", "json").json["entries"]
    assert "edited_in" in {entry["relation"] for entry in entries}


def test_its_conversations_are_not_published(old_shop, tmp_path):
    run("publish", tmp_path / "sent")
    sent = stored_text(tmp_path / "sent")
    assert [word for word in (*frozen.FINDABLE, *frozen.REMOVED) if word in sent] == [frozen.PROJECT_FILE]


def test_setup_can_take_its_entries_out(old_shop):
    run("setup", "--remove")
    assert not (old_shop / ".codex").exists() and not (old_shop / ".claude").exists()
    assert not (old_shop.parent / ".claude.json").exists()
    assert finds(frozen.KEPT, frozen.PRESENT, frozen.PROJECT_FILE) == [frozen.PROJECT_FILE]
