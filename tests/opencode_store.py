"""Rows and files as OpenCode writes them."""

from stores import LOGIN, TIME, insert

SCHEMA = f"""
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created, time_archived);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
CREATE TABLE part (id PRIMARY KEY, message_id, data);
CREATE TABLE session_message (id, session_id, type, time_created, data);
CREATE TABLE account (access_token); INSERT INTO account VALUES ('{LOGIN}');
"""


def session(store, id, directory, *, parent=None, archived=None):
    insert(store, "session", id, parent, str(directory), f"Title of {id}", TIME, archived)


def say(store, session, number, role, *parts, **info):
    id = f"{session}_m{number}"
    insert(store, "message", id, session, TIME + number, {"role": role, "time": {"created": TIME + number}, **info})
    for position, part in enumerate(parts):
        insert(
            store, "part", f"{id}_{position}", id, part if isinstance(part, dict) else {"type": "text", "text": part}
        )


def tool(name, status="completed", output="", exit=0, **arguments):
    state = {"status": status, "input": arguments, "output": output, "metadata": {"exit": exit}}
    return {"type": "tool", "tool": name, "state": state}


def tree(id, directory, text):
    return {
        f"storage/session/p/{id}.json": {"id": id, "directory": directory, "title": "Old", "time": {"created": TIME}},
        f"storage/message/{id}/a.json": {"id": f"{id}_m1", "role": "user", "time": {"created": TIME + 1}},
        f"storage/part/{id}_m1/a.json": {"type": "text", "text": text},
        f"storage/session_share/{id}.json": {"text": LOGIN},
    }
