import pytest

from cursor_store import SCHEMA, at, call, chat
from stores import LOGIN, database, documents, insert, refreshed, touches
from support import placed, stored_text, write
from transcripts import claude


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "User"


@pytest.fixture
def store(folder):
    connection = database(folder / "globalStorage/state.vscdb", SCHEMA)
    yield connection
    connection.close()


def workspace(folder, name, uri, *chats):
    connection = database(folder / f"workspaceStorage/{name}/state.vscdb", SCHEMA)
    insert(connection, "ItemTable", "composer.composerData", {"allComposers": chats})
    connection.close()
    write(folder, {f"workspaceStorage/{name}/workspace.json": {"folder": uri}})


def test_each_chat_finds_its_project_wherever_cursor_noted_it(store, folder, tmp_path):
    chat(store, "a", "Own.", None, {"type": 2, "text": "", "thinking": {"text": "Hm."}}, **at("/work/kiln"))
    insert(store, "cursorDiskKV", "bubbleId:a:unlisted", {"type": 1, "text": "Edited away."})
    chat(store, "b", "By its workspace.")
    chat(store, "c", "By the global list.")
    chat(store, "d", "By its parent.", subagentInfo={"parentComposerId": "b"})
    chat(store, "e", "In two workspaces.")
    chat(store, "f", conversation=[{"type": 1, "text": "Inline.", "workspaceUris": ["file:///work/kiln"]}])
    workspace(folder, "1", "file:///c%3A/work/loom", {"composerId": "b", "isArchived": True}, {"composerId": "e"})
    workspace(folder, "2", "file:///work/kiln", {"composerId": "e"})
    insert(store, "ItemTable", "composer.composerHeaders", {"allComposers": [{"composerId": "c"} | at("/work/dye")]})
    assert refreshed(folder).faults == []
    assert placed(tmp_path / "index") == [
        ("By its parent.", "project:loom", False),
        ("By its workspace.", "project:loom", True),
        ("By the global list.", "project:dye", False),
        ("In two workspaces.", "project:User", False),
        ("Inline.", "project:kiln", False),
        ("Own.", "project:kiln", False),
    ]
    assert LOGIN not in stored_text(tmp_path / "index")


def test_a_source_of_one_project_leaves_out_chats_of_another_or_of_none(store, folder, tmp_path):
    chat(store, "a", "A loom.", **at("/work/loom"))
    chat(store, "b", "A kiln.", **at(write(tmp_path / "kiln", {})))
    chat(store, "c", "Perhaps a loom.")
    refreshed(folder, project=tmp_path / "kiln")
    assert placed(tmp_path / "index") == [("A kiln.", "project:kiln", False)]
    assert "loom" not in stored_text(tmp_path / "index")


def test_a_chat_that_is_a_transcript_too_is_there_once_and_comes_back_from_it(store, folder, tmp_path):
    chat(store, "s", "From the database.")
    write(folder, {"s.jsonl": [claude("u1", "user", "From the transcript.") | {"sessionId": "s", "cwd": "/work/kiln"}]})
    refreshed(folder)
    assert placed(tmp_path / "index") == [("From the database.", "project:kiln", False)]
    store.execute("DELETE FROM cursorDiskKV")
    refreshed(folder)
    assert placed(tmp_path / "index") == [("From the transcript.", "project:kiln", False)]


def test_files_and_failures_are_kept_and_output_only_with_tools(store, folder, tmp_path):
    calls = (
        call("read_file_v2", {"contents": "Its contents."}, targetFile="a.py"),
        call("search_replace", relativeWorkspacePath="b.py"),
        call("edit_file", {"rejected": True}, relativeWorkspacePath="refused.py"),
        call("edit_file", status="error", relativeWorkspacePath="failed.py"),
        call("grep", path="src"),
        call("run_terminal_cmd", {"output": "Passed.", "exitCodeV2": 0}),
        call("run_terminal_cmd", {"output": "KeyError: glaze", "exitCodeV2": 1}, command="pytest"),
    )
    chat(store, "a", "Mend it.", *calls, **at("/work/kiln"))
    assert touches(folder) == [("a:b0", "a.py", False), ("a:b0", "b.py", True)]
    refreshed(folder)
    assert [document.text for document in documents(tmp_path)] == ["Mend it.", "$ pytest\nKeyError: glaze"]
    refreshed(folder, tools=True)
    assert "Its contents." in stored_text(tmp_path / "index")
