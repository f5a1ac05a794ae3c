"""A model that follows a script, in the protocols of Anthropic, OpenAI (two) and Gemini.

As a program: `mock_model.py SCRIPT LOG COMMAND...` serves the script while the command runs, and exits as it does.
"""

import json
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from uuid import uuid4

# Each run has a network of its own, so the port is always free.
ADDRESS = ("127.0.0.1", 8471)
URL = "http://{}:{}".format(*ADDRESS)
SUMMARY = "<state_snapshot>The marmalade summary of earlier work.</state_snapshot>"
TITLE = "A scripted turn"
# OpenCode goes on by itself after a compaction.
UNSCRIPTED = "Nothing more."
_ASKS_FOR_A_SUMMARY = re.compile(
    "create a detailed summary|CONTEXT CHECKPOINT|(?:generate|produce) (?:a new|the|a FINAL, improved) <state_snapshot>"
    "|anchored summary|context checkpoint summary",
    re.IGNORECASE,
)


def anthropic(step, id):
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    usage = {"input_tokens": step.get("tokens", 100), "output_tokens": 10}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if "tool" in step else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(step, id):
    if "tool" in step:
        namespace, _, name = step["tool"].partition(".")
        item = {"type": "custom_tool_call", "call_id": f"call_{id}", "namespace": namespace, "name": name}
        item["input"] = step["input"]
    else:
        content = [{"type": "output_text", "text": step["text"]}]
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    tokens = step.get("tokens", 100)
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return [
        {"type": "response.created", "response": {"id": f"resp_{id}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}},
    ]


def gemini(step, id):
    part = {"functionCall": {"name": step["tool"], "args": step["input"]}} if "tool" in step else {"text": step["text"]}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    tokens = step.get("tokens", 100)
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
    return [{"responseId": id, "candidates": [candidate], "usageMetadata": usage}]


def chat(step, id):
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{id}", "type": "function", "function": function}]}
    else:
        delta = {"content": step["text"]}
    chunk = {"id": f"chatcmpl-{id}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    tokens = step.get("tokens", 100)
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if "tool" in step else "stop"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        chunk | {"choices": [end], "usage": usage},
        "[DONE]",
    ]


PROTOCOLS = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
    "/v1/chat/completions": chat,
}


def purpose_of(request):
    """Clients also ask for titles and summaries, which must not use up the script."""
    messages = request.get("messages") or request.get("input") or request.get("contents") or []
    if _ASKS_FOR_A_SUMMARY.search(json.dumps(messages[-1:])):
        return "summary"
    return "turn" if request.get("tools") or any("tools" in message for message in messages) else "title"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = next((protocol for ending, protocol in PROTOCOLS.items() if path.endswith(ending)), None)
        if not protocol:
            self.send_error(404)
            return
        purpose = purpose_of(request)
        step = self.step_for(purpose)
        with self.server.log.open("a") as log:
            log.write(json.dumps({"purpose": purpose, "step": step.get("name"), "body": request}) + "\n")
        if command := step.get("after"):
            subprocess.run(command, check=True, capture_output=True)
        events = protocol(step, uuid4().hex[:24])
        if path.endswith(":generateContent"):
            self.reply("application/json", json.dumps(events[0]))
        else:
            self.reply("text/event-stream", "".join(map(server_sent, events)))

    def step_for(self, purpose):
        if purpose != "turn":
            return {"text": SUMMARY if purpose == "summary" else TITLE}
        return self.server.script.pop(0) if self.server.script else {"text": UNSCRIPTED}

    def reply(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


def main(script, log, *command):
    server = ThreadingHTTPServer(ADDRESS, Handler)
    server.script, server.log = json.loads(Path(script).read_text()), Path(log)
    Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
