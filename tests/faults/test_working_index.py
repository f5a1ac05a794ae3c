"""Damage to an index in daily use: to its overlays, and to what it remembers about this machine."""

import random
import shutil
from pathlib import Path

import pytest

import amberdex
from amberdex._format.local import LOCAL_FOLDER, STATE_FILE, is_damaged, read_local_record
from amberdex._store.local import read_manifest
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


def test_a_damaged_record_changes_no_answer(project):
    for number, name in enumerate(["survey", "stamps", "files", "transcripts", "directories", "read-files"]):
        (path,) = (INDEX / LOCAL_FOLDER).glob(f"{name}.*")
        path.write_bytes(harmed(path.read_bytes(), 4)[number])
        write(project, {"notes/new.md": f"kiln {number}"})
        commands = (["search", "kiln", "--all-scopes"], ["status"], ["build", "--check"], ["refresh"])
        assert [cli(*command).status for command in commands] == [0, 0, 1, 0]
        assert [text for text, *_ in placed()] == ["glaze", f"kiln {number}", "wheel"]


def test_no_flipped_byte_in_a_record_goes_unnoticed(project):
    for path in (INDEX / LOCAL_FOLDER).glob("*.json"):
        assert not is_damaged(INDEX, path.name)
        for bad in harmed(path.read_bytes(), 100):
            path.write_bytes(bad)
            assert (read_local_record(INDEX, path.name), is_damaged(INDEX, path.name)) == ({}, True)


def test_a_damaged_record_of_the_sources_is_refused_since_it_may_have_kept_something_out(project):
    path, before = INDEX / LOCAL_FOLDER / STATE_FILE, contents(INDEX)
    good = path.read_bytes()
    for bad in (b"", flipped(good, good.index(b"private.md"))):
        path.write_bytes(bad)
        for command in (["refresh"], ["build"], ["add", "more"]):
            result = cli(*command)
            assert (result.status, f"{STATE_FILE} is damaged" in result.err, contents(INDEX)) == (2, True, before)
        assert cli("search", "kiln", "--all-scopes").status == cli("status", "--all-scopes").status == 0
    assert cli("build", "notes").status == cli("refresh").status == 0


def test_history_that_cannot_be_kept_is_not_dropped_silently(project):
    (INDEX / LOCAL_FOLDER / "transcripts.json").write_bytes(b"")
    (project / "more/talk.jsonl").unlink()
    assert "transcripts.json was damaged" in cli("refresh").err


def test_a_damaged_vector_that_was_set_aside_is_not_reused(tmp_path):
    source = write(tmp_path / "src", {"a.md": "the kiln cools overnight", "b.md": "glaze"})
    cli("build", source, "--out", "index")
    expected = contents(tmp_path / "index")
    shutil.move("src/a.md", "a.md")
    cli("build", source, "--out", "index")
    (path,) = Path("index", LOCAL_FOLDER).glob("*.retired")
    path.write_bytes(flipped(path.read_bytes(), 301))
    shutil.move("a.md", "src/a.md")
    assert (cli("build", source, "--out", "index").status, contents(tmp_path / "index")) == (0, expected)
