"""Text that programs put in a speaker's mouth. A front end may drive any agent, so these hold for every transcript."""

import re

from amberdex_pipeline.formats.transcripts.recalled import before_recalled

_NAMES = (
    "system[-_](?:instructions?|reminder|notification)|task-notification|teammate-message|subagent_notification"
    "|command-(?:name|message|contents)|local-command-[a-z]+|skill(?:-context|_content)?|environment_details"
    "|ide_(?:opened_file|selection|diagnostics)"
)
_OPENING = re.compile(rf"\s*<({_NAMES})(?: [^<>]{{0,2000}})?>")
_CLOSING = re.compile(rf"</({_NAMES})>\Z")
_LONGEST_CLOSING = 40
# How summaries, skills and notices start that are sent as the user's.
_GENERATED_REQUESTS = (
    "Another language model started to solve this problem",
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
    "This session is being continued from a previous conversation",
    "Base directory for this skill:",
    "Operation stopped by hook:",
    "Stop hook feedback:",
)
_GENERATED = {
    "user": ("Continue from where you left off.", "Continue if you have next steps"),
    "assistant": ("No response requested.", "(no content)"),
    "system": ("Context microcompacted", "Conversation compacted"),
}
# Claude Code's words around a plan that it carries into a new conversation.
_AROUND_A_PLAN = re.compile(
    r"\AImplement the following plan:\n|^If you need specific details from before exiting plan mode \(.*", re.MULTILINE
)


def own_words(role: str, text: str) -> str:
    """Empty if there are none."""
    if role == "user":
        text = _AROUND_A_PLAN.sub("", _without_trailing(_without_leading(text))).strip()
        if text.startswith(_GENERATED_REQUESTS):
            return ""
    elif role in ("tool", "system"):
        text = before_recalled(text)
    return "" if text in _GENERATED.get(role, ()) else text


def _without_leading(text: str) -> str:
    """Amid someone's words, such an element is their quotation."""
    start = 0
    while (opening := _OPENING.match(text, start)) and (end := text.find(f"</{opening[1]}>", opening.end())) >= 0:
        start = end + len(f"</{opening[1]}>")
    return text[start:].strip()


def _without_trailing(text: str) -> str:
    end = len(text)
    while closing := _CLOSING.search(text, max(0, end - _LONGEST_CLOSING), end):
        start = text.rfind(f"\n<{closing[1]}", 0, end)
        if start < 0 or not _OPENING.match(text, start) or text.find(closing[0], start) != closing.start():
            break
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    return text[:end]
