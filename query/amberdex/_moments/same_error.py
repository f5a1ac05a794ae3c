"""Whether two outputs tell of the same failure, wherever and whenever it came. The wording looked for is English."""

import re
from typing import NamedTuple

from amberdex._core.text.error_lines import (
    likeness,
    says_only_that_it_failed,
    states_an_error,
    telling_lines,
    without_terminal_codes,
)

# The command was stopped, or two branches met, which says nothing of the next time.
_NO_LESSON = re.compile(
    r"\A(?:Error: )?Exit code:? (?:124|130|137|143)\b|^CONFLICT \(|^KeyboardInterrupt$|\[Request interrupted"
    r"|(?i:^.{0,20}\bcommand (?:timed out|(?:was )?(?:aborted|cancell?ed|interrupted)))",
    re.MULTILINE,
)
_PRIVATE = re.compile(r"<private\b.*?(?:</private>|\Z)", re.DOTALL | re.IGNORECASE)
# These name a test, count failures or give stock advice, and so are the same for any cause.
_GIVES_NO_CAUSE = re.compile(
    r"^(?:--- FAIL|FAIL\b|not ok \d|✖ |\(fail\)|(?:FAILED|ERROR) \S+(?: \(.*\))?$|File \"|at |\$ |ok\s|\?\s|# |: # )"
    r"|(?i:\b\d+ (?:errors?|fail\w*|problems?|issues?)\b|for more info|complete log|failed to push some refs"
    r"|could not compile|aborting due to|(?:returned non-zero exit|exit) status \d|received unexpected error:$)"
    r"|\b(?:INFO|DEBUG)\b"
)
# What a shell, or a runner of several tasks, puts before each line.
_TASK = re.compile(
    r"^(?:\S*/)?(?:bash|zsh|sh|\(eval\)):(?: line)? ?(?:\d+:)? +"
    r"|^(?:\[[\w:./ -]{1,60}\] +|@?[\w/.-]{1,80}:[a-z][\w:-]{0,40}: +)"
)
_TEST = re.compile(r"^(?:FAILED|ERROR) \S+ - |^E  +")
# pytest names the exception again at its place, and in a summary that it cuts to fit.
_REPEATS = re.compile(r"^\w+$|\w\.\.\.$")
_FAILED_TEST = re.compile(r"(?:--- FAIL:|\bFAILED) (\S+)")
_PLACE = re.compile(r"^(?:\S*/)?([\w.@-]+\.\w{1,9})(?::\d+(?::\d+)?|\(\d+,\d+\)):? +")
_TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/folders|/var/tmp|\\Temp)[/\\][^\s'\":]*")
# A missing module is missed from whichever file comes first.
_IMPORTER = re.compile(r"\bfrom ['\"]?(?:/|[A-Z]:\\)\S+$")
_FOLDERS = re.compile(r"(?<![\w.:/])(?:~|[A-Z]:)?(?:[/\\][\w.@+-]+)+[/\\](?=[\w.@+-])")
_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d(?:[T ][\d:.,]+Z?)?|\b\d\d:\d\d:\d\d[\d.]*|\b(?:pid|process)[ =:]*\d+")
_PORT = re.compile(r"(localhost|\d\.\d{1,3}|::|\]):(?=[12]?\d{1,4}\b)")
# Secrets, what stands for them in the index, and ids.
_SERIAL = re.compile(
    r"\[(?i:redacted)[^\]]*\]|(?<=://)[^\s/]*@|(?<![\w+-])(?=(?:[a-zA-Z_+-]*\d){3})[\w+-]{16,}"
    r"|\b(?=[a-f]*\d)[0-9a-f]{7,}\b|(?<![\w.])\d{6,}"
)
# What is compared here, but could be a secret of a kind that has no label.
_NOT_TO_SEND = re.compile(r"(?<=\w=)(?:'[^']*'|\"[^\"]*\"|\S+)|(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{10,}|[\w+-]{32,}")
_LABELLED = re.compile(
    r"(?i)((?:pass(?:word|wd|phrase)|secret|token|key|credential)s?\b['\"]?(?: ?[:=] ?| (?:is |was )?(?=['\"]))"
    r"|\b(?:bearer|basic) |--(?:password|token|secret) )(?:'[^']*'|\"[^\"]*\"|\[[^\]]*\]|\S+)"
)
_WORD = re.compile(r"\w+")
_QUOTATION = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”")
_SOUNDS_WRONG = re.compile(r"(?i)error|fail|fatal|\b(?:no|not|cannot|can't|unable|unknown|invalid|missing|denied)\b")
_COMMON = frozenset(
    "a an the is are was be to of in on at for with by or and not no it this that e err error errors fatal fail "
    "failed failure exception panic exit exited code status test tests expected received got want true false "
    "assert assertion assertionerror unexpected occurred something went wrong expect tobe toequal equal "
    "eval bash sh zsh line such file directory found http".split()
)
_DISTINCTIVE_WORDS = 3
_QUOTED_WORDS = 3
_SHORT_REQUEST_CHARS = 600
# Where no line of a longer output sounds wrong, its first lines are only a banner.
_SHORT_OUTPUT_LINES = 8


class Line(NamedTuple):
    # The name of the file that the line starts with.
    file: str
    words: tuple[str, ...]


class Error(NamedTuple):
    """The first line counts most, since later ones often follow from it."""

    first: Line
    lines: frozenset[Line]
    tests: frozenset[str]
    # It may leave this machine.
    query: str

    @property
    def words(self) -> list[str]:
        return own_words(self.first.words)

    def is_in(self, telling: list[str], *, of_the_same_task: bool) -> bool:
        """A few words, such as `KeyError: 'id'`, have many causes. So then all else must be the same too."""
        lines = frozenset(line for line, _ in _lines(telling))
        if len(self.words) < _DISTINCTIVE_WORDS:
            return lines == self.lines and (of_the_same_task or bool(self.first.file) or len(lines) > 1)
        if self.tests and (tests := _failed_tests(telling)) and tests.isdisjoint(self.tests):
            return lines == self.lines
        return self.first in lines and 2 * len(lines & self.lines) > min(len(lines), len(self.lines))

    def is_pasted_in(self, request: str) -> bool:
        """Amid much else, such as a plan, an error is not what the reply is about."""
        is_short = len(request) <= _SHORT_REQUEST_CHARS and _joined(self.first.words) in _joined(words_of(request))
        is_known_by_its_words = len(self.words) >= _DISTINCTIVE_WORDS and self.first.file in request
        return (is_short and is_known_by_its_words) or self.is_in(telling_lines(request), of_the_same_task=False)

    def is_quoted_in(self, prose: str) -> bool:
        """Whole, or at least half of it in quotes."""
        own, words = self.words, self.first.words
        message = words[min(words.index(own[0]), max(len(words) - _QUOTED_WORDS, 0)) :]
        if len(own) > 1 and len(message) >= _QUOTED_WORDS and _joined(message) in _joined(words_of(prose)):
            return True
        parts = (words_of("".join(part)) for part in _QUOTATION.findall(prose))
        least = max(2, len(own) / 2)
        return any(len(own_words(part)) >= least and _joined(part) in _joined(words) for part in parts)


def error_in(output: str) -> Error | None:
    """None if it says nothing by which a failure could be known again."""
    output = _PRIVATE.sub("", without_terminal_codes(output))
    telling = telling_lines(output)
    if _NO_LESSON.search(output) or not (lines := _lines(telling)):
        return None
    first, message = lines[0]
    sounds_wrong = first.file or _SOUNDS_WRONG.search(message) or states_an_error(output)
    if not sounds_wrong and output.strip().count("\n") > _SHORT_OUTPUT_LINES:
        return None
    query = " ".join(own_words(words_of(_NOT_TO_SEND.sub("", _without_secrets(message)))))
    return Error(first, frozenset(line for line, _ in lines), _failed_tests(telling), query) if query else None


def words_of(text: str) -> tuple[str, ...]:
    """Without what differs from one run or machine to the next."""
    text = _without_secrets(text)
    for varying in (_IMPORTER, _TIME, _TEMPORARY, _FOLDERS):
        text = varying.sub("", text)
    return tuple(_WORD.findall(likeness(_PORT.sub(r"\1 ", text)).lower()))


def own_words(words: tuple[str, ...]) -> list[str]:
    return [word for word in dict.fromkeys(words) if word not in _COMMON and not (word.isdecimal() and len(word) < 4)]


def _lines(telling: list[str]) -> list[tuple[Line, str]]:
    """Each with its message as it was written."""
    found: list[tuple[Line, str]] = []
    lines = [_TASK.sub("", line) for line in telling if not says_only_that_it_failed(line)]
    # Before Go's first failure, a line without a place is what any test printed, perhaps one that passed.
    start = next((number for number, line in enumerate(lines) if line.startswith("--- FAIL")), 0)
    for number, line in enumerate(lines):
        place = _PLACE.match(line)
        if number < start and not place:
            continue
        message = _TEST.sub("", line[place.end() :] if place else line)
        is_a_frame = bool(found) and line.startswith('File "')
        if found and _REPEATS.search(message):
            continue
        if (is_a_frame or not _GIVES_NO_CAUSE.search(message)) and own_words(words := words_of(message)):
            found.append((Line(place[1] if place else "", words), message))
    return found


def _failed_tests(telling: list[str]) -> frozenset[str]:
    return frozenset(_FAILED_TEST.findall("\n".join(telling)))


def _without_secrets(text: str) -> str:
    return _SERIAL.sub("", _LABELLED.sub(r"\1", text))


def _joined(words: tuple[str, ...]) -> str:
    return f" {' '.join(words)} "
