"""Rows as Cursor writes them."""

import json

from stores import LOGIN, TIME, insert

SCHEMA = f"""
CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB);
CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB);
INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', '{LOGIN}');
INSERT INTO cursorDiskKV VALUES ('agentKv:blob', '{LOGIN}');
"""


def at(directory):
    return {"workspaceIdentifier": {"uri": {"fsPath": str(directory)}}}


def chat(store, id, *bubbles, **fields):
    headers = [{"bubbleId": f"b{number}"} for number in range(len(bubbles))]
    composer = {"name": f"Title of {id}", "createdAt": TIME, "fullConversationHeadersOnly": headers}
    insert(store, "cursorDiskKV", f"composerData:{id}", composer | fields)
    for number, bubble in enumerate(bubbles):
        bubble = {"type": 1, "text": bubble} if isinstance(bubble, str) else bubble
        insert(store, "cursorDiskKV", f"bubbleId:{id}:b{number}", bubble and json.dumps(bubble).encode())


def call(name, result=None, status="completed", **arguments):
    data = {"name": name, "status": status, "params": json.dumps(arguments), "result": json.dumps(result)}
    return {"type": 2, "toolFormerData": data}
