import io
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import documents_of, format_of
from amberdex_pipeline.formats.json_stream import items
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from stores import LOGIN, documents
from support import placed, stored_text


def node(role, text, kind="text", **fields):
    return {"author": {"role": role}, "content": {"content_type": kind, "parts": [text]}, **fields}


def chatgpt(id, *messages, **fields):
    mapping = {"n0": {"message": None, "parent": None}}
    for number, message in enumerate(messages, 1):
        message = node("user", message) if isinstance(message, str) else message
        mapping[f"n{number}"] = {"message": message, "parent": f"n{number - 1}"}
    chat = {"title": f"Title of {id}", "create_time": 1.7e9, "mapping": mapping, "current_node": f"n{len(messages)}"}
    return chat | {"id": id} | fields


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return {"export.zip": data.getvalue()}


def texts(folder):
    return [document.text for document in documents(folder)]


@pytest.mark.parametrize("pack", [dict, zipped])
def test_chatgpt_s_shards_give_what_was_shown_and_nothing_personal(build, tmp_path, pack):
    first = chatgpt(
        "a",
        node("user", "Instructions.", metadata={"is_visually_hidden_from_conversation": True}),
        "Which glaze?",
        node("assistant", "Hm.", "thoughts"),
        node("assistant", "search(glaze)", recipient="web"),
        node("tool", "A page."),
        node("assistant", 'Celadon, from \ue200entity\ue202["city","Longquan"]\ue201.\ue200cite\ue202turn0\ue201'),
    )
    first["mapping"]["retry"] = {"message": node("assistant", "Retried."), "parent": "n2"}
    files = {
        "conversations-000.json": json.dumps([first]),
        "conversations-001.json": json.dumps([chatgpt("b", "Put away.", is_archived=True)]),
        "user.json": json.dumps({"email": LOGIN}),
        "chat.html": f"<p>{LOGIN}</p>",
    }
    report = build(pack(files))
    assert placed(tmp_path / "index") == [
        ("Celadon, from Longquan.", "project:src", False),
        ("Put away.", "project:src", True),
        ("Which glaze?", "project:src", False),
    ]
    assert [document.title for document in documents(tmp_path)] == ["Title of a", "Title of a", "Title of b"]
    assert LOGIN not in stored_text(tmp_path / "index")
    assert "user.json" in str(report.skipped)
    assert report.faults == []
    build({}, rules={"tools": True})
    assert {"search(glaze)", "A page."} < set(texts(tmp_path))


@pytest.mark.parametrize("pack", [dict, zipped])
def test_claude_s_export_gives_chats_projects_and_memory(build, tmp_path, pack):
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Celadon."}]
    messages = [
        {"uuid": "1", "sender": "human", "text": "Which glaze?", "attachments": [{"extracted_content": "Pasted."}]},
        {"uuid": "2", "sender": "assistant", "text": "Hm. Celadon.", "content": blocks},
    ]
    project = {"uuid": "p", "name": "Kiln", "is_starter_project": False, "prompt_template": "Use cones."}
    project |= {"creator": {"full_name": LOGIN}, "docs": [{"filename": "log.md", "content": "Fired twice."}]}
    files = {
        "conversations.json": [{"uuid": "a", "name": "Glazes", "chat_messages": messages}],
        "projects.json": [project, project | {"uuid": "q", "is_starter_project": True}],
        "memories.json": [{"conversations_memory": "Is a potter."}],
        "users.json": [{"full_name": LOGIN}],
    }
    assert build(pack({name: json.dumps(value) for name, value in files.items()})).faults == []
    assert [(each.kind, each.title, each.text) for each in documents(tmp_path)] == [
        ("message", "Glazes", "Which glaze?"),
        ("message", "Glazes", "Celadon."),
        ("memory", "Claude's memory of chats", "Is a potter."),
        ("note", "Kiln", "Use cones."),
        ("note", "Kiln: log.md", "Fired twice."),
    ]
    assert LOGIN not in stored_text(tmp_path / "index")
    build({}, rules={"tools": True})
    assert "Pasted." in texts(tmp_path)


def test_of_two_exports_the_later_copy_of_each_chat_counts(build, tmp_path):
    older = [chatgpt("a", "Typo."), chatgpt("b", "Deleted since."), chatgpt("c", "Archived since.")]
    newer = [chatgpt("a", "Mended.", update_time=1.8e9), chatgpt("c", "Archived since.", is_archived=True)]
    build({"1/conversations.json": json.dumps(older), "2/conversations.json": json.dumps(newer)})
    found = [(text, archived) for text, _, archived in placed(tmp_path / "index")]
    assert found == [("Archived since.", True), ("Deleted since.", False), ("Mended.", False)]


def test_ordinary_files_of_the_same_names_stay_files(build, tmp_path):
    build({"conversations.json": '[{"settings": {"mapping": {}, "create_time": 1}}]', "user.json": '{"a": "b"}'})
    assert [document.kind for document in documents(tmp_path)] == ["code", "code"]


def test_a_broken_export_is_refused_and_not_read_as_a_plain_file(build):
    report = build({"conversations.json": "// saved\n" + json.dumps([chatgpt("a", "Hidden.")])})
    assert report.documents == 0
    assert "not valid JSON" in report.faults[0]


def test_a_zip_bomb_is_refused_and_a_file_that_is_cut_short_keeps_its_start(build, tmp_path):
    whole = json.dumps([chatgpt("a", "Kept."), chatgpt("b", "Lost.")])
    report = build(zipped({"conversations.json": whole + " " * 4 * limits.MIB}) | {"cut.json": whole[:-40]})
    assert texts(tmp_path) == ["Kept."]
    assert "item 2" in report.faults[0]
    assert "200 times" in report.faults[1]


def test_an_export_is_never_in_memory_whole(tmp_path, monkeypatch):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([chatgpt(str(number), "glaze " * 20_000) for number in range(250)]))
    format_of(SourceFile(path, path.name, Source(tmp_path), Report()))  # loads the encodings' models
    file = SourceFile(path, path.name, Source(tmp_path), Report())
    tracemalloc.start()
    count = sum(1 for _ in documents_of(file, format_of(file)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 250
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("text", ['[{"a": ' + "[" * 100_000, '[{"a": "' + "x" * 3_000_000], ids=["depth", "size"])
def test_an_item_past_a_limit_is_refused(text, monkeypatch):
    monkeypatch.setattr(limits, "CONVERSATION_CHARS", 2 * limits.MIB)
    with pytest.raises(Unreadable, match="over the limit"):
        list(items(iter([text])))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text('\\"u d83😀\ud83dé', max_size=8), max_size=4), st.integers(1, 9))
def test_streaming_gives_the_same_texts_wherever_blocks_end(words, size):
    text = json.dumps([{"text": word} for word in words])
    blocks = (text[start : start + size] for start in range(0, len(text), size))
    assert [item["text"] for item in items(blocks)] == [word.replace("\ud83d", "\ufffd") for word in words]
