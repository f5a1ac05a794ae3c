"""Files of every agent and store, with values of the wrong type, nested too deeply, or cut short."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import amberdex
from more_transcripts import (
    copilot,
    copilot_call,
    copilot_start,
    cursor,
    cursor_folder,
    gemini,
    gemini_call,
    gemini_header,
    qwen,
    qwen_call,
)
from mutations import EFFORT, SEED, changed_bytes, changed_value, dumps
from stores import TIME
from support import build_at, write

DAY = "2026-03-01T09:00:00Z"
EDIT = {"file_path": "b.py", "old_string": "heat = 900", "new_string": "temperature = measure(kiln)"}
PATCH = "*** Begin Patch\n*** Update File: b.py\n+temperature = measure(kiln)\n*** End Patch"
STATE = {
    "status": "completed",
    "input": {"filePath": "b.py", "command": "make"},
    "output": "No.",
    "metadata": {"exit": 1},
}
MEMORY = {"id": "m1", "memory": "Likes tea", "user_id": "al", "categories": ["food"], "metadata": {"via": "kiosk"}}


def node(parent, role, text):
    content = {"content_type": "text", "parts": [text]}
    message = {"author": {"role": role}, "content": content, "create_time": 1.7e9, "metadata": {}, "recipient": "all"}
    return {"message": message, "parent": parent}


def bubble(name, result, **arguments):
    return {"type": 2, "toolFormerData": {"name": name, "status": "completed", "params": arguments, "result": result}}


FILES = {
    ".gemini/tmp/kiln/chats/session-a.jsonl": [
        gemini_header(),
        gemini("1", "user", [{"text": "Why cold?"}]),
        gemini("2", "gemini", "No gas.", gemini_call("replace", **EDIT)),
        gemini("3", "gemini", "", gemini_call("run_shell_command", "Output: No.\nExit Code: 2", command="make")),
        gemini("4", "user", "Again?"),
        {"$rewindTo": "4"},
        {"$set": {"summary": "Cold kiln", "messages": [gemini("1", "user", "Why cold?")]}},
    ],
    ".gemini/tmp/kiln/chats/session-b.json": gemini_header("old") | {"messages": [gemini("5", "user", "Earlier")]},
    ".qwen/projects/-src-kiln/chats/q.jsonl": [
        qwen("1", "user", "Which cone?"),
        *qwen_call("a", "edit", **EDIT),
        *qwen_call("b", "run_shell_command", "Output: No.\nExit Code: 2", command="make"),
        qwen("2", "system", subtype="custom_title", systemPayload={"customTitle": "Cones"}),
    ],
    ".copilot/session-state/c/events.jsonl": [
        copilot_start(),
        copilot("1", "user.message", content="Which clay?"),
        *copilot_call("a", "apply_patch", PATCH),
        *copilot_call("b", "bash", {"command": "make"}, "No.\n<exited with exit code 2>"),
        copilot("2", "assistant.message", content="Stoneware."),
    ],
    f"{cursor_folder('/src/kiln')}/k/k.jsonl": [
        cursor("user", "<user_query>\nWhich slip?\n</user_query>"),
        cursor("assistant", "White.", Read={"path": "a.py"}, StrReplace={"path": "b.py", **EDIT}, ApplyPatch=PATCH),
    ],
    "chatgpt/conversations.json": [
        {"id": "gpt", "title": "Glazes", "create_time": 1.7e9, "is_archived": False, "current_node": "n2"}
        | {"mapping": {"n1": node(None, "user", "Which glaze?"), "n2": node("n1", "assistant", "Celadon.")}}
    ],
    "claude/conversations.json": [
        {
            "uuid": "chat",
            "name": "Oxides",
            "created_at": DAY,
            "chat_messages": [
                {"uuid": "1", "sender": "human", "text": "Which?", "attachments": [{"extracted_content": "Pasted."}]},
                {"uuid": "2", "sender": "assistant", "created_at": DAY, "parent_message_uuid": "1"}
                | {"content": [{"type": "text", "text": "Iron."}, {"type": "tool_use", "name": "a", "input": {}}]},
            ],
        }
    ],
    "claude/projects.json": [
        {"uuid": "p", "name": "Kiln", "is_starter_project": False, "prompt_template": "Use cones."}
        | {"docs": [{"filename": "log.md", "content": "Fired twice."}]}
    ],
    "claude/memories.json": [{"conversations_memory": "Is a potter.", "project_memories": {"p": "Fires weekly."}}],
    ".beads/issues.jsonl": [
        {"id": "bd-1", "title": "Slow", "issue_type": "bug", "priority": 1, "created_at": DAY, "status": "open"}
        | {"labels": ["cli"], "dependencies": [{"depends_on_id": "bd-2", "type": "supersedes"}]}
        | {"description": "Slow export", "comments": [{"text": "Me too"}]},
        {"_type": "memory", "key": "style", "value": "Use tabs"},
    ],
    "mem0.json": {"results": [MEMORY], "relations": [{"source": "al", "relationship": "drinks", "target": "tea"}]},
    "open/memories.json": {
        "export_meta": {},
        "user": {},
        "memories": [{"id": "o1", "content": "Owns a wheel", "state": "active", "app": None, "categories": ["a"]}],
    },
    "memory.jsonl": [
        {"type": "entity", "name": "Till", "entityType": "service", "observations": ["Rounds half up"]},
        {"type": "relation", "from": "Till", "to": "Ledger", "relationType": "depends_on"},
    ],
    "new.ipynb": {
        "nbformat": 4,
        "metadata": {"kernelspec": {"language": "python"}, "language_info": {"name": "python"}},
        "cells": [{"cell_type": "markdown", "source": ["# Churn"]}, {"cell_type": "code", "source": "def f(): 1"}],
    },
    "old.ipynb": {"worksheets": [{"cells": [{"cell_type": "heading", "level": 2, "source": "Old"}]}]},
    "decisions.jsonl": [
        {"id": "D-1", "title": "One queue", "decision": "Share a queue", "rationale": "Two of them reordered refunds"}
        | {"date": DAY, "tags": ["queue"], "options": [{"name": "Two queues", "why_not": "They reorder the refunds"}]}
    ],
    "records.jsonl": [
        {
            "id": "r",
            "text": "Vent it",
            "scope": "s",
            "kind": "message",
            "session": "t",
            "role": "user",
            "status": "Core",
        }
        | {"updated_at": DAY, "supersedes": ["m1"], "edits": {"a.py": "abcd"}, "reads": ["b.py"], "tags": ["a"]}
    ],
    "tree/opencode/storage/session/p/t.json": {"id": "t", "directory": "/src/kiln", "time": {"created": TIME}},
    "tree/opencode/storage/message/t/a.json": {"id": "t1", "role": "user", "time": {"created": TIME}},
    "tree/opencode/storage/part/t1/a.json": {"type": "text", "text": "From the tree"},
}
# Each table's columns, and its rows.
DATABASES = {
    "opencode/opencode.db": {
        "session (id, parent_id, directory, title, time_created, time_archived)": [
            ["oc", None, "/src/kiln", "Shelves", TIME, None]
        ],
        "message (id, session_id, time_created, data)": [
            ["a", "oc", TIME, {"role": "user", "time": {"created": TIME}}],
            ["b", "oc", TIME + 1, {"role": "assistant"}],
        ],
        "part (id, message_id, data)": [
            ["1", "a", {"type": "text", "text": "Which shelf?"}],
            ["2", "b", {"type": "tool", "tool": "edit", "state": STATE}],
            ["3", "b", {"type": "tool", "tool": "bash", "state": STATE}],
        ],
        "session_message (id, session_id, type, time_created, data)": [
            ["c", "oc", "assistant", TIME + 2, {"content": [{"type": "text", "text": "The top one."}]}]
        ],
    },
    "User/globalStorage/state.vscdb": {
        "cursorDiskKV (key, value)": [
            [
                "composerData:x",
                {"name": "Lids", "createdAt": TIME, "fullConversationHeadersOnly": [{"bubbleId": b} for b in "abc"]}
                | {"workspaceIdentifier": {"uri": {"fsPath": "/src/kiln"}}},
            ],
            ["bubbleId:x:a", {"type": 1, "text": "Which lid?", "createdAt": DAY}],
            ["bubbleId:x:b", bubble("search_replace", {}, relativeWorkspacePath="b.py")],
            ["bubbleId:x:c", bubble("run_terminal_cmd", {"output": "KeyError", "exitCodeV2": 1}, command="make")],
            [
                "composerData:y",
                {"conversation": [{"type": 1, "text": "Inline.", "workspaceUris": ["file:///src/kiln"]}]}
                | {"subagentInfo": {"parentComposerId": "x"}},
            ],
        ],
        "ItemTable (key, value)": [["composer.composerHeaders", {"allComposers": [{"composerId": "y"}]}]],
    },
}


def as_cell(value):
    is_plain = value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
    return value if is_plain or (isinstance(value, str) and value != "\ud800") else dumps(value)


def write_sources(folder, chance=None):
    """With `chance`, every file is changed."""
    for name, value in FILES.items():
        value = changed_value(value, chance, chance.randint(1, 3)) if chance else value
        is_lines = name.endswith(".jsonl") and isinstance(value, list)
        write(folder, {name: "".join(dumps(line) + "\n" for line in value) if is_lines else dumps(value, indent=1)})
    for name, tables in DATABASES.items():
        (folder / name).parent.mkdir(parents=True)
        with closing(sqlite3.connect(folder / name, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            for table, rows in tables.items():
                connection.execute(f"CREATE TABLE {table}")
                for row in rows:
                    changed = changed_value(row, chance, chance.randrange(2)) if chance else row
                    cells = [as_cell(cell) for cell in [*changed, None][: len(row)]]
                    connection.execute(f"INSERT INTO {table.split()[0]} VALUES ({','.join('?' * len(row))})", cells)
    for path in (folder / name for name in chance.sample([*FILES, *DATABASES], 2)) if chance else ():
        data = path.read_bytes() or b" "
        path.write_bytes(chance.choice([data[: chance.randrange(len(data))], changed_bytes(data, chance)]))
    return folder


def check(folder, seed):
    shutil.rmtree(folder, ignore_errors=True)
    chance = random.Random(seed)
    source = write(write_sources(folder / "src", chance), {"stays.md": "bystander"})
    report = build_at(source, folder / "index", rules={"tools": chance.random() < 0.5})
    index = amberdex.open(folder / "index")
    assert index.search("bystander", all_scopes=True).hits[0].id == "stays.md"
    everywhere = {"all_scopes": True, "include_archived": True, "limit": 100}
    for result in (index.search(**everywhere), index.sessions(**everywhere)):
        json.dumps(result.to_dict(), allow_nan=False, ensure_ascii=False).encode()
    return report


def test_the_unchanged_files_are_each_read_by_their_own_reader(tmp_path):
    report = build_at(write_sources(tmp_path / "src"), tmp_path / "index", strict=True)
    hits = amberdex.open("index").search(all_scopes=True, limit=100).hits
    assert {hit.path for hit in hits if hit.kind != "code" or hit.path.endswith("nb")} >= {
        name for name in (*FILES, *DATABASES) if "/message/" not in name and "/part/" not in name
    }, report.skipped


def test_no_change_to_a_file_ends_a_build_or_costs_another_file(tmp_path):
    reports = [check(tmp_path / "round", f"{SEED}-{number}") for number in range(12 * EFFORT)]
    assert any(report.faults for report in reports)
