import json
import shutil
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.project.record import data_folder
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
    assert [json.loads(line)["role"] for line in kept.read_text().splitlines()[2:]] == ["user", "assistant"]
    assert TOKEN not in stored_text(tmp_path / ".amberdex") + stored_text(data_folder())
    assert {path.stat().st_mode & 0o077 for path in (data_folder(), *data_folder().rglob("*"))} == {0}
    for again in ("refresh", "build"):
        assert cli(again).status == 0
        assert placed() == before
    assert ids(amberdex.open().search("bisque", all_scopes=True)) == wanted
    assert cli("publish", "published", "--format", "json").json["private_left_out"] == 2
    kept.unlink()
    assert cli(command).status == 0
    assert [text for text, *_ in placed()] == ["Transcripts."]


def test_a_wrapper_that_an_earlier_release_kept_is_no_lost_message(tmp_path):
    before = start(tmp_path, keeps=True)
    (copy,) = data_folder().rglob("s-*.jsonl")
    wrapper = {"id": "s:u3", "role": "assistant", "text": "No response requested."}
    copy.write_text(copy.read_text() + json.dumps(wrapper) + "\n")
    write(tmp_path, {"talks/s.jsonl": [*TALK, claude("u4", "user", "Fire it slowly.")]})
    assert cli("build", "--format", "json").json["kept_history"] == []
    assert len(placed()) == len(before) + 1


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


LATER = claude("u1", "user", "Fire it slowly.", timestamp="2026-03-02T09:00:00Z")


@pytest.mark.parametrize("left", [[], TALK[:1], TALK[1:], [LATER], "{not json"])
def test_a_transcript_that_loses_messages_loses_none_from_the_index(tmp_path, left):
    before = start(tmp_path, keeps=True)
    write(tmp_path, {"talks/s.jsonl": left})
    shutil.rmtree(tmp_path / ".amberdex")
    for command in ("build", "refresh", "build"):
        assert cli(command).status == 0
        assert placed() == sorted(before + [("Fire it slowly.", "project:kiln", False)] * (left == [LATER]))
    assert cli("build", "--check").status == 0


def test_a_transcript_that_a_rule_now_leaves_out_does_not_come_back_as_its_copy(tmp_path):
    start(tmp_path, keeps=True)
    write(tmp_path, {"talks/.amberdexignore": "s.jsonl"})
    cli("refresh")
    assert [text for text, *_ in placed()] == ["Transcripts."]


def test_history_that_is_switched_on_later_has_what_was_read_before(tmp_path):
    before = start(tmp_path, keeps=False)
    assert not data_folder().exists()
    write(tmp_path, {"amberdex.toml": (tmp_path / "amberdex.toml").read_text().replace("false", "true")})
    cli("refresh")
    (tmp_path / "talks/s.jsonl").unlink()
    cli("refresh")
    assert placed() == before


def test_without_the_setting_nothing_is_kept(tmp_path):
    start(tmp_path, keeps=False)
    (tmp_path / "talks/s.jsonl").unlink()
    cli("build")
    assert "bisque" not in stored_text(tmp_path / ".amberdex")
