import shutil
import sqlite3
import subprocess
import sys

import pytest

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import sqlite
from amberdex_pipeline.formats.source_file import SourceFile
from opencode_store import SCHEMA, say, session, tool, tree
from stores import LOGIN, TIME, database, documents, insert, refreshed, touches
from support import build_at, contents, placed, stored_text, write


@pytest.fixture
def folder(tmp_path):
    return write(
        tmp_path / "opencode", {"auth.json": {"key": LOGIN}, "mcp-auth.json": {"a": LOGIN}, "log/a.log": LOGIN}
    )


@pytest.fixture
def store(folder):
    connection = database(folder / "opencode.db", SCHEMA)
    yield connection
    connection.close()


def test_each_session_has_its_own_title_scope_and_archive_state(store, folder, tmp_path):
    session(store, "a", "/work/kiln")
    session(store, "b", "/work/loom", archived=TIME)
    session(store, "c", "/tmp/elsewhere", parent="a")
    hidden = ({"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "Injected.", "synthetic": True})
    say(store, "a", 1, "user", "Why cone six?", *hidden, summary={"title": "Cones"})
    say(store, "a", 2, "assistant", "A recap.", summary=True)
    say(store, "b", 1, "user", "Warp first.")
    say(store, "c", 1, "assistant", "Found the cones.")
    assert refreshed(folder).faults == []
    assert placed(tmp_path / "index") == [
        ("Found the cones.", "project:kiln", False),
        ("Warp first.", "project:loom", True),
        ("Why cone six?", "project:kiln", False),
    ]
    assert [document.title for document in documents(tmp_path)] == ["Title of a", "Title of b", "Title of c"]
    assert LOGIN not in stored_text(tmp_path / "index")


def test_a_source_of_one_project_keeps_nothing_of_the_others(store, folder, tmp_path):
    for id, project in (("a", "loom"), ("b", "kiln"), ("c", "loom")):
        session(store, f"{id}{project}", write(tmp_path / project, {}))
        say(store, f"{id}{project}", 1, "user", f"About the {project}, {id}.")
    insert(store, "part", "broken", "cloom_m1", "{loom")
    write(folder, tree("ses_old", str(tmp_path / "loom"), "An old loom."))
    report = refreshed(folder, project=tmp_path / "kiln")
    assert placed(tmp_path / "index") == [("About the kiln, b.", "project:kiln", False)]
    assert report.faults == []
    assert "loom" not in stored_text(tmp_path / "index")


def test_a_database_that_setup_added_may_have_any_name(store, folder, tmp_path):
    session(store, "a", write(tmp_path / "kiln", {}))
    say(store, "a", 1, "user", "Renamed.")
    store.close()
    renamed = (folder / "opencode.db").rename(tmp_path / "chats.sqlite")
    assert refreshed(renamed, project=tmp_path / "kiln").scopes == {"project:kiln": 1}


def test_the_database_displaces_the_tree_and_a_fork_repeats_nothing(store, folder, tmp_path):
    write(folder, tree("ses_a", "/work/kiln", "Stale.") | tree("ses_b", "/work/kiln", "Only in the tree."))
    for id in ("ses_a", "ses_fork"):
        session(store, id, "/work/kiln")
        say(store, id, 1, "user", "Current.")
    say(store, "ses_fork", 2, "assistant", "Forked.")
    refreshed(folder)
    assert [(each.id, each.text) for each in documents(tmp_path)] == [
        ("ses_a:ses_a_m1", "Current."),
        ("ses_b:ses_b_m1", "Only in the tree."),
        ("ses_fork:ses_fork_m2", "Forked."),
    ]


def test_messages_in_both_kinds_of_table_are_there_once(store, folder, tmp_path):
    session(store, "a", "/work/kiln")
    say(store, "a", 1, "assistant", "Twice.")
    for number, kind, data in (
        (2, "assistant", {"content": [{"type": "text", "text": "Twice."}]}),
        (3, "user", {"text": "Later."}),
        (4, "synthetic", {"text": "Injected."}),
        (5, "assistant", {"content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "Reply."}]}),
    ):
        insert(store, "session_message", f"n{number}", "a", kind, TIME + number, data)
    refreshed(folder)
    assert [document.text for document in documents(tmp_path)] == ["Twice.", "Later.", "Reply."]


def test_a_refresh_notices_the_log_and_changed_parts(store, folder, tmp_path):
    write(folder, tree("ses_b", "/work/kiln", "Before."))
    session(store, "a", "/work/kiln")
    refreshed(folder)
    say(store, "a", 1, "user", "Only in the log.")
    write(folder, {"storage/part/ses_b_m1/a.json": {"type": "text", "text": "After."}})
    refreshed(folder)
    write(folder, {"storage/part/ses_b_m1/b.json": {"type": "text", "text": "More."}})
    refreshed(folder)
    assert [document.text for document in documents(tmp_path)] == ["Only in the log.", "After.\nMore."]


@pytest.mark.parametrize("state", ["closed", "crashed", "without its index", "in use"])
def test_nothing_is_written_beside_a_database(store, folder, tmp_path, state):
    session(store, "a", "/work/kiln")
    say(store, "a", 1, "user", "Pending.")
    if state == "closed":
        store.close()
    copy = shutil.copytree(folder, tmp_path / "a #?% copy")
    if state == "without its index":
        (copy / "opencode.db-shm").unlink()
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM part'); print(); input()"
    command = [sys.executable, "-uc", script if state == "in use" else "print(); input()", copy / "opencode.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        before = contents(copy)
        report = build_at(copy, tmp_path / "index")
        after = contents(copy)
        program.communicate(b"\n")
    assert (report.documents, report.faults) == (1, [])
    assert after == before


def test_other_tables_cannot_be_read(store, folder):
    file = SourceFile(folder / "opencode.db", "opencode.db", Source(folder), Report())
    with sqlite.opened(file, file.path, ("session",)) as opened, pytest.raises(sqlite3.DatabaseError):
        opened.rows("SELECT access_token FROM account")


def test_files_and_failures_are_kept_and_output_only_with_tools(store, folder, tmp_path):
    session(store, "a", "/work/kiln")
    say(store, "a", 1, "user", "Mend it.")
    calls = (
        tool("read", filePath="a.py", output="Its contents."),
        tool("edit", filePath="b.py", oldString="x", newString="y"),
        tool("edit", "error", filePath="refused.py"),
        tool("apply_patch", patchText="*** Add File: c.py\n+z"),
        tool("bash", output="KeyError: glaze", exit=1, command="pytest"),
    )
    say(store, "a", 2, "assistant", *calls)
    assert touches(folder) == [("a:a_m1", "a.py", False), ("a:a_m1", "b.py", True), ("a:a_m1", "c.py", True)]
    refreshed(folder)
    assert [each.text for each in documents(tmp_path)] == ["Mend it.", "$ pytest\nKeyError: glaze"]
    refreshed(folder, tools=True)
    assert len(documents(tmp_path)) == 6
    assert "Its contents." in stored_text(tmp_path / "index")


def test_damage_is_reported_and_costs_only_its_part(store, folder):
    session(store, "a", "/work/kiln")
    say(store, "a", 1, "user", "Whole.")
    insert(store, "part", "p9", "a_m1", "{cut")
    write(folder, tree("ses_b", "/work/kiln", "Old.") | {"storage/part/ses_b_m1/b.json": "{cut"})
    write(folder, {"opencode-beta.db": b"SQLite format 3\0" + b"x" * 200})
    report = refreshed(folder)
    assert report.documents == 2
    for fault, name in zip(report.faults, ("opencode-beta.db", "row p9", "part/ses_b_m1/b.json"), strict=True):
        assert name in fault


def test_history_keeps_every_session_of_a_deleted_database(store, folder, tmp_path):
    for id in ("kiln", "loom"):
        session(store, id, f"/work/{id}")
        say(store, id, 1, "user", f"About the {id}.")
    store.close()
    build_at(folder, tmp_path / "index", keep_history=True)
    before = placed(tmp_path / "index")
    (folder / "opencode.db").rename(folder / "opencode.db.bak")
    shutil.rmtree(folder / "log")
    build_at(folder, tmp_path / "index", keep_history=True)
    assert placed(tmp_path / "index") == before
