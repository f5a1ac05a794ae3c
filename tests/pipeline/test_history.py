import json
from pathlib import Path

import pytest

import amberdex
from support import cli, ids, placed, stored_text, write
from transcripts import claude

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
TALK = [claude("u1", "user", f"Why did the glaze crawl? Use {TOKEN}"), claude("u2", "assistant", "Dusty bisque.")]


def start(folder, *, keeps):
    config = f'keep_history = {str(keeps).lower()}\nmodel = "none"\n[[sources]]\npath = "talks"\n'
    write(folder, {"amberdex.toml": config, "talks/s.jsonl": TALK, "talks/readme.md": "Transcripts."})
    assert cli("build").status == 0
    return placed()


@pytest.mark.parametrize("command", ["refresh", "build"])
def test_a_deleted_transcript_stays_as_redacted_records_until_they_are_deleted(tmp_path, command):
    before, wanted = start(tmp_path, keeps=True), ids(amberdex.open().search("bisque", all_scopes=True))
    (tmp_path / "talks/s.jsonl").unlink()
    (kept,) = map(Path, cli(command, "--format", "json").json["kept_history"])
    assert [json.loads(line)["role"] for line in kept.read_text().splitlines()] == ["user", "assistant"]
    assert TOKEN not in stored_text(tmp_path / ".amberdex")
    for again in ("refresh", "build"):
        assert cli(again).status == 0
        assert placed() == before
    assert ids(amberdex.open().search("bisque", all_scopes=True)) == wanted
    assert "private" in cli("publish", "published").err
    kept.unlink()
    assert cli(command).status == 0
    assert [text for text, *_ in placed()] == ["Transcripts."]


def test_a_transcript_that_comes_back_is_there_once(tmp_path):
    before = start(tmp_path, keeps=True)
    (tmp_path / "talks/s.jsonl").unlink()
    cli("refresh")
    write(tmp_path, {"talks/s.jsonl": TALK})
    assert cli("refresh", "--format", "json").json["warnings"] == []
    assert placed() == before


def test_a_transcript_that_was_moved_or_removed_on_purpose_is_not_kept(tmp_path):
    start(tmp_path, keeps=True)
    (tmp_path / "talks/s.jsonl").rename(tmp_path / "talks/t.jsonl")
    assert cli("refresh", "--format", "json").json["kept_history"] == []
    assert cli("remove", "talks/t.jsonl", "--format", "json").json["kept_history"] == []
    assert [text for text, *_ in placed()] == ["Transcripts."]


def test_without_the_setting_nothing_is_kept(tmp_path):
    start(tmp_path, keeps=False)
    (tmp_path / "talks/s.jsonl").unlink()
    cli("build")
    assert "bisque" not in stored_text(tmp_path / ".amberdex")
