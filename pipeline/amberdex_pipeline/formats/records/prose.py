"""Whether objects with keys of their own hold what someone wrote down, or data, logs or an agent's events."""

import re
from collections.abc import Iterator

from amberdex_pipeline.formats.native_keys import DATE_KEYS
from amberdex_pipeline.formats.values import Fields, levels, normal_key

ID_KEYS = ("id", "uuid", "key", "slug")
TITLE_KEYS = ("title", "subject", "headline", "name")
TIME_KEYS = (*DATE_KEYS, "decided_at", "recorded_at", "ts", "time", "when")
# Under these, even one word is the record's text.
PROSE_KEYS = frozenset(
    "text content body memory note notes summary decision rationale reasoning lesson learning insight fact "
    "observation observations question answer".split()
)

_LABEL_KEYS = frozenset(map(normal_key, ("id", "title", *TIME_KEYS)))
_WORD = re.compile(r"(?<!\S)[^\W\d_][^\s\d_/=\\]{1,30}+(?!\S)")
# Thai, Japanese and Chinese have no spaces between their words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}")
_WORDS_OF_A_PHRASE = 4
_WORDS_OF_A_PARAGRAPH = 12
_EXAMINED_CHARS = 1000
_LEVEL_KEYS = ("level", "levelname", "log.level", "loglevel", "lvl", "severity", "severity_text", "logger", "stream")
_LOG_TEXT_KEYS = ("msg", "message", "event", "log")
_SPEAKER_KEYS = ("role", "sender", "speaker", "from")
_SPEAKERS = ("assistant", "human", "model", "gpt", "tool")
_TURN_TYPE = re.compile(r"assistant|(?:user|agent).?message", re.I)
_TYPE_KEYS = ("type", "event", "kind")
_TOOL_TYPE = re.compile(r"(?:tool|function)(?:$|s$|.?(?:call|use|result|output|exec|response|return))", re.I)
_TOOL_KEY = re.compile(r"(?:tool|function).?(?:call|use|result|input|output|response)", re.I)
_TURN_KEYS = ("tool_calls", "tool_call_id", "tool_use_id", "tool_input", "tool_output", "pastedContents")


def strings_of(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Each string in a value, with the key that is nearest to it."""
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from strings_of(inner, item)
    elif isinstance(value, list):
        for item in value:
            yield from strings_of(key, item)
    elif isinstance(value, str) and value.strip():
        yield key, value.strip()


def is_prose(key: str, value: object) -> bool:
    return any(_is_written(*string) for string in strings_of(key, value))


def is_written_down(record: Fields, *, strictly: bool) -> bool:
    """An array in a JSON file is nearly always a program's data, so it is judged `strictly`."""
    is_labelled = not _LABEL_KEYS.isdisjoint(map(normal_key, record.raw))
    if (strictly and not is_labelled) or _is_log_line(record):
        return False
    own = [(key, value) for key, value in record.raw.items() if isinstance(value, str) or not strictly]
    prose = [string for key, value in own for string in strings_of(key, value) if _is_written(*string)]
    has_prose_key = any(normal_key(key) in PROSE_KEYS for key, _ in prose)
    words = sum(_count_words(text) for _, text in prose)
    if has_prose_key and is_labelled and (words >= _WORDS_OF_A_PHRASE or "title" in record):
        return True
    is_mostly_prose = 2 * sum(len(text) for _, text in prose) > _size(record.raw)
    if strictly:
        return is_mostly_prose and words >= _WORDS_OF_A_PARAGRAPH
    return words >= _WORDS_OF_A_PHRASE and (is_mostly_prose or (is_labelled and words >= _WORDS_OF_A_PARAGRAPH))


def is_conversation(sample: list[Fields]) -> bool:
    """Whether these may be an agent's transcript. Typed envelopes count, whatever their types are called."""
    if sample and all("type" in line and ("data" in line or "payload" in line) for line in sample):
        return True
    objects = (Fields(item) for line in sample for level in levels(line.raw) for item in level)
    return any(is_of_tool(fields) or _is_turn(fields) for fields in objects)


def is_of_tool(fields: Fields) -> bool:
    """Whether the object is itself a tool's call or its result."""
    if any(_TOOL_TYPE.match(fields.string(key) or "") for key in _SPEAKER_KEYS):
        return True
    # A memory of the type "tool" is about one.
    types = (fields.string(key) or "" for key in _TYPE_KEYS)
    is_typed = any(_TOOL_TYPE.match(name) and name.lower().rstrip("s") not in ("tool", "function") for name in types)
    has_call = ("tool" in fields or "tool_name" in fields) and any(key in fields for key in ("args", "input", "output"))
    return is_typed or has_call or bool(fields.get("tool_call_id", "tool_use_id"))


def without_tools(line: Fields) -> Fields | None:
    """A line of a transcript without the calls and results in it, or None if it is one."""
    if is_of_tool(line) or _TOOL_TYPE.match(line.string("type", "event") or ""):
        return None

    def holds_tool(key: str, value: object) -> bool:
        inner = (item for level in levels({key: value}) for item in level if isinstance(item, dict))
        return any(is_of_tool(Fields(item)) or any(map(_TOOL_KEY.match, item)) for item in inner)

    kept = Fields({key: value for key, value in line.raw.items() if not holds_tool(key, value)})
    return kept if len(kept.raw) == len(line.raw) or kept.string("text", "content") else None


def _is_turn(fields: Fields) -> bool:
    speaker = (fields.string(*_SPEAKER_KEYS) or "").lower()
    return (
        speaker in _SPEAKERS
        or (speaker == "user" and "content" in fields)
        or any(_TURN_TYPE.match(fields.string(key) or "") for key in _TYPE_KEYS)
        or any(key in fields for key in _TURN_KEYS)
        or ("session_id" in fields and ("cwd" in fields or fields.get("type") == "user"))
    )


def _is_written(key: str, text: str) -> bool:
    return normal_key(key) in PROSE_KEYS or _count_words(text) >= _WORDS_OF_A_PHRASE


def _count_words(text: str) -> int:
    start = text[:_EXAMINED_CHARS]
    return len(_WORD.findall(start)) + len(_UNSPACED.findall(start))


def _is_log_line(record: Fields) -> bool:
    has_level = any(key in record for key in _LEVEL_KEYS)
    return has_level and any(key in record for key in _LOG_TEXT_KEYS) and "title" not in record


def _size(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(str(value))
