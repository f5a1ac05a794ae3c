"""The decoders of format 2, given bytes that no hash has refused."""

import json
import random
import shutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.format import line_marks
from amberdex._core.format.guide import block_count
from amberdex._core.format.manifest import _build_id, parse_manifest
from amberdex._core.store import checked, local
from mutations import EFFORT, SEED, changed_bytes, changed_value, dumps
from support import cli, manifest, repository, write
from transcripts import claude

OPERATIONS = [
    lambda index: index.search("kiln glaz", mode="lexical"),
    lambda index: index.search('"cools overnight" fire_kiln', path="*"),
    lambda index: index.search(tags=["clay"]),
    lambda index: index.get("kiln.py"),
    lambda index: index.related("kiln.py:2"),
    lambda index: index.pack("wheel", mode="lexical"),
    lambda index: index.sessions(),
    lambda index: index.status(),
]


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """With drafts, commits and an overlay, and tables of several pages."""
    folder, chance = tmp_path_factory.mktemp("fuzz"), random.Random(0)
    records = [{"text": f"wheel {chance.randbytes(40).hex()} kiln.py", "tags": ["clay"]} for _ in range(80)]
    files = {"r.jsonl": records, "kiln.py": "def fire_kiln():\n    return 'cools overnight'\n", "a.md": "glaze"}
    source = repository(folder / "src", files)
    assert cli("build", source, "--out", folder / "index", "--draft", "--commits").status == 0
    write(source, {"a.md": "kiln glaze", "talk.jsonl": [claude("u1", "user", "The wheel?") | {"cwd": str(source)}]})
    assert cli("refresh", "--index", folder / "index").status == 0
    return folder / "index"


@pytest.fixture
def folder(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "index")


def outcomes(folder, first):
    """Of every operation, the code of its error or None. `first` lends its model."""
    try:
        index = amberdex.open(folder)
    except amberdex.UnusableIndex as error:
        return {error.code}
    index._builds.current()._encoder, found = first._builds.current()._encoder, set()
    for operation in OPERATIONS:
        try:
            found.add(json.dumps(operation(index).to_dict()) and None)
        except amberdex.AmberdexError as error:
            found.add(error.code)
    return found


def test_a_changed_table_gives_an_answer_or_a_clear_error(folder, monkeypatch):
    monkeypatch.setattr(checked, "_HASHED_WHOLE_UP_TO", 0)  # as for a large file
    first, chance, seen = amberdex.open(folder), random.Random(SEED), set()
    assert all(operation(first) for operation in OPERATIONS)
    files = [file for part in local.read_manifest(folder).stored for file in part.files.values()]
    assert {file.path.split(".")[1] for file in files} >= {"terms", "postings", "lookups", "drafts"}
    for file in files * 3 * EFFORT:
        path, (offset, size, _) = folder / file.path, file.guide
        good = path.read_bytes()
        directory = min(offset + 8 * block_count(file.guide), offset + size - 1)
        path.unlink()  # a reader may have it mapped
        path.write_bytes(changed_bytes(good, chance, *chance.choice([(0, offset), (directory, offset + size)])))
        seen |= outcomes(folder, first)
        path.unlink()
        path.write_bytes(good)
    assert seen >= {None, "unusable_index"}


def with_true_id(content):
    return json.dumps(content | {"build_id": _build_id(content)})


def test_a_changed_manifest_is_refused_or_means_the_same(folder):
    good, chance = local.read_manifest(folder), random.Random(SEED)
    for _ in range(200 * EFFORT):
        by_value = dumps(changed_value(json.loads(good.raw), chance)).encode()
        for raw in (by_value, changed_bytes(good.raw, chance), good.raw[: chance.randrange(len(good.raw))]):
            with suppress(amberdex.UnusableIndex):
                assert parse_manifest(raw, "It").segments == good.segments
        with suppress(amberdex.UnusableIndex):
            list(parse_manifest(with_true_id(changed_value(json.loads(good.raw), chance)).encode(), "It").files())


def test_a_faulty_writer_s_overlays_give_an_answer_or_a_clear_error(folder):
    first, good, chance, seen = amberdex.open(folder), manifest(folder), random.Random(SEED), set()
    for _ in range(60 * EFFORT):
        content = json.loads(json.dumps(good))
        segment = content["segments"][0]
        segment["order"] = changed_value(segment["order"], chance)
        segment["parts"] = chance.choice([segment["parts"]] * 8 + [segment["parts"][:1], []])
        write(folder, {"manifest.json": with_true_id(content)})
        seen |= outcomes(folder, first)
    assert seen >= {None, "unusable_index"}


@given(st.lists(st.text("ab =\t\ud800é", max_size=40), max_size=30), st.text("ab-é"))
def test_line_marks_come_back_as_they_were_packed(lines, noise):
    marks = line_marks.marks_of(lines)
    assert line_marks.unpacked(line_marks.packed(marks)) == set(marks)
    assert all(mark in noise for mark in line_marks.unpacked(noise))
