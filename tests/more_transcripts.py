"""Lines as Gemini CLI, Qwen Code, Copilot CLI and Cursor write them."""

import hashlib
import re

from transcripts import TIME


def gemini_header(session="g", directory="/src/kiln", **more):
    digest = hashlib.sha256(str(directory).encode()).hexdigest()
    return {"sessionId": session, "projectHash": digest, "startTime": TIME, **more}


def gemini(id, kind, content, *calls, **more):
    return {"id": id, "timestamp": TIME, "type": kind, "content": content, "toolCalls": list(calls), **more}


def gemini_call(name, output="", status="success", **arguments):
    result = [{"functionResponse": {"id": name, "name": name, "response": {"output": output}}}]
    return {"id": name, "name": name, "args": arguments, "status": status, "result": result}


def qwen(uuid, kind, *parts, session="q", cwd="/src/kiln", **more):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    message = {"role": "model" if kind == "assistant" else "user", "parts": parts}
    envelope = {"uuid": uuid, "parentUuid": None, "sessionId": session, "timestamp": TIME, "cwd": str(cwd)}
    return {**envelope, "type": kind, "message": message, **more}


def qwen_call(id, name, output="", status="success", **arguments):
    call = {"functionCall": {"id": id, "name": name, "args": arguments}}
    result = {"functionResponse": {"id": id, "name": name, "response": {"output": output}}}
    return [qwen(id, "assistant", call), qwen(f"{id}r", "tool_result", result, toolCallResult={"status": status})]


def copilot(id, kind, **data):
    return {"type": kind, "data": data, "id": id, "timestamp": TIME}


def copilot_start(session="c", cwd="/src/kiln"):
    return copilot("start", "session.start", sessionId=session, context={"cwd": str(cwd)})


def copilot_call(id, name, arguments, output="", success=True):
    return [
        copilot(id, "tool.execution_start", toolCallId=id, toolName=name, arguments=arguments),
        copilot(f"{id}r", "tool.execution_complete", toolCallId=id, success=success, result={"content": output}),
    ]


def cursor(role, text, **calls):
    blocks = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in calls.items()]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


def cursor_folder(directory):
    return f".cursor/projects/{re.sub('[^A-Za-z0-9]+', '-', str(directory)).strip('-')}/agent-transcripts"
