"""Damage to an index in daily use: to its overlays, and to what it remembers about this machine."""

import random
from pathlib import Path

import pytest

import amberdex
from amberdex._core.format.notes import CACHE_FILE
from amberdex._core.store.local import read_manifest
from amberdex_pipeline.project.record import RECORD_FILE, data_folder
from support import cli, contents, ids, placed, write
from transcripts import claude

INDEX = Path(".amberdex")
CONFIG = 'model = "none"\nkeep_history = true\n[[sources]]\npath = "notes"\n'


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def harmed(data, flips):
    """As a crash or a bad disk leaves a file."""
    places = random.Random(0).sample(range(len(data)), min(flips, len(data)))
    return [data[: len(data) // 2], bytes(len(data)), *(flipped(data, place) for place in places)]


@pytest.fixture
def project(tmp_path):
    """With an overlay, a removed file, an added folder and a transcript."""
    files = {"notes/old.md": "kiln old", "notes/stays.md": "glaze", "notes/private.md": "kiln payroll"}
    write(tmp_path, files | {"amberdex.toml": CONFIG, "more/talk.jsonl": [claude("u1", "user", "wheel")]})
    cli("build")
    (tmp_path / "notes/old.md").rename(tmp_path / "notes/new.md")
    assert cli("remove", "notes/private.md").status == cli("add", "more").status == 0
    write(tmp_path, {"notes/new.md": "kiln new"})
    cli("refresh")
    assert any(segment.parts for segment in read_manifest(INDEX).segments)
    return tmp_path


def test_a_damaged_part_is_named_or_not_needed_and_is_never_sent(project):
    expected = placed()
    (segment,) = (segment for segment in read_manifest(INDEX).segments if segment.parts)
    for file in (file for part in segment.parts for file in part.files.values()):
        path, good = INDEX / file.path, (INDEX / file.path).read_bytes()
        for bad in (good[:-1], flipped(good, 20), None):
            path.write_bytes(bad) if bad else path.unlink()
            try:
                assert ids(amberdex.open().search("kiln", all_scopes=True, path="*")) == ["new.md"]
            except amberdex.UnusableIndex as error:
                assert file.path in str(error)
            for command in (["verify"], ["publish", "sent"]):
                result = cli(*command)
                assert (result.status, file.path in result.err) == (3, True)
            assert not Path("sent/manifest.json").exists()
        path.write_bytes(good)
    assert placed() == expected


@pytest.mark.parametrize("part", [0, 1])
@pytest.mark.parametrize("command", ["refresh", "build"])
def test_a_missing_or_flipped_part_is_written_again(project, part, command):
    expected = placed()
    (segment,) = (segment for segment in read_manifest(INDEX).segments if segment.parts)
    path = INDEX / segment.parts[part].files["chunks"].path
    path.unlink() if command == "refresh" else path.write_bytes(flipped(path.read_bytes(), 20))
    assert (cli(command).status, amberdex.open().verify().ok, placed()) == (0, True, expected)


def test_a_damaged_cache_changes_no_answer(project):
    path = INDEX / CACHE_FILE
    good = path.read_bytes()
    places = random.Random(0).sample([place for place, byte in enumerate(good) if byte], 30)
    for number, bad in enumerate([*harmed(good, 0), *(flipped(good, place) for place in (20, 28, 103, *places))]):
        path.write_bytes(bad)
        write(project, {"notes/new.md": f"kiln {number}"})
        commands = (["search", "kiln", "--all-scopes"], ["build", "--check"], ["refresh"], ["status"])
        assert [cli(*command).status for command in commands] == [0, 1, 0, 0]
        assert [text for text, *_ in placed()] == ["glaze", f"kiln {number}", "wheel"]


def test_a_damaged_record_is_refused_since_it_may_have_kept_something_out(project):
    (path,), before = data_folder().glob(f"projects/*/{RECORD_FILE}"), contents(INDEX)
    good = path.read_bytes()
    for bad in (b"", flipped(good, good.index(b"private.md"))):
        path.write_bytes(bad)
        for command in (["refresh"], ["build"], ["build", "notes"], ["add", "more"]):
            result = cli(*command)
            assert (result.status, f"{path} is damaged" in result.err, contents(INDEX)) == (2, True, before)
        assert cli("search", "kiln", "--all-scopes").status == cli("status", "--all-scopes").status == 0
    path.unlink()
    (project / "more/talk.jsonl").unlink()
    assert cli("build", "notes").status == cli("refresh").status == 0
    assert "wheel" in [text for text, *_ in placed()]


def test_a_damaged_line_of_a_kept_conversation_is_named_and_costs_no_other(project):
    write(project, {"more/talk.jsonl": [claude("u1", "user", "wheel"), claude("u2", "assistant", "slip")]})
    cli("refresh")
    (project / "more/talk.jsonl").unlink()
    (path,) = data_folder().rglob("*.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"wheel"', b'"wheel'))
    assert "a kept message is lost" in cli("refresh").err
    assert "slip" in [text for text, *_ in placed()]
