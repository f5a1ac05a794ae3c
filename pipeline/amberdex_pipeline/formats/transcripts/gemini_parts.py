"""What Gemini CLI and Qwen Code, which began as its fork, have in common: parts of a message, and tools."""

import re
from collections.abc import Iterator
from typing import Any

from amberdex_pipeline.formats.transcripts.transcript import Transcript, without_wrappers
from amberdex_pipeline.formats.values import Fields

_SHELL = "run_shell_command"
_WRAPPER = re.compile(r"<(session_context|hook_context|system-reminder|qwen:user-prompt-submit-context)>")
_ATTACHED_FILES = "--- Content from referenced files ---"
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)$", re.MULTILINE)
_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_NOTHING = re.compile(r"^(?:(?:Stderr|Error): )?\((?:empty|none)\)$|^(?:Stderr|Error): ", re.MULTILINE)


def spoken(content: Any) -> str:
    """Content is a string, a part or a list of either. A reply's parts are pieces of one stream."""
    return "".join(_texts(content))


def typed(content: Any) -> str:
    """What the person wrote, without the context and the files that were sent with it."""
    text = "\n".join(_texts(content)).partition(_ATTACHED_FILES)[0]
    return without_wrappers(text, _WRAPPER).strip()


def _texts(content: Any) -> Iterator[str]:
    for part in content if isinstance(content, list) else [content]:
        text = part if isinstance(part, str) else Fields(part).get("text")
        if isinstance(text, str) and not Fields(part).get("thought"):
            yield text


def output_of(function_response: Fields) -> str:
    response = function_response.child("response")
    return response.string("output", "error") or spoken(response.get("content"))


def note_call(transcript: Transcript, id: str | None, call: Fields) -> None:
    name, arguments = call.string("name"), call.child("args")
    path = arguments.string("file_path", "absolute_path", "path")
    with transcript.call(id, arguments.string("command") if name == _SHELL else None):
        if name == "read_file":
            transcript.read_file(path)
        elif name in ("write_file", "replace", "edit"):
            transcript.edited_file(path, arguments.get("content", "new_string"), arguments.get("old_string"))


def error_in(output: str, status: str | None) -> str:
    """A command that exits with an error may still be a call that succeeded. Empty if it did not fail."""
    if not (codes := list(_EXIT_CODE.finditer(output))):
        return output if status == "error" else ""
    if int(codes[-1][1]) == 0:
        return ""
    printed = _OUTPUT.split(output[: codes[-1].start()], maxsplit=1)[-1]
    return _NOTHING.sub("", printed)
