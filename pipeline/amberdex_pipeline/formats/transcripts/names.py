"""The names that users gave their conversations, where an agent keeps them outside the transcript."""

from pathlib import Path

from amberdex._core.agents.known import ClaudeCode, Codex
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.values import Fields

# A change in one of these changes no message.
NAME_FILES = (ClaudeCode.title_file, ClaudeCode.session_list, Codex.session_list)
_CODEX_STORES = ("sessions", "archived_sessions")


def claude_code_name(file: SourceFile, in_transcript: str | None) -> str | None:
    """Early versions kept it only in their list of sessions, which later ones leave as it was."""
    session, folder = file.conversation.session, file.path.parent
    if not session or file.path.name.partition(".")[0] != session:
        return in_transcript
    beside = lenient_json.nested(_text(folder / session / ClaudeCode.title_file, file))
    if name := beside.string("customTitle") or in_transcript:
        return name
    listed = lenient_json.nested(_text(folder / ClaudeCode.session_list, file, holding=session)).children("entries")
    return next((entry.string("customTitle") for entry in listed if entry.get("sessionId") == session), None)


def codex_name(file: SourceFile) -> str | None:
    """Codex adds a line whenever a thread is named."""
    session = file.conversation.session
    store = next((folder for folder in file.path.parents[:4] if folder.name in _CODEX_STORES), None)
    if not (session and store):
        return None
    lines = _text(store.parent / Codex.session_list, file, holding=session).split("\n")
    entries: list[Fields] = [lenient_json.nested(line) for line in reversed(lines) if session in line]
    return next((entry.string("thread_name") for entry in entries if entry.get("id") == session), None)


def _text(path: Path, file: SourceFile, holding: str = "") -> str:
    """Empty if the file is missing or lacks that text."""
    try:
        if not file.neighbour(path).is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as stream:
            text = stream.read(limits.LINE_CHARS)
    except OSError:
        file.report.warn(f"{path.name} cannot be read, so the session may lack its title.", file.relative)
        return ""
    return text if holding in text else ""
