"""What a prompt is about. Agents also send the hook prompts that nobody typed, which are about nothing."""

import re

_NOTIFICATIONS = (
    "<task-notification",
    "<cross-session-message",
    "<agent-message",
    "<teammate-message",
    "<<autonomous-loop",
    "<command-",
    "<local-command-",
    "<bash-",
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "Another Claude session sent a message",
    "This session is being continued",
)
_PREAMBLE = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s+|\Z)")
# "Yes", "next" and "done" answer the agent, even where a function has that name.
_ONE_PLAIN_WORD = re.compile(r"[A-Za-z]?[a-z]*[.!]*")
# A command's text with fewer words and fewer characters is a setting, as in `/deploy staging`.
_LEAST_WORDS = 3
_LEAST_CHARS = 16


def query_of(prompt: str) -> str:
    """Empty if there is nothing to search for."""
    start = 0
    while preamble := _PREAMBLE.match(prompt, start):
        start = preamble.end()
    text = prompt[start:].strip()
    if text.startswith(_NOTIFICATIONS):
        return ""
    if command := _SLASH_COMMAND.match(text):
        text = text[command.end() :]
        if len(text.split()) < _LEAST_WORDS and len(text) < _LEAST_CHARS:
            return ""
    if _ONE_PLAIN_WORD.fullmatch(text):
        return ""
    return text if any(map(str.isalnum, text)) else ""
