"""Lines of the agents' transcripts."""

TIME = "2026-03-01T09:00:00Z"


def pi(session, *messages, cwd="/src/kiln", version=3, **header):
    lines = [{"type": "session", "version": version, "id": session, "timestamp": TIME, "cwd": cwd, **header}]
    for number, (role, content) in enumerate(messages):
        entry = {"type": "message", "timestamp": f"2026-03-01T09:00:0{number}Z"}
        lines.append(
            entry | ({"id": f"e{number}"} if version > 1 else {}) | {"message": {"role": role, "content": content}}
        )
    return lines


def claude(uuid, kind, content, session="s", **more):
    line = {"type": kind, "uuid": uuid, "sessionId": session, "cwd": "/src/kiln", "timestamp": TIME}
    return line | {"message": {"role": kind, "content": content}} | more


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def item(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}
